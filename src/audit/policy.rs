//! The policy: what a contract ignores, what an operator may waive, and the outcome that follows from a check's result.

use std::{collections::HashSet, sync::Arc};

use super::{
    question::Terms,
    result::{CheckResult, Coverage},
};
use crate::{
    contract::{Contract, FindingName, Waiver},
    model::{
        Catalog, Definition, Item, ObjectKind, Power, Problem, ReadError, ReadErrorKind, Reference, RoleAttribute,
        verdict::{Check, CheckReport, Finding, FindingKind, Outcome},
    },
};

/// Most findings in an explanation.
pub(super) const MAX_EXPLAINED: usize = 1000;

/// What an audit means for a replica's gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conclusion {
    /// Every check passed.
    Ready,
    /// Some check failed.
    Refused,
    /// No check failed, but commits were seen to hang. A standby that restarts does that for a moment, so it becomes a
    /// refusal only if it lasts.
    Suspected,
    /// No check failed, but some could not tell.
    Doubt,
}

/// A check's result with the policy applied, and put into words. Subjects with the same result share one.
#[derive(Debug)]
pub(super) struct Ruling {
    pub(super) report: CheckReport,
    /// The check's own warnings, and a warning for each problem that was waived.
    pub(super) warnings: Vec<Finding>,
}

/// Applies the waivers to one check's result, and derives its outcome.
pub(super) fn rule(check: Check, result: CheckResult, waivers: &[Waiver]) -> Arc<Ruling> {
    let CheckResult { summary, failed, undecided, warnings, coverage } = result;
    let mut warnings: Vec<Finding> = warnings.into_iter().map(Finding::from).collect();
    let (waivable, firm): (Vec<Problem>, Vec<Problem>) = failed.into_iter().partition(is_waivable);
    let mut standing = sorted(firm);
    for finding in sorted(waivable) {
        match waivers.iter().find(|it| it.finding.kind == finding.kind && it.finding.object == finding.object) {
            Some(Waiver { reason, expires, .. }) => {
                let waived = Finding::new(FindingKind::Waived, finding.to_string());
                warnings.push(waived.found(format!("{reason}, until {expires}")));
            }
            None => standing.push(finding),
        }
    }

    let (outcome, mut findings) = match coverage {
        _ if !standing.is_empty() => (Outcome::Failed, sorted(standing)),
        Coverage::Nothing => (Outcome::NotReached, Vec::new()),
        Coverage::Whole if undecided.is_empty() => (Outcome::Passed, Vec::new()),
        Coverage::Whole | Coverage::Part => (Outcome::Undecided, sorted(undecided)),
    };
    let findings_omitted = cut(&mut findings, MAX_EXPLAINED);
    Arc::new(Ruling { report: CheckReport { gate: check, outcome, summary, findings, findings_omitted }, warnings })
}

/// What the checks mean together, and the one whose code and findings the verdict takes.
pub(super) fn conclude(rulings: &[Arc<Ruling>]) -> (Conclusion, Option<&CheckReport>) {
    let first = |outcome| rulings.iter().map(|ruling| &ruling.report).find(|report| report.outcome == outcome);
    // "Ready" needs every check to pass, so a check that was skipped for no stated reason is doubt too.
    match (first(Outcome::Failed), first(Outcome::Undecided).or(first(Outcome::NotReached))) {
        (Some(failed), _) => (Conclusion::Refused, Some(failed)),
        (None, Some(open)) if (open.gate, open.outcome) == (Check::Topology, Outcome::Undecided) => {
            (Conclusion::Suspected, Some(open))
        }
        (None, Some(open)) => (Conclusion::Doubt, Some(open)),
        (None, None) => (Conclusion::Ready, None),
    }
}

/// Keeps the first `room` findings, and gives the number that it dropped.
pub(super) fn cut(findings: &mut Vec<Finding>, room: usize) -> u32 {
    let dropped = findings.len().saturating_sub(room);
    findings.truncate(room);
    findings.shrink_to_fit();
    u32::try_from(dropped).unwrap_or(u32::MAX)
}

/// The findings in the order of their names, with each name once.
fn sorted(problems: Vec<impl Into<Finding>>) -> Vec<Finding> {
    let mut findings: Vec<Finding> = problems.into_iter().map(Into::into).collect();
    findings.sort_by(|one, other| (one.kind.as_ref(), one).cmp(&(other.kind.as_ref(), other)));
    findings.dedup_by(|one, other| one.kind == other.kind && one.object == other.object);
    findings
}

/// Whether "ready" must wait for the expressions of an object that has this error. Views are what can be slow to print,
/// and the text of one that a build does not know cannot change what that build does.
pub(super) fn needs_text(contract: &Contract, (kind, name): &(ObjectKind, String), error: &ReadError) -> bool {
    (*kind, error.kind) != (ObjectKind::View, ReadErrorKind::StillPrinting)
        || Item::object(*kind, name).find_in(&contract.objects).is_some()
        || contract.alternatives.concern(name)
}

/// A superuser can undo any contract, so no waiver covers one.
const SUPERUSER: Power = Power::Attribute(RoleAttribute::Superuser);

fn is_waivable(problem: &Problem) -> bool {
    is_waivable_kind(&problem.kind) && !matches!(problem.about, Reference::Power { power: SUPERUSER, .. })
}

/// Only what is in the database can be waived. Availability, the version, the primary and topology cannot.
fn is_waivable_kind(kind: &FindingKind) -> bool {
    use FindingKind::*;
    let of_history = [MigrationBehind, MigrationGap, MigrationAhead, MigrationUnknown];
    let of_rows = [MigrationDuplicate, MigrationEdited, MigrationFailed, MigrationMalformed];
    let of_capability = [CapabilityMissing, CapabilityDiffers];
    let of_schema = [ObjectMissing, ObjectExtra, ObjectChanged, PartitionLacks];
    let of_role = [PrivilegeExtra, PrivilegeMissing, RoleAttribute, RoleOwns, RoleSetting, RoleCannotLogIn];
    [&of_history[..], &of_rows, &of_capability, &of_schema, &of_role].iter().any(|kinds| kinds.contains(kind))
}

/// Whether a waiver with this name could ever apply. This only lets a useless waiver be refused early, or not be
/// suggested: [`rule`] decides by the typed problem, whatever a waiver says.
pub fn can_be_waived(name: &FindingName) -> bool {
    let any_superuser = Reference::Power { power: SUPERUSER, role: String::new() }.to_string();
    is_waivable_kind(&name.kind)
        && !(name.kind == FindingKind::RoleAttribute && name.object.starts_with(&any_superuser))
}

/// Whether the build's contract, or one that serves it, ignores the item.
pub(super) fn is_ignored(terms: &Terms, item: Item, definition: Option<&Definition>) -> bool {
    terms.contracts().any(|contract| contract.ignores(item, definition))
}

/// Whether a partitioned table or a partition is excused from what each partition must have.
pub(super) fn is_ignored_table(contract: &Contract, name: &str) -> bool {
    contract.ignores(Item::object(ObjectKind::Table, name), None)
}

/// The names of the objects that any of these contracts ignores. Privileges on them are not judged either.
pub(crate) fn ignored_names<'a>(
    catalog: &Catalog,
    contracts: impl IntoIterator<Item = &'a Contract>,
) -> HashSet<String> {
    let mut names = HashSet::new();
    for contract in contracts.into_iter().filter(|contract| !contract.ignore.is_empty()) {
        let all = catalog.objects(&contract.schemas).chain(Item::all(&contract.objects));
        let ignored = all.filter(|(item, object)| contract.ignores(*item, Some(&object.definition)));
        names.extend(ignored.map(|(item, _)| item.name.to_owned()));
    }
    names
}

#[cfg(test)]
mod tests;
