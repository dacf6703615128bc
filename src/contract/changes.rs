//! What changed between two contracts, and whether the old build can bear each change.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{
    Contract, Definition, History, HistoryTool, Item, Privileges, Record, differences,
    risk::{HARMLESS, MAY_BE_IN_USE, object_risk},
};

/// One change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Change {
    /// What was done to it.
    pub change: Verb,
    /// Its name, by which `capture --accept` knows it.
    pub item: String,
    /// Whether it can break the old build.
    pub breaking: bool,
    /// Why, if it can.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub reason: &'static str,
    /// As it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    /// As it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
}

/// What was done to something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "they say it")]
pub enum Verb {
    Added,
    Removed,
    Changed,
}

impl Change {
    /// `None` if the two sides are the same.
    fn of<T: ToString + PartialEq>(
        item: impl ToString,
        old: Option<T>,
        new: Option<T>,
        reason: &'static str,
    ) -> Option<Self> {
        let change = match (&old, &new) {
            _ if old == new => return None,
            (None, _) => Verb::Added,
            (_, None) => Verb::Removed,
            _ => Verb::Changed,
        };
        let [old, new] =
            [old, new].map(|side| side.map(|side| side.to_string()).filter(|text| !text.is_empty() && text != "{  }"));
        Some(Self { change, item: item.to_string(), breaking: reason != HARMLESS, reason, old, new })
    }
}

/// Every change of substance. Where it cannot be shown that one is additive, it is breaking.
pub fn changes(old: &Contract, new: &Contract) -> Vec<Change> {
    let mut changes = history(old.history.as_ref(), new.history.as_ref());
    changes.extend(capability(old, new));
    for difference in differences(&old.objects, Item::all(&new.objects)) {
        // The parts of a new object come with it.
        if difference.item.part.is_none() || difference.item.whole().find_in(&old.objects).is_some() {
            changes.extend(Change::of(
                difference.item,
                difference.expected,
                difference.found,
                object_risk(old, new, difference),
            ));
        }
    }
    changes.extend(compared(
        each_partition(old),
        each_partition(new),
        |_| "the old build makes partitions by the old rule",
    ));
    for profile in old.profiles.keys().chain(new.profiles.keys()).collect::<BTreeSet<_>>() {
        let [old, new] = [old, new].map(|contract| contract.profiles.get(profile));
        let exceptions = [old, new].map(|side| {
            side.map(|side| side.exceptions.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
        });
        let lost = old.is_some_and(|old| !new.is_some_and(|new| new.exceptions.is_superset(&old.exceptions)));
        let [was, is] = exceptions;
        changes.extend(Change::of(format!("profile {profile}"), was, is, if lost { MAY_BE_IN_USE } else { HARMLESS }));
        let [old, new] =
            [old, new].map(|side| side.map(|side| privileges(&side.privileges, profile)).unwrap_or_default());
        changes.extend(compared(
            old,
            new,
            |verb| if verb == Verb::Added { HARMLESS } else { "a privilege is revoked" },
        ));
    }
    changes.extend(compared(settings(old), settings(new), |_| HARMLESS));
    changes
}

/// Compares two sets of named things. `risk` gives the reason for each kind of change.
fn compared(
    mut old: BTreeMap<String, String>,
    mut new: BTreeMap<String, String>,
    risk: impl Fn(Verb) -> &'static str,
) -> Vec<Change> {
    let names: BTreeSet<String> = old.keys().chain(new.keys()).cloned().collect();
    let changes =
        names.into_iter().filter_map(|name| Change::of(&name, old.remove(&name), new.remove(&name), HARMLESS));
    changes
        .map(|change| Change { breaking: risk(change.change) != HARMLESS, reason: risk(change.change), ..change })
        .collect()
}

fn history(old: Option<&History>, new: Option<&History>) -> Vec<Change> {
    let place = |history: Option<&History>| history.map(|history| format!("{} in {}", history.tool, history.table));
    let moved = Change::of(
        "history",
        place(old),
        place(new),
        if old.is_some() { "the old build reads the old table" } else { HARMLESS },
    );
    let migrations = |history: Option<&History>| {
        let all = history.into_iter().flat_map(History::required);
        all.map(|migration| {
            (format!("migration {}", migration.id), Vec::from_iter(migration.checksums.iter().cloned()).join(" or "))
        })
        .collect()
    };
    let heads_only = old.is_some_and(|old| old.tool.layout().record == Record::Heads);
    let head = |history: Option<&History>| {
        history.filter(|it| it.tool == HistoryTool::GolangMigrate)?.required().next()?.id.parse::<i64>().ok()
    };
    let goes_back = head(old).zip(head(new)).is_some_and(|(old, new)| new < old);
    let risk = |verb| match verb {
        Verb::Changed => "a migration that has run is edited",
        Verb::Removed if !heads_only || goes_back => "a migration that the old build requires is gone",
        _ => HARMLESS,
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
    Change::of("capability", old, new, if keeps_all { HARMLESS } else { "a capability is withdrawn or changed" })
}

fn each_partition(contract: &Contract) -> BTreeMap<String, String> {
    let rule =
        |required: &BTreeSet<Definition>| required.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let rules = contract.each_partition.iter();
    rules.map(|(table, required)| (format!("each partition of {table}"), rule(required))).collect()
}

fn privileges(privileges: &Privileges, profile: &str) -> BTreeMap<String, String> {
    let mut named = BTreeMap::new();
    for (kind, name, privilege) in privileges
        .iter()
        .flat_map(|(kind, on)| on.iter().flat_map(move |(name, held)| held.iter().map(move |one| (kind, name, one))))
    {
        let on = format!("on {} {name} for {profile}", kind.to_string().replace('_', " "));
        named.insert(format!("{} {on}", privilege.action), String::new());
        named.extend(privilege.grantable.then(|| (format!("{privilege} {on}"), String::new())));
    }
    named
}

/// What bears on the audit but not on the schema.
fn settings(contract: &Contract) -> BTreeMap<String, String> {
    let mut named = BTreeMap::from([(
        "postgresql".to_owned(),
        format!("{} to {}", contract.postgresql.min, contract.postgresql.max),
    )]);
    let flags = (contract.schemas.iter().map(|schema| format!("schema {schema}")))
        .chain(contract.ignore.iter().map(|pattern| format!("ignore {pattern}")))
        .chain(
            contract
                .history
                .iter()
                .flat_map(|history| &history.migrations)
                .filter(|row| row.optional)
                .map(|row| format!("optional migration {}", row.id)),
        );
    named.extend(flags.map(|flag| (flag, String::new())));
    for alternative in &contract.alternatives {
        let form = alternative.may_be.as_ref().map_or("absent".to_owned(), ToString::to_string);
        let text = named.entry(format!("alternative for {}", alternative.item)).or_default();
        *text += &format!("{}{form} ", alternative.named.as_ref().map(|named| format!("{named} ")).unwrap_or_default());
    }
    named
}
