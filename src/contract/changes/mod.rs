//! What changed between two contracts, and the consequence of each change for the old build.

mod change;
mod dependencies;
mod ledgers;
mod objects;
mod profiles;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use self::change::{Change, Changed, Verb};
use self::change::{Described, compared, listed};
use super::{
    model::{Contract, NEWEST_IN_FORMAT_1},
    tolerances::{Alternative, ItemLabel},
};
use crate::model::Consequence;

/// Every change of substance. It leaves out whatever the format of either side cannot record.
pub fn changes(old: &Contract, new: &Contract) -> Vec<Change> {
    let both_have_dependencies = old.has_dependencies() && new.has_dependencies();
    let mut changes = ledgers::changes(old, new);
    changes.extend(objects::changes(old, new, both_have_dependencies));
    if both_have_dependencies {
        changes.extend(dependencies::changes(old, new));
    }
    changes.extend(profiles::changes(old, new, both_have_dependencies));
    let [was, is] = [old, new].map(|contract| settings(contract, both_have_dependencies));
    changes.extend(compared(was, is, |_, _| Consequence::AuditOnly));
    if new.closes.contains(&old.id()) {
        let item = Changed::Closes(old.id());
        changes.retain(|change| change.item != item);
        changes.extend(Change::between(item, None, Some(String::new()), |_, _| Consequence::Closed));
    }
    changes
}

/// What bears on the audit but not on the schema.
fn settings(contract: &Contract, with_dependencies: bool) -> Described {
    let optional = contract.history.iter().flat_map(|history| &history.migrations).filter(|row| row.optional);
    let flags = (contract.schemas.iter().cloned().map(Changed::Schema))
        .chain(contract.ignore.iter().cloned().map(Changed::Ignore))
        .chain(optional.map(|row| Changed::OptionalMigration(row.id.clone())));
    let mut described: Described = flags.map(|flag| (flag, String::new())).collect();
    let newest = contract.postgresql.max.or((!with_dependencies).then_some(NEWEST_IN_FORMAT_1));
    let upwards = newest.map_or("and later".to_owned(), |newest| format!("to {newest}"));
    described.push((Changed::Majors, format!("{} {upwards}", contract.postgresql.min)));
    if with_dependencies {
        described.extend(contract.exact.iter().flatten().map(|check| (Changed::Exact(*check), String::new())));
        described.extend(contract.closes.iter().map(|closed| (Changed::Closes(closed.clone()), String::new())));
        let earlier = contract.history.iter().flat_map(|history| &history.earlier);
        described.extend(earlier.map(|revisions| (Changed::EarlierRevisions, listed(revisions))));
    }

    let mut forms = BTreeMap::<&ItemLabel, String>::new();
    for Alternative { item, named, may_be } in &contract.alternatives.0 {
        let named = named.as_ref().map(|named| format!("{named} ")).unwrap_or_default();
        let form = may_be.as_ref().map_or("absent".to_owned(), change::described);
        *forms.entry(item).or_default() += &format!("{named}{form} ");
    }
    described.extend(forms.into_iter().map(|(item, forms)| (Changed::Alternative(item.clone()), forms)));
    described
}
