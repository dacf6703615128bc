//! What the catalog's queries share.

use std::{pin::pin, time::Duration};

use futures_util::{TryStreamExt, future::BoxFuture};
use tokio_postgres::{
    Client, Error, Row,
    error::SqlState,
    types::{ToSql, Type},
};

use crate::{
    model::{ErrorDetail, Oid, ReadError},
    postgres::{
        connect::{unexpected_reply, within},
        journal::noted,
    },
};

/// The deadline for each row. The first may wait behind other queries, and then for a whole large catalog to be gone through.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) type Argument<'a> = (&'a (dyn ToSql + Sync), Type);

pub(super) fn oids(oids: &Vec<Oid>) -> Argument<'_> {
    (oids, Type::OID_ARRAY)
}

pub(super) fn names(names: &Vec<String>) -> Argument<'_> {
    (names, Type::TEXT_ARRAY)
}

/// One statement from several `.sql` files of this folder. All but the last are lists of common table expressions.
macro_rules! with {
    ($($file:literal),+) => {
        concat!("WITH RECURSIVE\n", $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/postgres/catalog/", $file, ".sql"))),+)
    };
}
pub(super) use with;

/// Reads each row as it comes. It is boxed, since dozens are joined and nested.
pub(super) fn rows<'a, T: Send + 'a>(
    client: &'a Client,
    summary: &'static str,
    sql: &'a str,
    arguments: &[Argument<'a>],
    mut read: impl FnMut(&Row) -> Result<T, Error> + Send + 'a,
) -> BoxFuture<'a, Result<Vec<T>, ReadError>> {
    let arguments = arguments.to_vec();
    Box::pin(noted(summary, async move {
        let started = within(PATIENCE, client.query_typed_raw(sql, arguments)).await;
        if started.as_ref().is_err_and(follows_another_error) {
            // Queries are joined, and the first error ends the join. This lets the one that says why come first.
            tokio::task::yield_now().await;
        }
        let mut stream = pin!(started?);
        let mut all = Vec::new();
        while let Some(row) = within(PATIENCE, stream.try_next()).await? {
            all.push(read(&row).map_err(|_| unexpected_reply())?);
        }
        Ok(all)
    }))
}

fn follows_another_error(error: &ReadError) -> bool {
    matches!(&error.detail, Some(ErrorDetail::SqlState(code)) if code == SqlState::IN_FAILED_SQL_TRANSACTION.code())
}

/// One of PostgreSQL's one-byte codes.
pub(super) fn letter(row: &Row, column: usize) -> Result<u8, Error> {
    row.try_get(column).map(i8::cast_unsigned)
}
