//! The typed values that flow from observing, through auditing and deciding, to publishing. It does no I/O.

mod authority;
mod consequence;
mod contents;
mod history_tool;
mod host;
#[cfg(feature = "server")]
mod interned;
mod item;
mod ledger;
pub(crate) mod lock;
mod name;
mod object;
mod privilege;
mod problem;
mod read_error;
mod replication;
mod snapshot;
mod surroundings;
pub mod verdict;

pub use authority::{
    Authority, Grant, LoginObstacle, Membership, Oid, PUBLIC, Role, Roles, Route, Securable, Setting, SettingRule,
};
pub use consequence::Consequence;
pub use contents::{Bound, Catalog, Contents, Partition, Schema, Scope};
pub use history_tool::{HistorySource, HistoryTool, Layout, Record};
pub use host::{Headroom, Host, Server, distinct_primaries};
#[cfg(feature = "server")]
pub(crate) use interned::interned;
pub use item::{Item, OwnedItem};
pub use ledger::{CapabilityRow, HistoryRow, LedgerMemory, Ledgers, MAX_ROWS, Mark, Rows};
pub use name::{HostName, TableName, identifier, literal};
pub use object::{Attribute, Definition, Object, ObjectKind, Objects, PartKind, PolicyRole, Value};
pub use privilege::{Action, PROVIDERS_ROLES, Power, Privilege, Property, RoleAttribute, SecurableKind, Target};
pub use problem::{Problem, Reference};
pub use read_error::{BuiltIns, ErrorDetail, ReadError, ReadErrorKind};
pub use replication::{Following, Lag, Loss, Reader, WalEvidence, WalSender};
pub use snapshot::{Cluster, Snapshot};
pub use surroundings::{Installation, Namesake, ObjectName, Purpose, UnpublishableWrite, Usage};
