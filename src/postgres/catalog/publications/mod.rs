//! The writes that publications make PostgreSQL refuse.

use tokio_postgres::{Client, Row};

use super::query::{names, rows, with};
use crate::{
    contract::sql::normalise,
    model::{ReadError, UnpublishableWrite},
    postgres::text::Json,
};

/// The rows whose change must cause another reading.
pub(super) const WATCH: &str = include_str!("watch.sql");

pub(super) async fn read(client: &Client, schemas: &Vec<String>) -> Result<Vec<UnpublishableWrite>, ReadError> {
    let write = |row: &Row| {
        let Json::<UnpublishableWrite>(read) = row.try_get(0)?;
        Ok(UnpublishableWrite { table: normalise(&read.table), ..read })
    };
    let mut all =
        rows(client, "SELECT publications", with!("sql/links", "publications/read"), &[names(schemas)], write).await?;
    all.sort_unstable();
    Ok(all)
}
