//! What changed between two contracts, and whether the old build can bear each change.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use strum::Display;

use super::{
    difference::{Difference, differences},
    history::{History, Migration},
    label::Label,
    model::Contract,
    profile::Profile,
    risk::{Risk, object_risk},
    tolerances::{Alternative, ItemLabel},
};
use crate::model::{Definition, HistoryTool, Item, OwnedItem, Privilege, Record};

/// One change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// What was done.
    pub verb: Verb,
    /// What it was done to.
    pub item: Changed,
    /// Why it can break the old build, if it can.
    pub risk: Option<Risk>,
    /// The item as it was, where there is more to say than its name.
    pub old: Option<String>,
    /// The item as it is, likewise.
    pub new: Option<String>,
}

/// What was done to something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the names say it")]
pub enum Verb {
    Added,
    Removed,
    Changed,
}

/// The part of a contract that a change is to. It displays as the name that `capture --accept` takes, and stores.
#[derive(Debug, Clone, PartialEq, Eq, Display)]
#[allow(missing_docs, reason = "each is described by its text")]
pub enum Changed {
    #[strum(to_string = "history")]
    History,
    #[strum(to_string = "migration {0}")]
    Migration(String),
    #[strum(to_string = "optional migration {0}")]
    OptionalMigration(String),
    #[strum(to_string = "capability")]
    Capability,
    #[strum(to_string = "{0}")]
    Item(OwnedItem),
    #[strum(to_string = "each partition of {0}")]
    EachPartition(String),
    #[strum(to_string = "profile {0}")]
    Profile(Label),
    #[strum(to_string = "{privilege} on {kind} {name} for {profile}")]
    Privilege { privilege: Privilege, kind: String, name: String, profile: Label },
    #[strum(to_string = "postgresql")]
    Majors,
    #[strum(to_string = "schema {0}")]
    Schema(String),
    #[strum(to_string = "ignore {0}")]
    Ignore(String),
    #[strum(to_string = "alternative for {0}")]
    Alternative(ItemLabel),
}

impl Change {
    /// The change from one description of an item to another, if they differ. `None` stands for an absent item.
    fn between(
        item: Changed,
        old: Option<String>,
        new: Option<String>,
        risk: impl Fn(Verb) -> Option<Risk>,
    ) -> Option<Self> {
        let verb = match (&old, &new) {
            _ if old == new => return None,
            (None, _) => Verb::Added,
            (_, None) => Verb::Removed,
            _ => Verb::Changed,
        };
        let [old, new] = [old, new].map(|side| side.filter(|text| !text.is_empty()));
        Some(Self { verb, item, risk: risk(verb), old, new })
    }
}

/// Some items of one contract, each with a description that changes whenever the item does.
type Described = Vec<(Changed, String)>;

/// Every change of substance. Where it cannot be shown that one is additive, it is breaking.
pub fn changes(old: &Contract, new: &Contract) -> Vec<Change> {
    let mut changes = history(old.history.as_ref(), new.history.as_ref());
    changes.extend(capability(old, new));
    changes.extend(objects(old, new));
    changes.extend(compared(each_partition(old), each_partition(new), |_| Some(Risk::PartitionRule)));
    for name in old.profiles.keys().chain(new.profiles.keys()).collect::<BTreeSet<_>>() {
        changes.extend(profile(name, old.profiles.get(name), new.profiles.get(name)));
    }
    changes.extend(compared(settings(old), settings(new), |_| None));
    changes
}

/// The changes between two sets of items, in the order of their names.
fn compared(old: Described, new: Described, risk: impl Fn(Verb) -> Option<Risk>) -> Vec<Change> {
    let mut by_name = BTreeMap::<String, (Changed, [Option<String>; 2])>::new();
    for (side, items) in [old, new].into_iter().enumerate() {
        for (item, description) in items {
            by_name.entry(item.to_string()).or_insert((item, [None, None])).1[side] = Some(description);
        }
    }
    by_name.into_values().filter_map(|(item, [old, new])| Change::between(item, old, new, &risk)).collect()
}

fn history(old: Option<&History>, new: Option<&History>) -> Vec<Change> {
    let place = |history: Option<&History>| history.map(|history| format!("{} in {}", history.tool, history.table));
    let moved = Change::between(Changed::History, place(old), place(new), |_| old.map(|_| Risk::HistoryMoved));
    let migrations = |history: Option<&History>| {
        let described = |migration: &Migration| {
            (Changed::Migration(migration.id.clone()), Vec::from_iter(migration.checksums.clone()).join(" or "))
        };
        history.into_iter().flat_map(History::required).map(described).collect()
    };
    let heads_only = old.is_some_and(|old| old.tool.layout().record == Record::Heads);
    let head = |history: Option<&History>| {
        history.filter(|it| it.tool == HistoryTool::GolangMigrate)?.required().next()?.id.parse::<i64>().ok()
    };
    let goes_back = head(old).zip(head(new)).is_some_and(|(old, new)| new < old);
    let risk = |verb| match verb {
        Verb::Changed => Some(Risk::MigrationEdited),
        Verb::Removed if !heads_only || goes_back => Some(Risk::MigrationRemoved),
        _ => None,
    };
    moved.into_iter().chain(compared(migrations(old), migrations(new), risk)).collect()
}

fn capability(old: &Contract, new: &Contract) -> Option<Change> {
    let [old, new] = [old, new].map(|contract| contract.capability.as_ref());
    let keeps_all = match (old.map(|old| &old.capabilities), new.map(|new| &new.capabilities)) {
        (Some(serde_json::Value::Object(old)), Some(new)) => old.iter().all(|(key, value)| new.get(key) == Some(value)),
        (old, new) => old.is_none() || old == new,
    };
    let [old, new] = [old, new]
        .map(|side| side.map(|side| format!("version {} by {}: {}", side.version, side.migration, side.capabilities)));
    Change::between(Changed::Capability, old, new, |_| (!keeps_all).then_some(Risk::CapabilityWithdrawn))
}

fn objects(old: &Contract, new: &Contract) -> Vec<Change> {
    // The parts of a new object come with it.
    let stands_alone = |it: &Difference| it.item.part.is_none() || it.item.whole().find_in(&old.objects).is_some();
    let described = |definition: &Definition| {
        if *definition == Definition::default() { String::new() } else { definition.to_string() }
    };
    let change = |difference: Difference| {
        let [was, is] = [difference.expected, difference.found].map(|side| side.map(described));
        Change::between(Changed::Item(difference.item.into()), was, is, |_| object_risk(old, new, difference))
    };
    differences(&old.objects, Item::all(&new.objects)).into_iter().filter(stands_alone).filter_map(change).collect()
}

fn each_partition(contract: &Contract) -> Described {
    let rules = contract.each_partition.iter();
    rules.map(|(table, required)| (Changed::EachPartition(table.clone()), listed(required))).collect()
}

fn profile(name: &Label, old: Option<&Profile>, new: Option<&Profile>) -> Vec<Change> {
    let [was, is] = [old, new].map(|side| side.map(|side| listed(&side.exceptions)));
    let loses = old.is_some_and(|old| !new.is_some_and(|new| new.exceptions.is_superset(&old.exceptions)));
    let whole = Change::between(Changed::Profile(name.clone()), was, is, |_| loses.then_some(Risk::MayBeInUse));
    let [old, new] = [old, new].map(|side| side.map(|side| privileges(name, side)).unwrap_or_default());
    whole.into_iter().chain(compared(old, new, |verb| (verb != Verb::Added).then_some(Risk::Revoked))).collect()
}

/// A privilege with the grant option counts as two, so that losing only the option is one change.
fn privileges(label: &Label, profile: &Profile) -> Described {
    let mut described = Described::new();
    for (kind, named) in &profile.privileges {
        let kind = kind.to_string().replace('_', " ");
        for (name, held) in named {
            for privilege in held.iter().flat_map(|held| [Privilege { grantable: false, ..*held }, *held]) {
                let item =
                    Changed::Privilege { privilege, kind: kind.clone(), name: name.clone(), profile: label.clone() };
                described.push((item, String::new()));
            }
        }
    }
    described
}

/// What bears on the audit but not on the schema.
fn settings(contract: &Contract) -> Described {
    let optional = contract.history.iter().flat_map(|history| &history.migrations).filter(|row| row.optional);
    let flags = (contract.schemas.iter().cloned().map(Changed::Schema))
        .chain(contract.ignore.iter().cloned().map(Changed::Ignore))
        .chain(optional.map(|row| Changed::OptionalMigration(row.id.clone())));
    let mut described: Described = flags.map(|flag| (flag, String::new())).collect();
    described.push((Changed::Majors, format!("{} to {}", contract.postgresql.min, contract.postgresql.max)));

    let mut forms = BTreeMap::<&ItemLabel, String>::new();
    for Alternative { item, named, may_be } in &contract.alternatives.0 {
        let named = named.as_ref().map(|named| format!("{named} ")).unwrap_or_default();
        let form = may_be.as_ref().map_or("absent".to_owned(), ToString::to_string);
        *forms.entry(item).or_default() += &format!("{named}{form} ");
    }
    described.extend(forms.into_iter().map(|(item, forms)| (Changed::Alternative(item.clone()), forms)));
    described
}

fn listed(items: &BTreeSet<impl ToString>) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests;
