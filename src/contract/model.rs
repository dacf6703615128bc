//! The content of a contract file.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use strum::{Display, EnumString, VariantArray};
use wildmatch::WildMatch;

use super::{
    dependencies::{OwnerRights, Owners, Partitions},
    history::{Capability, History},
    label::Label,
    profile::{Exception, Profile},
    sql::{Rule, schema_of, split_last},
    tolerances::{Alternatives, Served},
};
use crate::model::{
    Action, Attribute, Definition, HistoryTool, Item, Object, ObjectKind, Objects, Scope, SecurableKind, TableName,
    verdict::ContractSummary,
};

/// The format version that this release writes. It also reads every earlier one.
pub const FORMAT: u32 = 2;

/// The majors whose catalogs readygate knows. A contract can narrow this range, but not widen it.
pub const SUPPORTED_MAJORS: RangeInclusive<u32> = 16..=18;

/// The newest major that a capture of format 1 wrote.
pub const NEWEST_IN_FORMAT_1: u32 = 18;

/// Which role plays each profile in this environment, where not the recorded one.
pub type RoleBindings = BTreeMap<Label, String>;

/// What a build expects of its database.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    /// From 1 to [`FORMAT`].
    pub format: u32,
    /// The application's name.
    pub name: Label,
    /// The build's version.
    pub version: Label,
    /// The majors that it runs on.
    pub postgresql: Majors,
    /// The schemas that it owns outright, unquoted.
    pub schemas: BTreeSet<String>,
    /// The checks that close on any difference, and not only on a breaking one. In format 1 they all do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact: Option<BTreeSet<Exactness>>,
    /// The database's encoding.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    /// Patterns, with `*` for any text, of things that are not judged, such as `table app.tmp_*`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub ignore: BTreeSet<String>,
    /// The older builds that may run on this schema.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub serves: BTreeSet<Served>,
    /// The `NAME@VERSION` of each older build that cannot bear this release's migrations.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub closes: BTreeSet<String>,
    /// The migrations that must have run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
    /// The capability row that must be there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capability: Option<Capability>,
    /// Everything in those schemas.
    #[serde(default)]
    pub objects: Objects,
    /// The objects in other schemas that those use, directly or not.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub dependencies: Objects,
    /// The version of each extension that is in the schemas or that they use, by unquoted name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub extensions: BTreeMap<String, String>,
    /// The rights of whatever runs as its owner.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub owners: Owners,
    /// By partitioned table, what must stay true of its partitions together.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub partitions: BTreeMap<String, Partitions>,
    /// By partitioned table, the indexes, constraints and triggers that each partition must have of its own.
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
    /// The newest major. With none, it is the newest that readygate knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<u32>,
}

impl Majors {
    /// Those of them that readygate knows.
    pub fn supported(self) -> RangeInclusive<u32> {
        self.min.max(*SUPPORTED_MAJORS.start())..=self.max.unwrap_or(u32::MAX).min(*SUPPORTED_MAJORS.end())
    }
}

/// A check that can be exact.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantArray, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Exactness {
    /// The history, and the capability row with it.
    History,
    /// The objects.
    Schema,
    /// Each role's authority.
    Role,
}

impl Contract {
    /// `NAME@VERSION`, by which replicas ask for it.
    pub fn id(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }

    /// Whether it records what the build depends on beyond its schemas, as every format but the first does.
    pub fn has_dependencies(&self) -> bool {
        self.format > 1
    }

    /// Whether this check closes on any difference.
    pub fn is_exact(&self, check: Exactness) -> bool {
        self.exact.as_ref().is_none_or(|exact| exact.contains(&check))
    }

    /// Its objects, and then those in other schemas that they use.
    pub fn all_objects(&self) -> impl Iterator<Item = (Item<'_>, &Object)> {
        Item::all(&self.objects).chain(Item::all(&self.dependencies))
    }

    /// One of [`Contract::all_objects`].
    pub fn object(&self, kind: ObjectKind, name: &str) -> Option<&Object> {
        [&self.objects, &self.dependencies]
            .into_iter()
            .find_map(|objects| objects.get(&kind)?.get(name))
            .map(Arc::as_ref)
    }

    /// The definition of one of [`Contract::all_objects`], or of one of their parts.
    pub fn definition(&self, item: Item) -> Option<&Definition> {
        item.find_in(&self.objects).or_else(|| item.find_in(&self.dependencies))
    }

    /// The object of whatever kind that has this qualified name, among [`Contract::all_objects`].
    pub fn named(&self, name: &str) -> Option<&Object> {
        self.objects.values().chain(self.dependencies.values()).find_map(|named| named.get(name)).map(Arc::as_ref)
    }

    /// Whether the profile may do this to the table, by itself or through a view.
    pub fn lets(&self, profile: &Profile, action: Action, table: &str) -> bool {
        let leads_there = |rights: &OwnerRights| {
            let held = rights.privileges.get(&SecurableKind::Table).and_then(|tables| tables.get(table));
            held.is_some_and(|held| held.iter().any(|privilege| privilege.action == action))
        };
        let mut views = self.owners.get(&ObjectKind::View).into_iter().flatten();
        profile.may(action, table) || views.any(|(view, rights)| leads_there(rights) && profile.may(action, view))
    }

    /// The triggers and rules that a partition of this table may have of its own.
    pub fn partition_triggers(&self, table: &str) -> BTreeSet<&Definition> {
        let of_some = self.partitions.get(table).into_iter().flat_map(|it| it.triggers.values()).flatten();
        let of_each = self.each_partition.get(table).into_iter().flatten().filter(|it| Rule::of(it).is_none());
        of_some.chain(of_each).collect()
    }

    /// The tables whose rows it judges: the history and the capability.
    pub fn ledgers(&self) -> impl Iterator<Item = &TableName> {
        let history = self.history.iter().map(|history| &history.table);
        history.chain(self.capability.iter().map(|capability| &capability.table))
    }

    /// Whether the application must not be an owner: some profile does not allow that, or it is QingLong, which never does.
    pub fn forbids_ownership(&self) -> bool {
        self.profiles.values().any(|profile| !profile.exceptions.contains(&Exception::Ownership))
            || self.history.as_ref().is_some_and(|history| history.tool == HistoryTool::Qinglong)
    }

    /// Whether this qualified name is in one of the schemas that it owns.
    pub fn owns_schema_of(&self, name: &str) -> bool {
        schema_of(name).is_some_and(|schema| self.schemas.contains(&schema))
    }

    /// Its own schemas, and those that hold what it depends on.
    pub fn schemas_to_read(&self) -> BTreeSet<String> {
        let of_owners = self.owners.values().flat_map(BTreeMap::values).map(|rights| &rights.privileges);
        let of_roles = self.profiles.values().flat_map(Profile::with_switches).map(|profile| &profile.needs);
        // Who may call a routine is read wherever the routine is.
        let granted = of_owners.chain(of_roles).flatten().filter(|(kind, _)| **kind != SecurableKind::Routine);
        let names =
            granted.flat_map(|(_, named)| named.keys()).chain(self.dependencies.values().flat_map(BTreeMap::keys));
        names.filter_map(|name| schema_of(name)).chain(self.schemas.iter().cloned()).collect()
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
            migration_ids_omitted: 0,
        }
    }

    /// Whether a pattern covers the item, its object, or the table that owns it as a sequence.
    pub fn ignores(&self, item: Item, definition: Option<&Definition>) -> bool {
        if self.ignore.is_empty() {
            return false;
        }
        let matches = |item: Item| self.ignores_label(&item.to_string());
        let owner = definition.and_then(|definition| split_last(definition.text(Attribute::OwnedBy)));
        matches(item)
            || matches(item.whole())
            || owner.is_some_and(|(table, _)| matches(Item::object(ObjectKind::Table, &table)))
    }

    /// Whether a pattern matches what a finding calls something, such as `routine audit.record()`.
    pub fn ignores_label(&self, label: &str) -> bool {
        self.ignore.iter().any(|pattern| WildMatch::new(pattern).matches(label))
    }

    /// Whether a pattern covers the table with this qualified name.
    pub fn ignores_table(&self, name: &str) -> bool {
        self.ignores(Item::object(ObjectKind::Table, name), None)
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
        scope.schemas.extend(contract.schemas_to_read());
        scope.installation |= contract.has_dependencies();
        scope.histories.extend(contract.history.iter().map(History::source));
        scope.capabilities.extend(contract.capability.iter().map(|capability| capability.table.clone()));
    }
    scope
}
