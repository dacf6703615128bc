//! The ways into the schemas from elsewhere: views, rules, parents, cascades and definer functions.

use tokio_postgres::Client;

use super::{
    query::{names, with},
    secured::{Secured, securables},
};
use crate::model::ReadError;

/// The rows whose change must cause another reading.
pub(super) const WATCH: &str = include_str!("watch.sql");

pub(super) async fn read(client: &Client, schemas: &Vec<String>) -> Result<Vec<Secured>, ReadError> {
    securables(client, "SELECT routes", with!("sql/links", "routes/read", "sql/securables"), &[names(schemas)]).await
}
