//! One change between two contracts, and how two lists of items are compared.

use std::collections::BTreeMap;

use serde::Serialize;
use strum::Display;

use crate::{
    contract::{label::Label, model::Exactness, tolerances::ItemLabel},
    model::{Consequence, Definition, OwnedItem, Privilege, Target},
};

/// One change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// What was done.
    pub verb: Verb,
    /// What it was done to.
    pub item: Changed,
    /// What it does to the old build.
    pub consequence: Consequence,
    /// The item as it was, where there is more to say than its name.
    pub old: Option<String>,
    /// The item as it is, likewise.
    pub new: Option<String>,
    /// The objects and columns that the item goes with. Accepting a change to one of them accepts this one too.
    pub goes_with: Vec<OwnedItem>,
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
    #[strum(to_string = "earlier revisions")]
    EarlierRevisions,
    #[strum(to_string = "capability")]
    Capability,
    #[strum(to_string = "{0}")]
    Item(OwnedItem),
    #[strum(to_string = "each partition of {0}")]
    EachPartition(String),
    #[strum(to_string = "partitions of {0}")]
    Partitions(String),
    #[strum(to_string = "owner of {0}")]
    Owner(OwnedItem),
    #[strum(to_string = "version of extension {0}")]
    ExtensionVersion(String),
    #[strum(to_string = "encoding")]
    Encoding,
    #[strum(to_string = "profile {0}")]
    Profile(Label),
    #[strum(to_string = "role {role} for {profile}")]
    Switch { role: String, profile: Label },
    #[strum(to_string = "{privilege} on {kind} {name} for {holder}")]
    Privilege { privilege: Privilege, kind: String, name: String, holder: String },
    #[strum(to_string = "need of {privilege} on {target} for {holder}")]
    Need { privilege: Privilege, target: Target, holder: String },
    #[strum(to_string = "schema {schema} on the search_path of {holder}")]
    OnPath { schema: String, holder: String },
    #[strum(to_string = "namesake {name} for {holder}")]
    Namesake { name: String, holder: String },
    #[strum(to_string = "bypass of row security on {table} for {holder}")]
    Bypass { table: String, holder: String },
    #[strum(to_string = "unpublishable {table} for {holder}")]
    Unpublishable { table: String, holder: String },
    #[strum(to_string = "postgresql")]
    Majors,
    #[strum(to_string = "exact {0}")]
    Exact(Exactness),
    #[strum(to_string = "closes {0}")]
    Closes(String),
    #[strum(to_string = "schema {0}")]
    Schema(String),
    #[strum(to_string = "ignore {0}")]
    Ignore(String),
    #[strum(to_string = "alternative for {0}")]
    Alternative(ItemLabel),
}

impl Change {
    /// The change from one description of an item to another, if they differ. `None` stands for an absent item.
    pub(super) fn between(
        item: Changed,
        old: Option<String>,
        new: Option<String>,
        consequence: impl FnOnce(&Changed, Verb) -> Consequence,
    ) -> Option<Self> {
        let verb = match (&old, &new) {
            _ if old == new => return None,
            (None, _) => Verb::Added,
            (_, None) => Verb::Removed,
            _ => Verb::Changed,
        };
        let [old, new] = [old, new].map(|side| side.filter(|text| !text.is_empty()));
        Some(Self { verb, consequence: consequence(&item, verb), item, old, new, goes_with: Vec::new() })
    }

    /// Each name by which `capture --accept` can accept it.
    pub fn names(&self) -> impl Iterator<Item = String> {
        std::iter::once(self.item.to_string()).chain(self.goes_with.iter().map(ToString::to_string))
    }
}

/// Some items of one contract, each with a description that changes whenever the item does.
pub(super) type Described = Vec<(Changed, String)>;

/// The changes between two sets of items, in the order of their names.
pub(super) fn compared(
    old: Described,
    new: Described,
    consequence: impl Fn(&Changed, Verb) -> Consequence,
) -> Vec<Change> {
    let mut by_name = BTreeMap::<String, (Changed, [Option<String>; 2])>::new();
    for (side, items) in [old, new].into_iter().enumerate() {
        for (item, description) in items {
            by_name.entry(item.to_string()).or_insert((item, [None, None])).1[side] = Some(description);
        }
    }
    by_name.into_values().filter_map(|(item, [old, new])| Change::between(item, old, new, &consequence)).collect()
}

/// A definition without its notes, on one line.
pub(super) fn described(definition: &Definition) -> String {
    let compared = definition.iter().filter(|(attribute, _)| !attribute.is_note());
    let compared: Definition = compared.map(|(attribute, value)| (attribute, value.clone())).collect();
    if compared == Definition::default() { String::new() } else { compared.to_string() }
}

pub(super) fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
