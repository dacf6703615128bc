//! The slow contents of a primary: its catalog and ledgers, which are large, seldom change, and are costly to audit.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    authority::{Authority, Setting},
    history_tool::HistorySource,
    item::Item,
    ledger::Ledgers,
    name::TableName,
    object::{Definition, Object, ObjectKind},
    read_error::ReadError,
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
}

impl Scope {
    /// Whether a reading of this scope has all that `other` needs.
    pub fn covers(&self, other: &Self) -> bool {
        self.schemas.is_superset(&other.schemas)
            && self.histories.is_superset(&other.histories)
            && self.capabilities.is_superset(&other.capabilities)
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
}

impl Catalog {
    /// Everything in these schemas, except the partitions of their own tables, which come and go like data.
    pub fn objects<'a>(&'a self, schemas: &'a BTreeSet<String>) -> impl Iterator<Item = (Item<'a>, &'a Object)> {
        schemas.iter().filter_map(|name| self.schemas.get(name)).flat_map(move |schema| {
            let all = schema.objects.iter().map(|(kind, name, object)| (Item::object(*kind, name), &**object));
            all.filter(move |(item, _)| !schema.partitions.get(item.name).is_some_and(|root| schemas.contains(root)))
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
    pub partitions: BTreeMap<String, String>,
    /// By partitioned table, the partitions that hold its rows, in whatever schema.
    pub leaves: BTreeMap<String, BTreeMap<String, Leaf>>,
    /// The objects that lack some expression, each with the reason.
    pub unread: BTreeMap<(ObjectKind, String), ReadError>,
}

/// A partition that holds rows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Leaf {
    /// The indexes and constraints that it does not get from its parent, without their names.
    pub own: BTreeSet<Definition>,
    /// Whether some of those could not be read.
    pub unread: bool,
}
