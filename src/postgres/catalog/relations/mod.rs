//! Tables, views and sequences, with their triggers, policies and rules.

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
    let sql = with!("sql/links", "relations/read");
    rows(client, "SELECT relations", sql, &[names(schemas), oids(relations)], ObjectRow::of).await
}

/// The oids of all the relations that are read for these schemas.
pub(super) async fn list(client: &Client, schemas: &Vec<String>) -> Result<Vec<Oid>, ReadError> {
    let sql = concat!(with!("sql/links"), "listed AS (SELECT oid FROM sliced) SELECT oid FROM listed");
    rows(client, "SELECT relations", sql, &[names(schemas)], |row| row.try_get(0)).await
}
