//! The objects in other schemas that can capture a name on a `search_path`.

use tokio_postgres::{Client, Row};

use super::query::{names, rows, with};
use crate::{
    contract::sql::normalise,
    model::{Namesake, ReadError},
    postgres::text::Json,
};

/// What is found is watched, and not the rows that it is found in, so that other work in those schemas causes no reading.
pub(super) const WATCH: &str = concat!(
    with!("namesakes/find"),
    "SELECT 'namesakes', 0::int8, sum(hash_record_extended(namesake, 4)) FROM namesake"
);

pub(super) async fn read(client: &Client, schemas: &Vec<String>) -> Result<Vec<Namesake>, ReadError> {
    let sql = concat!(with!("namesakes/find"), "SELECT row_to_json(namesake) FROM namesake");
    let namesake = |row: &Row| {
        let Json::<Namesake>(read) = row.try_get(0)?;
        Ok(Namesake { name: normalise(&read.name), of: normalise(&read.of), ..read })
    };
    let mut all = rows(client, "SELECT namesakes", sql, &[names(schemas)], namesake).await?;
    all.sort_unstable();
    Ok(all)
}
