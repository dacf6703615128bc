//! The slow contents of a primary: its catalog and ledgers, which are large, seldom change, and are costly to audit.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::Deserialize;

use super::{
    authority::{Authority, Setting},
    history_tool::HistorySource,
    item::Item,
    ledger::Ledgers,
    name::TableName,
    object::{Definition, Object, ObjectKind, PartKind},
    read_error::ReadError,
    surroundings::{Installation, Namesake, UnpublishableWrite},
};

/// What must be read to audit some contracts. Contracts that overlap share the reading.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scope {
    /// The schemas, by unquoted name.
    pub schemas: BTreeSet<String>,
    /// Tables of migrations.
    pub histories: BTreeSet<HistorySource>,
    /// Tables of capability rows.
    pub capabilities: BTreeSet<TableName>,
    /// Whether the server's [`Installation`] is needed.
    pub installation: bool,
    /// Whether all this is read from the standbys, in place of the primary.
    pub on_standbys: bool,
}

impl Scope {
    /// Whether a reading of this scope has all that `other` needs.
    pub fn covers(&self, other: &Self) -> bool {
        self.schemas.is_superset(&other.schemas)
            && self.histories.is_superset(&other.histories)
            && self.capabilities.is_superset(&other.capabilities)
            && self.installation >= other.installation
    }
}

/// What a primary holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Contents {
    /// What was asked for.
    pub scope: Arc<Scope>,
    /// The major version of the server that was read, which decides what privileges exist.
    pub major: u32,
    /// The role that readygate read it as.
    pub login: String,
    /// The server-wide settings that are not at their harmless defaults.
    pub settings: BTreeMap<Setting, String>,
    /// What it takes from the server's files, if the scope asks for that.
    pub installation: Option<Arc<Installation>>,
    /// The history and capability tables.
    pub ledgers: Ledgers,
    /// The schemas, and who may do what.
    pub catalog: Result<Arc<Catalog>, ReadError>,
}

/// The system catalogs, as far as they concern the scope.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Catalog {
    /// The schemas of the scope that exist, by unquoted name.
    pub schemas: BTreeMap<String, Schema>,
    /// Who may do what.
    pub authority: Authority,
    /// The objects that can capture a name which led into the scope.
    pub namesakes: Arc<[Namesake]>,
    /// The writes that publications make PostgreSQL refuse.
    pub unpublishable: Arc<[UnpublishableWrite]>,
}

impl Catalog {
    /// The object of this kind and qualified name, which is in this schema.
    pub fn object(&self, schema: &str, kind: ObjectKind, name: &str) -> Option<&Object> {
        let objects = &self.schemas.get(schema)?.objects;
        let at = objects.binary_search_by(|(its_kind, its_name, _)| (*its_kind, its_name.as_str()).cmp(&(kind, name)));
        Some(&objects[at.ok()?].2)
    }

    /// Everything in these schemas, except the partitions of their own tables, which come and go like data.
    pub fn objects<'a>(&'a self, schemas: &'a BTreeSet<String>) -> impl Iterator<Item = (Item<'a>, &'a Object)> {
        schemas.iter().filter_map(|name| self.schemas.get(name)).flat_map(move |schema| {
            let all = schema.objects.iter().map(|(kind, name, object)| (Item::object(*kind, name), &**object));
            all.filter(move |(item, _)| !schema.root_schemas.get(item.name).is_some_and(|root| schemas.contains(root)))
        })
    }
}

/// The objects of one schema.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Schema {
    /// The objects, by kind and then name. One that has not changed is shared with the catalog before. Policies name
    /// roles here, and never profiles.
    pub objects: Vec<(ObjectKind, String, Arc<Object>)>,
    /// The tables that are partitions of a table in another schema, each with that schema.
    pub root_schemas: BTreeMap<String, String>,
    /// By partitioned table, its partitions at every level, in whatever schema.
    pub partitions: BTreeMap<String, BTreeMap<String, Partition>>,
    /// The objects that lack some expression, each with the reason.
    pub unread: BTreeMap<(ObjectKind, String), ReadError>,
}

/// One partition of a table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct Partition {
    /// The qualified name of the table or partition that it is directly under.
    pub parent: String,
    /// Which rows it takes.
    pub bound: Bound,
    /// Whether it is a plain table, and so neither partitioned itself nor foreign.
    pub is_leaf: bool,
    /// The indexes and constraints that a leaf does not get from its parent, without their names.
    #[serde(skip)]
    pub own: BTreeSet<Definition>,
    /// The triggers and rules that it does not get from its parent. Their texts name neither them nor it.
    #[serde(skip)]
    pub triggers: BTreeMap<(PartKind, String), Definition>,
    /// Whether the text of any of those could not be read.
    #[serde(skip)]
    pub unread: bool,
}

/// As much of a partition's bounds as is not data.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    /// A range or a list.
    #[default]
    Values,
    /// Whatever no other partition takes.
    Default,
    /// One part in this many of all rows.
    Hash(u32),
}
