//! Every object that is not a relation: types, routines, operators, extensions and the rarer kinds.

use tokio_postgres::Client;

use super::{
    query::{names, rows, with},
    row::ObjectRow,
};
use crate::model::ReadError;

/// The rows whose change must cause another reading.
pub(super) const WATCH: &str = include_str!("watch.sql");

pub(super) async fn read(client: &Client, schemas: &Vec<String>) -> Result<Vec<ObjectRow>, ReadError> {
    rows(client, "SELECT objects", with!("sql/members", "objects/read"), &[names(schemas)], ObjectRow::of).await
}
