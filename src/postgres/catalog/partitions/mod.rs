//! Partitions, with their bounds, and the indexes, constraints and triggers that each has of its own.

use tokio_postgres::Client;

use super::{
    query::{names, oids, rows, with},
    row::ObjectRow,
};
use crate::model::{Oid, ReadError};

/// The rows whose change must cause another reading.
pub(super) const WATCH: &str = include_str!("watch.sql");

pub(super) async fn read(
    client: &Client,
    schemas: &Vec<String>,
    relations: &Vec<Oid>,
) -> Result<Vec<ObjectRow>, ReadError> {
    let sql = with!("sql/links", "partitions/read");
    rows(client, "SELECT partitions", sql, &[names(schemas), oids(relations)], ObjectRow::of).await
}
