//! What one poll of one host found.

use std::sync::Arc;

use tokio::time::Instant;

use super::wal::Positions;
use crate::{
    model::{Contents, Host},
    postgres::{catalog::Work, journal::Query},
};

/// One poll of one host.
#[derive(Debug, Clone)]
pub struct HostReport {
    /// The host's fast state.
    pub host: Host,
    /// Its slow contents, if it is a primary of a supported major.
    pub contents: Option<Arc<Contents>>,
    /// How far its WAL had got.
    pub positions: Positions,
    /// Nothing in the report was read before this.
    pub began: Instant,
    /// When the poll began. That is later, if it took the host's own state from another database's poll.
    pub polled_at: Instant,
    /// Nothing in it was read after this.
    pub ended: Instant,
    /// The logins and queries that the poll made.
    pub queries: Vec<Query>,
    /// What it cost, with any recheck of the catalog that has ended since the poll before.
    pub work: Work,
}

impl HostReport {
    /// A poll that took no time, and found nothing but this.
    pub fn of(host: Host, at: Instant) -> Self {
        let (positions, work) = (Positions::default(), Work::default());
        Self { host, contents: None, positions, began: at, polled_at: at, ended: at, queries: Vec::new(), work }
    }
}
