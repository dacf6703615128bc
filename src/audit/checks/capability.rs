//! Checks that the capability row is exactly the contract's.

use crate::{
    audit::{
        question::Terms,
        result::{CheckResult, count},
    },
    contract::Capability,
    model::{CapabilityRow, Ledgers, Problem, Reference, Rows, verdict::FindingKind},
};

pub(in crate::audit) fn check(ledgers: &Ledgers, terms: &Terms) -> CheckResult {
    let contract = &terms.contract;
    let Some(capability) = &contract.capability else { return CheckResult::passed("none in the contract") };
    let rows: Vec<&CapabilityRow> = match ledgers.capabilities.get(&capability.table) {
        None | Some(Rows::Unread(_)) => return CheckResult::not_reached(),
        Some(Rows::NoTable | Rows::Malformed) => Vec::new(),
        Some(Rows::Read(rows)) => rows.iter().filter(|row| row.contract_name == *contract.name).collect(),
    };
    let about = |kind| Problem::new(kind, Reference::Capability(contract.name.to_string()));
    let mut newer = terms.successors.iter().filter_map(|successor| successor.capability.as_ref());
    let problem = match rows[..] {
        [] => Some(about(FindingKind::CapabilityMissing).expected(format!("a row in {}", capability.table))),
        [row] if newer.any(|newer| difference(newer, row).is_none()) => None,
        [row] => difference(capability, row)
            .map(|(expected, found)| about(FindingKind::CapabilityDiffers).expected(expected).found(found)),
        _ => Some(about(FindingKind::CapabilityDiffers).expected("one row").found(count(rows.len(), "row"))),
    };
    CheckResult::new(format!("{} version {}", contract.name, capability.version), problem)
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
