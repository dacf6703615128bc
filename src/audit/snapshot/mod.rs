//! What was read from PostgreSQL: plain data, and all that the audit knows.

mod authority;
mod replication;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use authority::{Authority, Grant, Membership, Oid, PUBLIC, Role, Route, Securable, Setting, SettingRule};
pub use replication::{Following, Loss, WalEvidence, WalSender};

use crate::{
    contract::{Contract, Definition, History, HistorySource, Object, ObjectKind, Overrides, sql::TableName},
    verdict::{Epoch, Finding, FindingKind},
};

/// What must be read to audit some contracts. Contracts that overlap share the reading.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scope {
    /// Unquoted.
    pub schemas: BTreeSet<String>,
    /// Tables of migrations.
    pub histories: BTreeSet<HistorySource>,
    /// Tables of capability rows.
    pub capabilities: BTreeSet<TableName>,
}

impl Scope {
    /// The union of what the contracts need.
    pub fn of<'a>(contracts: impl IntoIterator<Item = &'a Contract>) -> Self {
        let mut scope = Self::default();
        for contract in contracts {
            scope.schemas.extend(contract.schemas.iter().cloned());
            scope.histories.extend(contract.history.iter().map(History::source));
            scope.capabilities.extend(contract.capability.iter().map(|capability| capability.table.clone()));
        }
        scope
    }

    /// Whether a reading of this scope has all that `other` needs.
    pub fn covers(&self, other: &Self) -> bool {
        self.schemas.is_superset(&other.schemas)
            && self.histories.is_superset(&other.histories)
            && self.capabilities.is_superset(&other.capabilities)
    }
}

/// The latest look at every host.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// In the order of the URL.
    pub hosts: Vec<Host>,
    /// The name of the host that last was the primary.
    pub last_primary: Option<String>,
    /// The highest timeline ever seen, by system identifier.
    pub newest_timelines: BTreeMap<Option<String>, u32>,
    /// What the hosts' WAL positions have shown.
    pub wal: WalEvidence,
    /// What an operator has overruled.
    pub overrides: Overrides,
    /// Warnings about the readygate server itself.
    pub notices: Vec<Finding>,
}

impl Snapshot {
    /// The hosts that answered.
    pub fn sightings(&self) -> impl DoubleEndedIterator<Item = (&Host, &Sighting)> {
        self.hosts.iter().filter_map(|host| Some((host, &**host.sighting.as_ref().ok()?)))
    }

    /// The hosts that call themselves primary.
    pub fn primaries(&self) -> impl DoubleEndedIterator<Item = (&Host, &Sighting)> {
        self.sightings().filter(|(_, sighting)| !sighting.server.in_recovery)
    }

    /// The one to audit: the first of those on the highest timeline.
    pub fn primary(&self) -> Option<(&Host, &Sighting)> {
        self.primaries().rev().max_by_key(|(_, sighting)| sighting.server.epoch.timeline)
    }
}

/// One address of the URL.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Host {
    /// Such as `db1:5432`.
    pub name: String,
    /// What answered there.
    pub sighting: Result<Arc<Sighting>, Trouble>,
}

/// Why something could not be read. It holds none of the driver's or the server's words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trouble {
    /// One of the kinds that concern connections and queries.
    pub kind: FindingKind,
    /// Such as a SQLSTATE.
    pub detail: String,
}

impl From<FindingKind> for Trouble {
    fn from(kind: FindingKind) -> Self {
        Self { kind, detail: String::new() }
    }
}

impl Trouble {
    /// Whether this is "could not tell", and not "looked, and found it gone".
    pub fn is_doubt(&self) -> bool {
        use FindingKind::*;
        self.is_own()
            || matches!(self.kind, HostSilent | ConnectionSlotsFull | LockHeld | CatalogChanging | QueryFailed)
    }

    /// Whether a login failed on readygate's side, before it reached the host. That says nothing of the database.
    pub fn is_own(&self) -> bool {
        use FindingKind::*;
        matches!(self.kind, OutOfDescriptors | SecretUnreadable | NameNotResolved)
    }

    /// As a finding about `object`.
    pub fn about(&self, object: impl Into<String>) -> Finding {
        Finding::new(self.kind.clone(), object).found(&self.detail)
    }
}

/// One look at a host that answered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sighting {
    /// What it is.
    pub server: Server,
    /// What it holds. Read only on a primary of a supported major.
    pub contents: Option<Contents>,
    /// Why the latest fresh login failed, while the older session still answers.
    pub login_trouble: Option<Trouble>,
}

/// A PostgreSQL server, as one session sees it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Server {
    /// Such as 18.
    pub major: u32,
    /// The database that the session is in.
    pub database: String,
    /// readygate's own role.
    pub login: String,
    /// Whether it is a standby.
    pub in_recovery: bool,
    /// A standby's has no timeline.
    pub epoch: Epoch,
    /// The server-wide settings that are not at their harmless defaults.
    pub settings: BTreeMap<Setting, String>,
    /// As configured.
    pub synchronous_standby_names: String,
    /// Its replication connections. A primary's are read only if some are to be synchronous.
    pub senders: Vec<WalSender>,
    /// Whether it streams WAL from another server.
    pub is_receiving: bool,
    /// Whether commits have been waiting on a standby. Seen only with `pg_read_all_stats`.
    pub commits_stalled: Option<bool>,
    /// Every write needs one of these.
    pub transaction_ids: Headroom,
    /// A row that two transactions lock at once needs one of these.
    pub multixact_ids: Headroom,
}

/// How many ids of some kind PostgreSQL will still give out, unless the oldest tables are vacuumed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Headroom {
    /// Enough.
    #[default]
    Ample,
    /// Fewer than 500 million, which is past the point where autovacuum's own failsafe should have helped.
    Low,
    /// None.
    Exhausted,
}

impl Headroom {
    /// From the age of the oldest id in use. PostgreSQL stops three million short of wrapping around.
    pub fn at_age(age: i32) -> Self {
        match (i32::MAX - 3_000_000).saturating_sub(age) {
            ..=0 => Self::Exhausted,
            1..500_000_000 => Self::Low,
            _ => Self::Ample,
        }
    }
}

/// What a primary holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Contents {
    /// What was read.
    pub scope: Arc<Scope>,
    /// Each history table of the scope.
    pub histories: BTreeMap<HistorySource, Rows<HistoryRow>>,
    /// Each capability table of the scope.
    pub capabilities: BTreeMap<TableName, Rows<CapabilityRow>>,
    /// The schemas, and who may do what.
    pub catalog: Result<Arc<Catalog>, Trouble>,
}

/// The most rows that are read from a history or capability table.
pub const MAX_ROWS: usize = 100_000;

/// The rows of one of the application's tables.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Rows<T> {
    /// All of them, sorted.
    Read(Vec<T>),
    /// There is no such table.
    NoTable,
    /// It lacks a column, or has more than [`MAX_ROWS`].
    Malformed,
    /// It could not be read.
    Unread(Trouble),
}

/// A row of a history table. Nearly all is text, because a damaged table may hold anything.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the first four are described by `Layout`, and the rest are QingLong's columns")]
pub struct HistoryRow {
    pub sequence: i64,
    pub migration_id: String,
    pub checksum: String,
    pub mark: String,
    pub stream_id: String,
    pub dialect: String,
    pub applied_at_ms: String,
}

/// A row of `schema_capabilities`, as text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "these are the table's columns")]
pub struct CapabilityRow {
    pub contract_name: String,
    pub contract_version: String,
    pub migration_id: String,
    pub capabilities: String,
}

/// The system catalogs, as far as they concern the scope.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Catalog {
    /// The schemas of the scope that exist, by unquoted name.
    pub schemas: BTreeMap<String, Schema>,
    /// Who may do what.
    pub authority: Authority,
}

/// The objects of one schema.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Schema {
    /// In order. One that has not changed is shared with the snapshot before. A policy's roles are
    /// `public`, `owner` or `role NAME` here.
    pub objects: Vec<(ObjectKind, String, Arc<Object>)>,
    /// Those tables that are partitions of one in another schema, with that schema.
    pub partitions: BTreeMap<String, String>,
    /// By partitioned table, the partitions that hold its rows, in whatever schema.
    pub leaves: BTreeMap<String, BTreeMap<String, Leaf>>,
    /// Why some expressions are missing from the objects, if any are.
    pub unread: Option<Trouble>,
}

/// A partition that holds rows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Leaf {
    /// The indexes and constraints that it does not get from its parent, without their names.
    pub own: BTreeSet<Definition>,
    /// Whether some of those could not be read.
    pub unread: bool,
}
