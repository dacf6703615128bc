//! Owners and access lists.

use tokio_postgres::Client;

use super::{
    query::{names, oids, with},
    secured::{Secured, securables},
};
use crate::model::{Oid, ReadError};

/// The rows whose change must cause another reading.
pub(super) const WATCH: &str = include_str!("watch.sql");

/// The grants on these relations, and on their columns.
pub(super) async fn of_relations(
    client: &Client,
    schemas: &Vec<String>,
    relations: &Vec<Oid>,
) -> Result<Vec<Secured>, ReadError> {
    let sql = with!("sql/links", "grants/relations", "sql/securables");
    securables(client, "SELECT grants", sql, &[names(schemas), oids(relations)]).await
}

/// The grants on the schemas' other objects, on every schema, and on the server as a whole.
pub(super) async fn of_the_rest(client: &Client, schemas: &Vec<String>) -> Result<Vec<Secured>, ReadError> {
    let sql = with!("sql/members", "grants/others", "sql/securables");
    securables(client, "SELECT other grants", sql, &[names(schemas)]).await
}
