//! Whether anything at all can have changed. It costs next to nothing to ask.

use std::time::SystemTime;

use tokio::time::timeout;
use tokio_postgres::{Client, Row};

use super::query::rows;
use crate::{
    model::{Oid, ReadError, ReadErrorKind},
    postgres::connect::{STEP_DEADLINE, unexpected_reply},
};

/// A moment in the life of one database.
#[derive(Debug, Clone)]
pub struct Moment {
    /// A text that changes whenever a transaction ends.
    pub transactions: String,
    /// The database that it is of.
    pub origin: Origin,
    /// The time by the server's clock.
    pub time: SystemTime,
}

/// Whose catalog a session reads. Behind a proxy or a pooler, two sessions to one address can differ in this.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Origin {
    /// When the server started, in microseconds since 1970.
    pub server_started: i64,
    /// The database's oid.
    pub database: Oid,
}

impl Moment {
    pub(in crate::postgres) async fn now(client: &Client) -> Result<Self, ReadError> {
        let moment = |row: &Row| {
            let origin = Origin { server_started: row.try_get(1)?, database: row.try_get(2)? };
            Ok(Self { transactions: row.try_get(0)?, origin, time: row.try_get(3)? })
        };
        // It comes before any longer query, and so tells a frozen server from a slow one.
        let read = timeout(STEP_DEADLINE, rows(client, "SELECT moment", include_str!("sql/moment.sql"), &[], moment));
        read.await.map_err(|_| ReadErrorKind::HostSilent)??.pop().ok_or_else(unexpected_reply)
    }
}
