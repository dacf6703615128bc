//! The short READ ONLY transactions in which all reading is done. Nothing outlasts one, so a
//! pooler can hand the connection to the application next.

use std::future::Future;

use futures_util::FutureExt;
use tokio::time::Instant;
use tokio_postgres::{Client, Error, Row};

use super::{
    connect::{read_error, step},
    journal::note,
};
use crate::model::{ReadError, ReadErrorKind};

/// The timeouts see to it that readygate is never what a migration waits for. Row security is
/// off so that it is an error, and not a way to hide history rows. `statement_timeout` does not interrupt a backend
/// that is blocked writing to a stalled link, with its locks held, but `tcp_user_timeout` does. A server on a system
/// that lacks it would log each attempt to set it. A SQL_ASCII database can hold any bytes, and would refuse to send
/// those that are not UTF-8.
const EVERY_TRANSACTION: &str = "SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL lock_timeout = '100ms'; \
    SET LOCAL statement_timeout = '2s'; SET LOCAL idle_in_transaction_session_timeout = '5s'; \
    SET LOCAL row_security = off; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0; \
    SELECT set_config('tcp_user_timeout', '5s', true) WHERE version() ILIKE '%linux%'; \
    SELECT set_config('client_encoding', 'SQL_ASCII', true) WHERE getdatabaseencoding() = 'SQL_ASCII'";

/// Each statement sees all that was committed before it. An older snapshot would read a table
/// that has since been rewritten as empty.
pub(super) const PROBE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY";

/// One snapshot, and every setting that changes how a definition is printed. Sequential scans are off because, with
/// one table of many partitions, the statistics would have every lookup in `pg_inherits` scan all of it. Merge joins
/// only take time to weigh.
pub(super) const CATALOG: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_seqscan = off; \
    SET LOCAL enable_mergejoin = off; \
    SET LOCAL quote_all_identifiers = on; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, MDY'; \
    SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; \
    SET LOCAL standard_conforming_strings = on; SET LOCAL lc_monetary = 'C'";

/// Runs `body` in a transaction that `begin` starts. The driver pipelines requests in the order
/// in which they are first polled, so starting costs no round trip.
pub(super) async fn read_only<T>(
    client: &Client,
    begin: &str,
    body: impl Future<Output = Result<T, ReadError>>,
) -> Result<T, ReadError> {
    let begin = format!("{begin}; {EVERY_TRANSACTION}");
    let (begun, result) = tokio::join!(biased; step(client.batch_execute(&begin)), body);
    let result = begun.and(result);
    if result.as_ref().is_err_and(|error| error.kind == ReadErrorKind::HostSilent) {
        // Waiting for the end would only double the deadline. It is sent all the same, so that a session which was
        // merely stalled is fit for use again.
        let _ = client.batch_execute("COMMIT").now_or_never();
        return result;
    }
    // Nothing was written, so this differs from a rollback only in the statistics that operators alert on.
    let ended = step(client.batch_execute("COMMIT")).await;
    result.and_then(|value| ended.map(|()| value))
}

/// Bounds a transaction that locks a user's table, from PostgreSQL 17. This covers a Unix socket too, where
/// `tcp_user_timeout` does nothing.
pub(super) async fn limit_time(client: &Client) -> Result<(), ReadError> {
    let sql = "SELECT set_config('transaction_timeout', '15s', true) WHERE current_setting('server_version_num')::int >= 170000";
    step(client.batch_execute(sql)).await
}

/// A query that may fail without ending the transaction. Its locks are freed at once either way.
pub(super) async fn attempt(
    client: &Client,
    summary: &'static str,
    sql: &str,
) -> Result<Result<Vec<Row>, Error>, ReadError> {
    let began = Instant::now();
    let result = step(async {
        let (saved, rows, restored) = tokio::join!(
            biased;
            client.batch_execute("SAVEPOINT attempt"),
            client.query_typed(sql, &[]),
            client.batch_execute("ROLLBACK TO attempt"),
        );
        saved.and(restored).map(|()| rows)
    })
    .await;
    note(
        summary,
        began,
        result.as_ref().map_or_else(|error| Some(error.clone()), |rows| rows.as_ref().err().map(read_error)),
    );
    result
}
