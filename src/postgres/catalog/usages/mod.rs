//! Which object uses which. Only a capture reads this, so nothing is watched for it.

use serde::Deserialize;
use tokio_postgres::{Client, Row};

use super::query::rows;
use crate::{
    contract::sql::normalise,
    model::{ObjectName, PartKind, Purpose, ReadError, Usage},
    postgres::{connect::step, text::Json},
};

/// Each object is a kind and a name. Some kinds are not ones that a contract has.
#[derive(Deserialize)]
struct UsageRow {
    user: [String; 2],
    used: [String; 2],
    extension: Option<String>,
    purpose: Purpose,
    part_kind: Option<PartKind>,
    part: Option<String>,
}

pub(in crate::postgres) async fn read_usages(client: &Client) -> Result<Vec<Usage>, ReadError> {
    // Unlike the other queries, this goes through whole catalogs.
    step(client.batch_execute("SET LOCAL statement_timeout = '60s'; SET LOCAL enable_seqscan = on")).await?;
    let object = |[kind, name]: [String; 2]| -> Option<ObjectName> { Some((kind.parse().ok()?, normalise(&name))) };
    let usage = |row: &Row| {
        let Json(UsageRow { user, used, extension, purpose, part_kind, part }) = row.try_get(0)?;
        Ok(object(user).map(|user| Usage { user, part: part_kind.zip(part), purpose, used: object(used), extension }))
    };
    Ok(rows(client, "SELECT usages", include_str!("read.sql"), &[], usage).await?.into_iter().flatten().collect())
}
