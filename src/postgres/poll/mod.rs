//! Polls one host. `observer.rs` is the state machine, and `host.rs` gives it a real PostgreSQL server to talk to.

mod access;
mod host;
mod host_state;
mod installation;
mod ledger;
mod observer;
mod probe;
mod report;
mod revoked;
mod share;
mod wal;

pub use access::HostAccess;
pub use host::PostgresHost;
pub use ledger::read_history;
pub use observer::{LOGIN_INTERVAL, Observer};
pub use probe::{Database, Probe};
pub use report::HostReport;
pub use share::SharedStates;
pub use wal::{Position, Positions};

pub(super) use self::probe::describe;
