//! Changes to the history and the capability row.

use super::change::{Change, Changed, Verb, compared};
use crate::{
    contract::{
        history::{History, Migration},
        model::Contract,
    },
    model::{Consequence, HistoryTool, Record},
};

pub(super) fn changes(old: &Contract, new: &Contract) -> Vec<Change> {
    let mut changes = history(old.history.as_ref(), new.history.as_ref());
    changes.extend(capability(old, new));
    changes
}

fn history(old: Option<&History>, new: Option<&History>) -> Vec<Change> {
    let place = |history: Option<&History>| history.map(|history| format!("{} in {}", history.tool, history.table));
    let moved = Change::between(Changed::History, place(old), place(new), |_, verb| match verb {
        Verb::Added => Consequence::Unused,
        Verb::Changed | Verb::Removed => Consequence::OtherHistory,
    });
    let migrations = |history: Option<&History>| {
        let described = |migration: &Migration| {
            (Changed::Migration(migration.id.clone()), Vec::from_iter(migration.checksums.clone()).join(" or "))
        };
        history.into_iter().flat_map(History::required).map(described).collect()
    };
    let heads_only = old.is_some_and(|old| old.tool.layout().record == Record::Heads);
    let goes_back = old.zip(new).is_some_and(|(old, new)| goes_back(old, new));
    let consequence = |_: &Changed, verb| match verb {
        Verb::Changed => Consequence::OtherHistory,
        Verb::Removed if !heads_only || goes_back => Consequence::Behind,
        Verb::Added | Verb::Removed => Consequence::NewMigration,
    };
    moved.into_iter().chain(compared(migrations(old), migrations(new), consequence)).collect()
}

/// Whether the new head is known to come before the old.
fn goes_back(old: &History, new: &History) -> bool {
    let number = |history: &History| {
        history.required().next().filter(|_| history.tool == HistoryTool::GolangMigrate)?.id.parse::<i64>().ok()
    };
    number(old).zip(number(new)).is_some_and(|(old, new)| new < old)
        || new.required().any(|head| old.earlier.as_ref().is_some_and(|earlier| earlier.contains(&head.id)))
}

fn capability(old: &Contract, new: &Contract) -> Option<Change> {
    let [old, new] = [old, new].map(|contract| contract.capability.as_ref());
    let keeps_all = old.is_none_or(|old| new.is_some_and(|new| old.is_kept_by(&new.capabilities)));
    let [old, new] = [old, new]
        .map(|side| side.map(|side| format!("version {} by {}: {}", side.version, side.migration, side.capabilities)));
    let consequence = if keeps_all { Consequence::NewMigration } else { Consequence::CapabilityWithdrawn };
    Change::between(Changed::Capability, old, new, |_, _| consequence)
}
