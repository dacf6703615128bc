//! Checks that the capability row is the contract's.

use crate::{
    audit::{
        question::Terms,
        result::{CheckResult, count},
    },
    contract::{Capability, Contract},
    model::{CapabilityRow, Consequence, Ledgers, Problem, Reference, Rows, verdict::FindingKind},
};

/// `underway` are the successors whose migrations have begun but not ended.
pub(in crate::audit) fn check(ledgers: &Ledgers, terms: &Terms, underway: &[&Contract]) -> CheckResult {
    let contract = &terms.contract;
    let Some(capability) = &contract.capability else { return CheckResult::passed("none in the contract") };
    let rows: Vec<&CapabilityRow> = match ledgers.capabilities.get(&capability.table) {
        None | Some(Rows::Unread(_)) => return CheckResult::not_reached(),
        Some(Rows::NoTable | Rows::Malformed) => Vec::new(),
        Some(Rows::Read(rows)) => rows.iter().filter(|row| row.contract_name == *contract.name).collect(),
    };
    let consequence = match rows[..] {
        [row] if is_later(capability, row) => Consequence::Ahead,
        _ => Consequence::CapabilityWithdrawn,
    };
    let about = |kind| Problem::classed(kind, Reference::Capability(contract.name.to_string()), consequence);
    let mut on_the_way_to = underway.iter().filter_map(|successor| successor.capability.as_ref());
    let mut newer = terms.successors.iter().filter_map(|successor| successor.capability.as_ref());
    let problem = match rows[..] {
        [] => Some(about(FindingKind::CapabilityMissing).expected(format!("a row in {}", capability.table))),
        [row] if newer.any(|newer| difference(newer, row).is_none()) => None,
        [row] if on_the_way_to.any(|newer| is_between(capability, newer, row)) => None,
        [row] => difference(capability, row)
            .map(|(expected, found)| about(FindingKind::CapabilityDiffers).expected(expected).found(found)),
        _ => Some(about(FindingKind::CapabilityDiffers).expected("one row").found(count(rows.len(), "row"))),
    };
    CheckResult::new(format!("{} version {}", contract.name, capability.version), problem)
}

fn parsed(row: &CapabilityRow) -> Option<(i64, serde_json::Value)> {
    row.contract_version.parse().ok().zip(serde_json::from_str(&row.capabilities).ok())
}

/// Whether the row is a later version's, and declares all that this one does.
fn is_later(capability: &Capability, row: &CapabilityRow) -> bool {
    parsed(row).is_some_and(|(version, declared)| version > capability.version && capability.is_kept_by(&declared))
}

/// Whether the row has a version from one to the other, and declares all that they agree on.
fn is_between(old: &Capability, new: &Capability, row: &CapabilityRow) -> bool {
    let mut agreed = old.clone();
    if let serde_json::Value::Object(keys) = &mut agreed.capabilities {
        keys.retain(|key, value| new.capabilities.get(key) == Some(value));
    }
    parsed(row).is_some_and(|(version, declared)| {
        (old.version..=new.version).contains(&version) && agreed.is_kept_by(&declared)
    })
}

/// What was expected and what was found, without repeating any text of the row.
fn difference(capability: &Capability, row: &CapabilityRow) -> Option<(String, String)> {
    let version = row.contract_version.parse::<i64>().ok();
    if version != Some(capability.version) {
        let found = version.map_or("no version number".to_owned(), |version| format!("version {version}"));
        Some((format!("version {}", capability.version), found))
    } else if row.migration_id != capability.migration {
        Some((format!("migration {}", capability.migration), "another migration".to_owned()))
    } else if serde_json::from_str::<serde_json::Value>(&row.capabilities).ok().as_ref()
        != Some(&capability.capabilities)
    {
        Some((format!("capabilities {}", capability.capabilities), "other capabilities".to_owned()))
    } else {
        None
    }
}
