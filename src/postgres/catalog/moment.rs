//! Whether anything at all can have changed. It costs next to nothing to ask.

use tokio::time::timeout;
use tokio_postgres::{Client, Row};

use super::query::rows;
use crate::{
    audit::snapshot::{Oid, Trouble},
    postgres::{STEP_DEADLINE, trouble::unexpected_reply},
    verdict::FindingKind,
};

/// While it stays the same, no catalog has changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::postgres) struct Moment {
    transactions: String,
    pub(in crate::postgres) origin: Origin,
}

/// Whose catalog a session reads. Behind a proxy or a pooler, two sessions to one address can differ in this.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::postgres) struct Origin {
    server_started: i64,
    database: Oid,
}

impl Moment {
    pub(in crate::postgres) async fn now(client: &Client) -> Result<Self, Trouble> {
        let moment = |row: &Row| {
            let origin = Origin { server_started: row.try_get(1)?, database: row.try_get(2)? };
            Ok(Self { transactions: row.try_get(0)?, origin })
        };
        // It comes before any longer query, and so tells a frozen server from a slow one.
        let read = timeout(STEP_DEADLINE, rows(client, "SELECT moment", include_str!("sql/moment.sql"), &[], moment));
        read.await.map_err(|_| FindingKind::HostSilent)??.pop().ok_or_else(unexpected_reply)
    }
}
