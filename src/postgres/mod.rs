//! Observes PostgreSQL. It only reads, in short READ ONLY transactions, with SET LOCAL and unnamed statements.
//!
//! `connect` logs in, `catalog` reads the system catalogs, and `poll` puts the two to work on one host.

mod catalog;
mod connect;
mod journal;
mod poll;
mod primary;
mod query_only;
#[cfg(test)]
mod sql_files;
mod text;
mod transaction;

pub use catalog::{Moment, Origin, Seen, Thrift, Work};
pub use connect::{
    Address, NO_PASSFILE, STEP_DEADLINE, Session, Stream, UrlError, addresses, libpq_variable_names, open_stream,
    read_error,
};
pub use journal::Query;
pub use poll::{
    Database, HostAccess, HostReport, LOGIN_INTERVAL, Observer, Position, Positions, PostgresHost, Probe, SharedStates,
    read_history,
};
pub use primary::{NoPrimary, NotPrimary};
pub use query_only::{Primary, QueryOnly};
