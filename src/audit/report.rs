//! Folds the gates' judgements into a verdict and its explanation.

use strum::VariantArray;

use crate::{
    contract::Waiver,
    verdict::{Explanation, Finding, FindingKind, Gate, GateReport, MAX_FINDINGS, Outcome, Transition, Verdict},
};

/// Most findings in an explanation.
const MAX_EXPLAINED: usize = 1000;

/// What one gate made of the snapshot.
#[derive(Debug, Clone)]
pub(super) struct Judgement {
    outcome: Outcome,
    summary: String,
    findings: Vec<Finding>,
    /// What could not be told, beside what failed. It decides the gate if all that failed is waived.
    doubts: Option<Vec<Finding>>,
}

impl Judgement {
    /// Passed if there are no findings, else failed.
    pub(super) fn of(findings: Vec<Finding>, summary: impl Into<String>) -> Self {
        let outcome = if findings.is_empty() { Outcome::Passed } else { Outcome::Failed };
        Self { outcome, summary: summary.into(), findings, doubts: None }
    }

    pub(super) fn undecided(findings: Vec<Finding>, summary: impl Into<String>) -> Self {
        Self { outcome: Outcome::Undecided, summary: summary.into(), findings, doubts: None }
    }

    /// The same judgement, of something that could not be read in full. It can fail, but it cannot pass.
    pub(super) fn with_doubts(self, doubts: Vec<Finding>) -> Self {
        match self.outcome {
            Outcome::Passed => Self::undecided(doubts, self.summary),
            _ => Self { doubts: Some(doubts), ..self },
        }
    }

    /// Takes out the findings that are waived, and gives them back as warnings.
    pub(super) fn waive(&mut self, waivers: &[Waiver]) -> Vec<Finding> {
        let mut waived = Vec::new();
        if self.outcome == Outcome::Failed && !waivers.is_empty() {
            self.findings.retain(|finding| {
                let name = Waiver::name_of(finding);
                let waiver = waivers.iter().find(|waiver| Some(&waiver.finding) == name.as_ref());
                waived.extend(waiver.map(|waiver| {
                    Finding::new(FindingKind::Waived, &waiver.finding)
                        .found(format!("{}, until {}", waiver.reason, waiver.expires))
                }));
                waiver.is_none()
            });
            if self.findings.is_empty() {
                self.outcome = if self.doubts.is_some() { Outcome::Undecided } else { Outcome::Passed };
                self.findings = self.doubts.take().unwrap_or_default();
            }
        }
        waived
    }

    pub(super) fn not_reached() -> Self {
        Self { outcome: Outcome::NotReached, summary: String::new(), findings: Vec::new(), doubts: None }
    }
}

/// What an audit means for the gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conclusion {
    /// Every gate passed.
    Ready,
    /// Some gate failed.
    Refused,
    /// None failed, but some could not tell.
    Doubt,
}

/// The result of auditing one snapshot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Audit {
    /// What it means.
    pub conclusion: Conclusion,
    /// Under doubt, the verdict that is given once no lease is left.
    pub verdict: Verdict,
    gates: Vec<GateReport>,
    warnings: Vec<Finding>,
    not_audited: Vec<String>,
}

impl Audit {
    /// `judged` is a prefix of the gates, in order. `facts` gives all of the verdict but its code and findings.
    pub(super) fn new(
        facts: Verdict,
        judged: Vec<(Gate, Judgement)>,
        warnings: Vec<Finding>,
        not_audited: Vec<String>,
    ) -> Self {
        let rest = Gate::VARIANTS.iter().skip(judged.len()).map(|gate| (*gate, Judgement::not_reached()));
        let mut gates: Vec<GateReport> = judged.into_iter().chain(rest).map(report).collect();

        let first = |outcome| gates.iter().find(|gate| gate.outcome == outcome);
        // "Ready" needs every gate passed, so a gate that was skipped for no stated reason is doubt too.
        let (conclusion, deciding) =
            match (first(Outcome::Failed), first(Outcome::Undecided).or(first(Outcome::NotReached))) {
                (Some(failed), _) => (Conclusion::Refused, Some(failed)),
                (None, Some(open)) => (Conclusion::Doubt, Some(open)),
                (None, None) => (Conclusion::Ready, None),
            };
        let findings = deciding.map_or(&[][..], |gate| &gate.findings);
        let verdict = Verdict {
            code: deciding.map(|report| report.gate.code()),
            findings: findings.iter().take(MAX_FINDINGS).map(Finding::brief).collect(),
            findings_omitted: beyond(findings, MAX_FINDINGS),
            warnings: warnings.iter().take(MAX_FINDINGS).map(Finding::brief).collect(),
            ..facts
        };

        let mut room = MAX_EXPLAINED;
        for gate in &mut gates {
            gate.findings_omitted = beyond(&gate.findings, room);
            gate.findings.truncate(room);
            room -= gate.findings.len();
        }
        Self { conclusion, verdict, gates, warnings, not_audited }
    }

    /// An audit with no gates behind it, for testing what is done with audits.
    #[cfg(test)]
    pub(crate) fn concluded(conclusion: Conclusion, verdict: Verdict) -> Self {
        Self { conclusion, verdict, gates: Vec::new(), warnings: Vec::new(), not_audited: Vec::new() }
    }

    /// Every gate, in order.
    pub fn gates(&self) -> &[GateReport] {
        &self.gates
    }

    /// This audit as the explanation of the verdict in force.
    pub fn explain(&self, verdict: Verdict, transitions: Vec<Transition>) -> Explanation {
        let Self { gates, warnings, not_audited, .. } = self.clone();
        Explanation { verdict, gates, warnings, not_audited, transitions }
    }
}

fn report((gate, Judgement { outcome, summary, mut findings, .. }): (Gate, Judgement)) -> GateReport {
    findings.sort_by(|one, other| (one.kind.as_ref(), one).cmp(&(other.kind.as_ref(), other)));
    findings.dedup_by(|one, other| one.kind == other.kind && one.object == other.object);
    GateReport { gate, outcome, summary, findings, findings_omitted: 0 }
}

fn beyond(findings: &[Finding], limit: usize) -> u32 {
    u32::try_from(findings.len().saturating_sub(limit)).unwrap_or(u32::MAX)
}
