//! Changes to what format 2 records of partitions, owners, extensions and the encoding.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    change::{Change, Changed, Verb, compared, listed},
    objects::items_named,
};
use crate::{
    contract::{
        classifier::{of_lost_rule, of_new_trigger},
        dependencies::{OwnerRights, Partitions, is_older_version},
        model::Contract,
    },
    model::{Action, Consequence, Item, ObjectKind, SecurableKind},
};

pub(super) fn changes(old: &Contract, new: &Contract) -> Vec<Change> {
    let tables: BTreeSet<&String> = old.partitions.keys().chain(new.partitions.keys()).collect();
    let mut changes: Vec<Change> = tables.into_iter().filter_map(|table| partitions(old, new, table)).collect();
    for (kind, named) in &old.owners {
        changes.extend(named.iter().filter_map(|(name, was)| owner(old, new, Item::object(*kind, name), was)));
    }
    let [was, is] = [old, new].map(|contract| {
        let versions = contract.extensions.iter();
        versions.map(|(name, version)| (Changed::ExtensionVersion(name.clone()), version.clone())).collect()
    });
    changes.extend(compared(was, is, |item, verb| match (item, verb) {
        (Changed::ExtensionVersion(name), Verb::Changed)
            if is_older_version(&new.extensions[name], &old.extensions[name]) =>
        {
            Consequence::OlderExtension
        }
        _ => Consequence::AuditOnly,
    }));
    let [was, is] = [old, new].map(|contract| contract.encoding.clone());
    changes.extend(Change::between(Changed::Encoding, was, is, |_, _| Consequence::OtherEncoding));
    changes
}

fn partitions(old: &Contract, new: &Contract, table: &String) -> Option<Change> {
    // A table that comes or goes has a change of its own.
    old.object(ObjectKind::Table, table).and(new.object(ObjectKind::Table, table))?;
    let [was, is] = [old, new].map(|contract| contract.partitions.get(table));
    let mut consequences = Vec::new();
    if let Some(was) = was {
        if is.is_none_or(|is| is.gaps && !was.gaps) {
            consequences.push(Consequence::NoPartition);
        }
        if is.is_some_and(|is| was.default && !is.default) {
            consequences.push(Consequence::NoDefaultPartition);
        }
    }
    let [old_triggers, triggers] = [old, new].map(|contract| contract.partition_triggers(table));
    consequences.extend(triggers.difference(&old_triggers).map(|gained| of_new_trigger(gained)));
    // Its partition may have gone with it, which the contracts cannot show.
    consequences.extend(old_triggers.difference(&triggers).map(|lost| of_lost_rule(lost)));
    let consequence = Consequence::gravest(consequences).unwrap_or(Consequence::Children);
    let [was, is] = [was, is].map(|side| side.map(Partitions::to_string));
    Change::between(Changed::Partitions(table.clone()), was, is, |_, _| consequence)
}

/// Only the tables that both contracts have count, since the others come or go by changes of their own.
fn owner(old: &Contract, new: &Contract, item: Item, was: &OwnerRights) -> Option<Change> {
    let is = new.owners.get(&item.kind)?.get(item.name)?;
    let is_kept = |table: &String| old.named(table).is_some() == new.named(table).is_some();
    let has_lost = |(kind, name, held): (&SecurableKind, &String, &BTreeSet<_>)| {
        let is_implied = is.every_table && old.owns_schema_of(name);
        is_kept(name)
            && !is_implied
            && !is.privileges.get(kind).and_then(|it| it.get(name)).is_some_and(|it| it.is_superset(held))
    };
    let mut privileges =
        was.privileges.iter().flat_map(|(kind, named)| named.iter().map(move |(name, held)| (kind, name, held)));
    let [old_policies, policies] = [was, is].map(|rights| rights.policies.iter().filter(|(table, _)| is_kept(table)));
    let mut tables = old.objects.get(&ObjectKind::Table).into_iter().flat_map(BTreeMap::keys).filter(|it| is_kept(it));
    let is_not_wholly_held = |table: &String| {
        let held = is.privileges.get(&SecurableKind::Table).and_then(|tables| tables.get(table));
        held.is_none_or(|held| held.len() < Action::ON_ROWS.len())
    };
    let consequence = if privileges.any(has_lost) {
        Consequence::Revoked
    } else if old_policies.ne(policies) {
        Consequence::ChangesRows
    } else if was.every_table && !is.every_table && tables.any(is_not_wholly_held) {
        Consequence::OwnerMayLack
    } else {
        Consequence::SameResults
    };
    let change =
        Change::between(Changed::Owner(item.into()), Some(in_words(was)), Some(in_words(is)), |_, _| consequence)?;
    Some(Change { goes_with: items_named(old, item.name), ..change })
}

fn in_words(rights: &OwnerRights) -> String {
    let mut words = Vec::from_iter(rights.every_table.then(|| "every table".to_owned()));
    words.extend(rights.privileges.values().flatten().map(|(name, held)| format!("{} on {name}", listed(held))));
    words.extend(
        rights.policies.iter().map(|(table, policies)| format!("row security on {table} ({})", listed(policies))),
    );
    words.join("; ")
}
