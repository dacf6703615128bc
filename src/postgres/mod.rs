//! Looks at PostgreSQL. It only reads: short READ ONLY transactions, SET LOCAL, unnamed statements.

mod address;
mod catalog;
mod catalog_rows;
mod journal;
mod ledger;
mod observer;
mod primary;
mod probe;
mod query_only;
mod session;
mod transaction;
mod trouble;

use std::time::Duration;

pub use address::{Address, UrlError, addresses};
pub use journal::Query;
pub use ledger::read_history;
pub use observer::{Observer, Report};
pub use primary::{NoPrimary, Primary};
pub use query_only::QueryOnly;
pub use session::Session;
pub use trouble::trouble_with;

/// How long any one step may take. A frozen server never answers, keepalives or not.
pub const STEP_DEADLINE: Duration = Duration::from_secs(2);
