//! Reads what a database takes from its server's files and settings. No transaction shows that those have changed, and
//! they cost more to read than a probe does, so they are read on a timer.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;
use tokio_postgres::{Client, Error, Row};

use crate::{
    model::{Installation, ReadError},
    postgres::{
        catalog::Origin,
        connect::{read_error, unexpected_reply},
        text::{AnyText, Json, text},
        transaction::attempt,
    },
};

/// It is well within any lease that a fleet would run with.
const INTERVAL: Duration = Duration::from_secs(1);
/// PostgreSQL logs each query that fails, as the one for files does while any control file is broken.
const RETRY_INTERVAL: Duration = Duration::from_secs(60);

/// Keeps the last reading of one host.
#[derive(Default)]
pub(super) struct InstallationReader(Option<LastReading>);

struct LastReading {
    origin: Origin,
    installation: Arc<Installation>,
    read_at: Instant,
    files_due_at: Instant,
}

impl InstallationReader {
    /// It must be called inside a transaction, on a session to the database `origin`.
    pub(super) async fn read(&mut self, client: &Client, origin: Origin) -> Result<Arc<Installation>, ReadError> {
        let (now, last) = (Instant::now(), self.0.as_ref().filter(|last| last.origin == origin));
        if let Some(last) = last.filter(|last| now < last.read_at + INTERVAL) {
            return Ok(last.installation.clone());
        }
        let rows = attempt(client, "SELECT installation", include_str!("sql/installation.sql")).await?;
        let mut installation = one(rows, settings)?;
        let mut files_due_at = now;
        if let Some(last) = last.filter(|last| now < last.files_due_at) {
            (installation.unread, files_due_at) = (last.installation.unread.clone(), last.files_due_at);
        } else {
            match one(attempt(client, "SELECT files", include_str!("sql/files.sql")).await?, files) {
                Ok(found) => (installation.without_files, installation.stale_collations) = found,
                Err(error) => (installation.unread, files_due_at) = (Some(error), now + RETRY_INTERVAL),
            }
        }
        let installation = Arc::new(installation);
        self.0 = Some(LastReading { origin, installation: installation.clone(), read_at: now, files_due_at });
        Ok(installation)
    }
}

fn one<T>(rows: Result<Vec<Row>, Error>, decode: fn(&Row) -> Result<T, Error>) -> Result<T, ReadError> {
    let rows = rows.map_err(|error| read_error(&error))?;
    rows.first().and_then(|row| decode(row).ok()).ok_or_else(unexpected_reply)
}

fn settings(row: &Row) -> Result<Installation, Error> {
    let (Json(extensions), Json(settings)) = (row.try_get(1)?, row.try_get(2)?);
    Ok(Installation { encoding: text(row, 0)?, extensions, settings, ..Installation::default() })
}

fn files(row: &Row) -> Result<(Vec<String>, Vec<String>), Error> {
    let names =
        |column| row.try_get::<_, Vec<AnyText>>(column).map(|all| all.into_iter().map(|AnyText(name)| name).collect());
    Ok((names(0)?, names(1)?))
}
