//! Puts an audit together: the cheap checks of the hosts, the costly checks of the contents, and the verdict.

use std::sync::Arc;

use strum::VariantArray;

use super::{
    checks::{connection, history, primary, topology, version},
    contents::{ContentsAudit, ContentsAuditor},
    policy::{Conclusion, MAX_EXPLAINED, Ruling, conclude, cut, rule},
    question::{Question, Terms},
    result::CheckResult,
    settings::Writers,
};
use crate::{
    contract::Contract,
    model::{
        Problem, Snapshot,
        verdict::{Check, CheckReport, Code, Explanation, Finding, MAX_FINDINGS, Transition, Verdict},
    },
};

/// The result of auditing one snapshot for one question.
#[derive(Debug, Clone)]
pub struct Audit {
    /// What it means.
    pub conclusion: Conclusion,
    /// The verdict. Under doubt, it is the one that is given once no lease is left.
    pub verdict: Verdict,
    /// One for each check, in order.
    rulings: Vec<Arc<Ruling>>,
    warnings: Vec<Finding>,
    contract: Option<Arc<Contract>>,
}

/// Runs every check, with no waivers, for a caller that has only this one question.
pub fn audit(snapshot: &Snapshot, question: &Question) -> Audit {
    let auditor = snapshot.contents.clone().map(|contents| ContentsAuditor::new(contents, Vec::new()));
    let of_contents = auditor.map(|auditor| auditor.audit(question, drop));
    Audit::new(snapshot, question, of_contents.as_ref(), drop)
}

impl Audit {
    /// Runs the checks of the hosts, which take microseconds, and joins them to the audit of the snapshot's contents.
    /// Without that, the result may be a refusal but is never "ready". `on_checked` is called after each check.
    pub fn new(
        snapshot: &Snapshot,
        question: &Question,
        of_contents: Option<&ContentsAudit>,
        mut on_checked: impl FnMut(Check),
    ) -> Self {
        let (cluster, contract) = (&*snapshot.cluster, &question.terms.contract);
        let primary = cluster.primary();
        let answered = primary.or_else(|| cluster.servers().next());
        let writers = Writers::of(snapshot, question);

        let mut rulings = Vec::new();
        let mut add = |check, result| {
            rulings.push(rule(check, result, &[]));
            on_checked(check);
        };
        add(Check::Contract, CheckResult::passed(described(&question.terms)));
        add(Check::Connection, connection::check(snapshot, contract));
        if let Some((host, server)) = answered {
            add(Check::Version, version::check(server, contract));
            add(Check::Primary, primary::check(snapshot, host, server, writers.as_ref()));
        }
        if let Some((host, server)) = primary {
            add(Check::Topology, topology::check(cluster, host, server, writers.as_ref()));
            rulings.extend(of_contents.iter().flat_map(|audit| &audit.0).cloned());
        }

        let facts = Verdict {
            roles: question.roles.iter().map(|role| role.name.clone()).filter(|name| !name.is_empty()).collect(),
            database: answered.map(|(_, server)| server.database.clone()).unwrap_or_default(),
            server_major: answered.map_or(0, |(_, server)| server.major),
            epoch: primary.map(|(_, server)| server.epoch.clone()),
            accepted_timeline: cluster.accepted_timeline.clone(),
            ..Verdict::refusal(&contract.id(), Code::Unavailable, Vec::new())
        };
        Self::concluded(facts, rulings, &cluster.notices, Some(contract.clone()))
    }

    /// The audit of a contract that is not loaded, or is loaded with another digest, as `problem` says.
    pub fn of_unknown_contract(asked: &str, problem: Problem) -> Self {
        let ruling = rule(Check::Contract, CheckResult::new(asked, [problem]), &[]);
        Self::concluded(Verdict::refusal(asked, Code::ContractUnknown, Vec::new()), vec![ruling], &[], None)
    }

    /// `rulings` are those of the first checks. `facts` has all of the verdict but its code, findings and warnings.
    fn concluded(
        facts: Verdict,
        mut rulings: Vec<Arc<Ruling>>,
        notices: &[Finding],
        contract: Option<Arc<Contract>>,
    ) -> Self {
        let unreached = &Check::VARIANTS[rulings.len()..];
        rulings.extend(unreached.iter().map(|check| rule(*check, CheckResult::not_reached(), &[])));
        // A verdict has room for few warnings, and a log line for one, so the gravest come first and the waived last.
        let of = |check: Check| rulings[check as usize].warnings.as_slice();
        let mut warnings = [of(Check::Connection), of(Check::Topology), of(Check::Primary), notices].concat();
        warnings.extend(rulings[Check::History as usize..].iter().flat_map(|ruling| &ruling.warnings).cloned());

        let (conclusion, deciding) = conclude(&rulings);
        let brief = |findings: &[Finding]| findings.iter().take(MAX_FINDINGS).map(Finding::brief).collect();
        let mut verdict = Verdict { code: None, warnings: brief(&warnings), ..facts };
        if let Some(CheckReport { gate, findings, findings_omitted, .. }) = deciding {
            // Clients take any other code for a refusal, which outweighs the servers that can tell.
            verdict.code = Some(if conclusion == Conclusion::Doubt { Code::Unavailable } else { gate.code() });
            verdict.findings = brief(findings);
            let left_out = u32::try_from(findings.len() - verdict.findings.len()).unwrap_or(u32::MAX);
            verdict.findings_omitted = findings_omitted.saturating_add(left_out);
        }
        Self { conclusion, verdict, rulings, warnings, contract }
    }

    /// An audit with no checks behind it, for testing what is done with audits.
    #[cfg(test)]
    pub(crate) fn bare(conclusion: Conclusion, verdict: Verdict) -> Self {
        Self { conclusion, verdict, rulings: Vec::new(), warnings: Vec::new(), contract: None }
    }

    /// The report of each check, in order.
    pub fn checks(&self) -> impl Iterator<Item = &CheckReport> {
        self.rulings.iter().map(|ruling| &ruling.report)
    }

    /// This audit as the explanation of the verdict in force.
    pub fn explain(&self, verdict: Verdict, transitions: Vec<Transition>) -> Explanation {
        let mut gates: Vec<CheckReport> = self.checks().cloned().collect();
        let mut room = MAX_EXPLAINED;
        for report in &mut gates {
            report.findings_omitted = report.findings_omitted.saturating_add(cut(&mut report.findings, room));
            room -= report.findings.len();
        }
        let not_audited = self.contract.as_deref().map(not_audited).unwrap_or_default();
        Explanation { verdict, gates, warnings: self.warnings.clone(), not_audited, transitions }
    }
}

fn described(terms: &Terms) -> String {
    let successors: Vec<String> = terms.successors.iter().map(|successor| successor.id()).collect();
    if successors.is_empty() {
        terms.contract.id()
    } else {
        format!("{}, served by {}", terms.contract.id(), successors.join(" and "))
    }
}

/// What "ready" does not prove for this contract.
fn not_audited(contract: &Contract) -> Vec<String> {
    let always = [
        "rows of data, sequence positions, column order, comments, storage tuning and publications",
        "the bounds of partitions, their own triggers, and what only some of them have",
        "the members and versions of extensions, event triggers, casts, and objects in other schemas",
        "other roles, default privileges, TEMPORARY, and what the role may do in unrelated schemas",
        "pg_hba.conf, passwords, and whether the replica's own connections reach this server",
    ];
    let absent = [
        history::limit(contract.history.as_ref()),
        contract.profiles.is_empty().then_some("any role: the contract has no profile"),
    ];
    let ignored = contract.ignore.iter().map(|pattern| format!("{pattern}, which the contract ignores"));
    ignored.chain(absent.into_iter().flatten().chain(always).map(str::to_owned)).collect()
}
