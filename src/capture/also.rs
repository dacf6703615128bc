//! Records how a long-lived database differs from a fresh one, as alternatives.

use super::{
    fitness::{CaptureError, readable, require_ready, unclear},
    profiles::privileges,
    record::{history, recorded},
};
use crate::{
    audit::{Reach, objects_by_profile, objects_elsewhere},
    contract::{Alternative, Contract, Difference, Migration, RoleBindings, differences, must_be_filled},
    model::{Attribute, Item, ObjectKind, PartKind, SecurableKind, Snapshot},
};

/// Widens the contract until the snapshot passes it, and says in words what was added. It will not
/// excuse a missing migration, table or column: that database is not old, but behind.
pub fn add_alternatives(contract: &mut Contract, snapshot: &Snapshot) -> Result<Vec<String>, CaptureError> {
    let (contents, catalog) = readable(snapshot, contract)?;
    let mut notes = Vec::new();
    if let Some((ours, (source, rows))) = contract.history.as_mut().zip(contents.ledgers.histories.iter().next()) {
        for theirs in history(source, rows)?.migrations {
            match ours.migrations.iter_mut().find(|migration| migration.id == theirs.id) {
                Some(ours) if ours.checksums.is_empty() || ours.checksums.is_superset(&theirs.checksums) => {}
                Some(ours) => {
                    notes.push(format!("migration {} may have another checksum", theirs.id));
                    ours.checksums.extend(theirs.checksums);
                }
                None => {
                    notes.push(format!("migration {} may also be recorded", theirs.id));
                    ours.migrations.push(Migration { optional: true, ..theirs });
                }
            }
        }
    }

    let bindings = RoleBindings::new();
    let players = Vec::from_iter(contract.bound_roles(&bindings));
    let mut found = objects_by_profile(catalog, &contract.schemas, &players);
    found.extend(objects_elsewhere(catalog, Item::all(&contract.dependencies).map(|(item, _)| item), &players));
    let theirs = recorded(contract, found)?;
    let mut all = differences(contract.all_objects(), Item::all(&theirs));
    all.retain(|difference| !contract.accepts(difference.expected, difference.found));
    let new: Vec<Difference> =
        all.iter().filter(|difference| !contract.alternatives.allow(difference, &all, false)).copied().collect();
    let is_required = |extra: &&Difference| match (extra.item.part, extra.expected, extra.found, extra.objects) {
        (Some((PartKind::Column, _)), None, Some(column), [Some(old), Some(new)]) => {
            must_be_filled(column, [old, new], &theirs)
        }
        _ => false,
    };
    if let Some(extra) = new.iter().find(is_required) {
        return unclear(format!("it requires {}, which this build does not fill", extra.item));
    }
    let alternatives = alternatives(new)?;
    notes.extend(alternatives.iter().map(in_words));
    contract.alternatives.0.extend(alternatives);

    // Objects that only that database has come with their privileges, and a serial column needs its sequence.
    for (name, mut profile) in contract.profiles.clone() {
        let Some(role) = catalog.authority.roles.named(&profile.role) else { continue };
        for (kind, named) in privileges(catalog, contract, &Reach::of(role, &catalog.authority), &profile.exceptions) {
            for (object, held) in named {
                let owner = Item::object(ObjectKind::Sequence, &object)
                    .find_in(&theirs)
                    .map(|sequence| sequence.text(Attribute::OwnedBy));
                let is_theirs = contract.alternatives.concern(&object)
                    && !Item::all(&contract.objects).any(|(item, _)| item.name == object);
                if is_theirs
                    || (kind == SecurableKind::Sequence
                        && owner.is_some_and(|column| contract.alternatives.concern(column)))
                {
                    profile.privileges.entry(kind).or_default().entry(object).or_insert(held);
                }
            }
        }
        contract.profiles.insert(name, profile);
    }
    notes.extend(require_ready(snapshot, contract)?);
    Ok(notes)
}

fn alternatives(differences: Vec<Difference>) -> Result<Vec<Alternative>, CaptureError> {
    let (missing, mut present): (Vec<Difference>, Vec<Difference>) =
        differences.into_iter().partition(|difference| difference.found.is_none());
    let mut alternatives = Vec::new();
    for absent in missing {
        let renamed = present.iter().position(|other| is_renamed(&absent, other)).map(|at| present.remove(at));
        let is_essential = absent.item.part.is_none_or(|(kind, _)| kind == PartKind::Column);
        if renamed.is_none() && is_essential {
            return unclear(format!("it lacks {}; migrate it first", absent.item));
        }
        let (named, may_be) = renamed.map(|other| (other.item.into(), other.found.cloned())).unzip();
        alternatives.push(Alternative { item: absent.item.into(), named, may_be: may_be.flatten() });
    }
    let other_forms = present.into_iter().map(|other| Alternative {
        item: other.item.into(),
        named: None,
        may_be: other.found.cloned(),
    });
    Ok(alternatives.into_iter().chain(other_forms).collect())
}

/// A constraint or index is known by its definition, and a sequence by its column.
fn is_renamed(absent: &Difference, other: &Difference) -> bool {
    let (Some(expected), None, Some(found)) = (absent.expected, other.expected, other.found) else { return false };
    match (absent.item.part, other.item.part) {
        (Some((kind @ (PartKind::Constraint | PartKind::Index), _)), Some((other_kind, _))) => {
            kind == other_kind && absent.item.whole() == other.item.whole() && expected == found
        }
        (None, None) => {
            expected.has(Attribute::OwnedBy) && expected.text(Attribute::OwnedBy) == found.text(Attribute::OwnedBy)
        }
        _ => false,
    }
}

fn in_words(Alternative { item, named, may_be }: &Alternative) -> String {
    match (named, may_be) {
        (Some(named), _) => format!("{item} may be called {named}"),
        (None, Some(definition)) => format!("{item} may be {definition}"),
        (None, None) => format!("{item} may be absent"),
    }
}
