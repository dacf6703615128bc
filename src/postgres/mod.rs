//! Looks at PostgreSQL. It only reads: short READ ONLY transactions, SET LOCAL, unnamed statements.

mod address;
mod catalog;
mod files;
mod journal;
mod ledger;
mod login;
mod observer;
mod options;
mod passfile;
mod password;
mod pool;
mod primary;
mod probe;
mod query_only;
mod session;
mod tls;
mod transaction;
mod trouble;
mod url;
mod wal;

use std::time::Duration;

pub use address::Address;
pub use journal::Query;
pub use ledger::read_history;
pub use observer::{Observer, Report};
pub use primary::{NoPrimary, Primary};
pub use query_only::QueryOnly;
pub use session::Session;
pub use trouble::trouble_with;
pub use url::{UrlError, addresses};
pub use wal::{Position, Positions};

/// How long a step may take, other than a catalog query. A frozen server never answers, keepalives or not.
pub const STEP_DEADLINE: Duration = Duration::from_secs(2);
