//! What the catalog's queries share.

use std::pin::pin;

use futures_util::{TryStreamExt, future::BoxFuture};
use tokio_postgres::{
    Client, Error, Row,
    types::{ToSql, Type},
};

use crate::{
    audit::snapshot::{Oid, Trouble},
    postgres::{
        journal::noted,
        trouble::{step, unexpected_reply},
    },
};

pub(super) type Argument<'a> = (&'a (dyn ToSql + Sync), Type);

pub(super) fn oids(oids: &Vec<Oid>) -> Argument<'_> {
    (oids, Type::OID_ARRAY)
}

/// Reads each row as it comes. The deadline is for each row, so that a server that is still sending is not silent.
/// It is boxed, since dozens are joined and nested.
pub(super) fn rows<'a, T: Send + 'a>(
    client: &'a Client,
    summary: &'static str,
    sql: &'a str,
    arguments: &[Argument<'a>],
    mut read: impl FnMut(&Row) -> Result<T, Error> + Send + 'a,
) -> BoxFuture<'a, Result<Vec<T>, Trouble>> {
    let arguments = arguments.to_vec();
    Box::pin(noted(summary, async move {
        let mut stream = pin!(step(client.query_typed_raw(sql, arguments)).await?);
        let mut all = Vec::new();
        while let Some(row) = step(stream.try_next()).await? {
            all.push(read(&row).map_err(|_| unexpected_reply())?);
        }
        Ok(all)
    }))
}

/// One of PostgreSQL's one-byte codes.
pub(super) fn letter(row: &Row, column: usize) -> Result<u8, Error> {
    row.try_get(column).map(i8::cast_unsigned)
}
