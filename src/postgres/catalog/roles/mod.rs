//! Every role of the cluster, with its memberships and settings.

use tokio_postgres::{Client, Row};

use super::query::rows;
use crate::{
    model::{Authority, ReadError},
    postgres::{connect::unexpected_reply, text::Json},
};

/// The rows whose change must cause another reading.
pub(super) const WATCH: &str = include_str!("watch.sql");

/// The authority that it gives has no securables yet.
pub(super) async fn read(client: &Client) -> Result<Authority, ReadError> {
    let authority = |row: &Row| row.try_get(0).map(|Json(authority)| authority);
    rows(client, "SELECT roles", include_str!("read.sql"), &[], authority).await?.pop().ok_or_else(unexpected_reply)
}
