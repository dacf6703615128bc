//! The content of a contract file.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use wildmatch::WildMatch;

use super::{
    history::{Capability, History},
    label::Label,
    profile::Profile,
    sql::split_last,
    tolerances::{Alternatives, Served},
};
use crate::model::{Attribute, Definition, Item, ObjectKind, Objects, Scope, verdict::ContractSummary};

/// The format version that this release writes.
pub const FORMAT: u32 = 1;

/// The majors whose catalogs readygate knows. A contract can narrow this range, but not widen it.
pub const SUPPORTED_MAJORS: Majors = Majors { min: 16, max: 18 };

/// Which role plays each profile in this environment, where not the recorded one.
pub type RoleBindings = BTreeMap<Label, String>;

/// What a build expects of its database.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    /// Always [`FORMAT`].
    pub format: u32,
    /// The application's name.
    pub name: Label,
    /// The build's version.
    pub version: Label,
    /// The majors that it runs on.
    pub postgresql: Majors,
    /// The schemas that it owns outright, unquoted.
    pub schemas: BTreeSet<String>,
    /// Patterns, with `*` for any text, of things that are not judged, such as `table app.tmp_*`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub ignore: BTreeSet<String>,
    /// The older builds that may run on this schema.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub serves: BTreeSet<Served>,
    /// The migrations that must have run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
    /// The capability row that must be there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capability: Option<Capability>,
    /// Everything in those schemas.
    #[serde(default)]
    pub objects: Objects,
    /// By partitioned table, the indexes and constraints that each partition must have of its own.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub each_partition: BTreeMap<String, BTreeSet<Definition>>,
    /// The reviewed ways in which an older database differs.
    #[serde(default, skip_serializing_if = "Alternatives::is_empty")]
    pub alternatives: Alternatives,
    /// The authority of each kind of replica, by profile name.
    #[serde(default)]
    pub profiles: BTreeMap<Label, Profile>,
}

/// An inclusive range of PostgreSQL major versions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Majors {
    /// The oldest major.
    pub min: u32,
    /// The newest major.
    pub max: u32,
}

impl Majors {
    /// Whether `major` is in the range.
    pub fn contains(self, major: u32) -> bool {
        (self.min..=self.max).contains(&major)
    }
}

impl Contract {
    /// `NAME@VERSION`, by which replicas ask for it.
    pub fn id(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }

    /// SHA-256 of the parsed content, so that comments, key order and line ends do not count.
    pub fn digest(&self) -> String {
        let mut content = serde_json::json!(self);
        content.sort_all_objects();
        hex::encode(Sha256::digest(content.to_string()))
    }

    /// What replicas are told of it.
    pub fn summary(&self) -> ContractSummary {
        let migrations = self.history.iter().flat_map(History::required);
        ContractSummary {
            name: self.name.to_string(),
            version: self.version.to_string(),
            digest: self.digest(),
            migration_ids: migrations.map(|migration| migration.id.clone()).collect(),
        }
    }

    /// Whether a pattern covers the item, its object, or the table that owns it as a sequence.
    pub fn ignores(&self, item: Item, definition: Option<&Definition>) -> bool {
        if self.ignore.is_empty() {
            return false;
        }
        let matches = |item: Item| self.ignore.iter().any(|pattern| WildMatch::new(pattern).matches(&item.to_string()));
        let owner = definition.and_then(|definition| split_last(definition.text(Attribute::OwnedBy)));
        matches(item)
            || matches(item.whole())
            || owner.is_some_and(|(table, _)| matches(Item::object(ObjectKind::Table, &table)))
    }

    /// Whether it records that the contract with this id and digest may run on its schema.
    pub fn is_successor_of(&self, id: &str, digest: &str) -> bool {
        self.serves.iter().any(|served| served.contract == id && served.digest == digest)
    }

    /// Whether the routine of this name is SECURITY DEFINER, or `None` if the contract has no such thing.
    pub fn is_definer(&self, routine: &str) -> Option<bool> {
        let routine = self.objects.values().find_map(|named| named.get(routine))?;
        Some(routine.definition.has(Attribute::SecurityDefiner))
    }

    /// Each profile's name, with the role that plays it here.
    pub fn bound_roles<'a>(&'a self, bindings: &'a RoleBindings) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.profiles.iter().map(|(name, profile)| (&**name, bindings.get(&**name).unwrap_or(&profile.role).as_str()))
    }
}

/// What must be read to audit all of these contracts.
pub fn scope_of<'a>(contracts: impl IntoIterator<Item = &'a Contract>) -> Scope {
    let mut scope = Scope::default();
    for contract in contracts {
        scope.schemas.extend(contract.schemas.iter().cloned());
        scope.histories.extend(contract.history.iter().map(History::source));
        scope.capabilities.extend(contract.capability.iter().map(|capability| capability.table.clone()));
    }
    scope
}
