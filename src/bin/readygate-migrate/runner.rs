//! Applies migrations: one transaction each, under QingLong's advisory lock.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use readygate::{
    audit::audit_history,
    contract::{History, Majors},
    model::{Rows, Server, identifier, verdict::Finding},
    postgres::{Address, NoPrimary, Session, read_error, read_history},
};
use tokio_postgres::{Error, Row, error::SqlState, types::Type};

use crate::stream::{LEDGER, SCRIPTS, Script};

/// It is READ COMMITTED, so that the history is read as it stands once the lock is held.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path = pg_catalog, pg_temp; \
    SET LOCAL statement_timeout = '15s'; SET LOCAL idle_in_transaction_session_timeout = '15s'; SET LOCAL lock_timeout = '2s'";

/// The short wait above lets two jobs that start together take turns. DDL may wait longer.
const LOCK: &str = "SELECT pg_advisory_xact_lock(20812, 768); SET LOCAL lock_timeout = '5s'";

/// This ends a wait on a frozen server, or a commit that waits on a missing standby. No server-side timeout ends those.
const DEADLINE: Duration = Duration::from_secs(60);

pub struct Runner {
    session: Session,
    history: History,
}

/// A sound history.
#[derive(Default)]
struct Ledger {
    applied: usize,
    /// Whether QingLong's migrator wrote all of it.
    is_qinglongs: bool,
}

impl Runner {
    /// Connects to the one primary among the addresses.
    pub async fn connect(addresses: &[Address], history: History, majors: Majors) -> anyhow::Result<Self> {
        let (session, Server { major, .. }, _) =
            Session::on_the_primary(addresses).await.map_err(|error| match error {
                NoPrimary::None(_) => anyhow!(error.by_host().join("\n")),
                other => other.into(),
            })?;
        let majors = majors.supported();
        if !majors.contains(&major) {
            bail!("control-core needs PostgreSQL {} to {}, not {major}", majors.start(), majors.end());
        }
        Ok(Self { session, history })
    }

    /// How many migrations have been applied. It changes nothing.
    pub async fn applied(&self) -> anyhow::Result<usize> {
        self.run(&format!("{BEGIN}; SET TRANSACTION READ ONLY")).await?;
        let ledger = self.audit().await?;
        self.run("ROLLBACK").await?;
        Ok(ledger.map_or(0, |ledger| ledger.applied))
    }

    /// Applies the next migration, unless `target` of them have been. After an error the runner
    /// must be dropped, which rolls back.
    pub async fn apply_next(&self, target: usize) -> anyhow::Result<Option<&'static Script>> {
        self.run(BEGIN).await?;
        match within_deadline(self.session.batch_execute(LOCK)).await? {
            Err(error) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => {
                bail!("another migrator holds the lock; try again when it has finished")
            }
            locked => locked.map_err(explained)?,
        }
        let Ledger { applied, is_qinglongs } = match self.audit().await? {
            Some(ledger) => ledger,
            None => self.make_ledger().await.map(|()| Ledger::default())?,
        };
        if applied > target {
            bail!("the database is already at {}, and migrations are never undone", SCRIPTS[applied - 1].id);
        }
        let Some(script) = SCRIPTS[..target].get(applied) else { return self.run("ROLLBACK").await.map(|()| None) };
        if is_qinglongs {
            bail!(
                "QingLong's migrator wrote this history, and would refuse the database once it had a checksum of ours. \
                 Apply {} with QingLong's migrator",
                script.id
            );
        }
        let failed = || format!("{} failed, and none of it was applied", script.id);
        self.run(script.sql).await.with_context(failed)?;
        self.record(script).await.with_context(failed)?;
        self.run("COMMIT").await.with_context(|| {
            format!("the commit of {} was not confirmed; `status` tells whether it happened", script.id)
        })?;
        Ok(Some(script))
    }

    /// What the history holds, by the auditor that readiness uses; `None` if there is no history table.
    async fn audit(&self) -> anyhow::Result<Option<Ledger>> {
        let table = &self.history.table;
        let rows = match read_history(&self.session, &self.history.source()).await.unwrap_or_else(Rows::Unread) {
            Rows::Read(rows) => rows,
            Rows::NoTable => return Ok(None),
            Rows::Malformed => bail!("{table} is not a migration history"),
            Rows::Unread(error) => bail!("cannot read {table}: {error}"),
        };
        let line = |finding: &Finding| format!("\n  {} {:?}. {}", finding.kind, finding.object, finding.remedy);
        let progress = audit_history(&self.history, &rows).map_err(|findings| {
            anyhow!("migration_history_invalid{}", findings.iter().map(line).collect::<String>())
        })?;
        let has_ours = rows.iter().any(|row| SCRIPTS.iter().any(|script| script.checksum() == row.checksum));
        Ok(Some(Ledger {
            applied: SCRIPTS.len() - progress.pending.len(),
            is_qinglongs: !rows.is_empty() && !has_ours,
        }))
    }

    async fn make_ledger(&self) -> anyhow::Result<()> {
        // This avoids IF NOT EXISTS, which needs CREATE on the database even when a DBA has made the schema.
        let schema = identifier(&self.history.table.schema);
        if one(&self.session, &format!("SELECT to_regnamespace('{schema}') IS NULL")).await?.try_get(0)? {
            self.run(&format!("CREATE SCHEMA {schema}")).await?;
        }
        self.run(LEDGER).await
    }

    async fn record(&self, script: &Script) -> anyhow::Result<()> {
        let History { table, stream, dialect, .. } = &self.history;
        let insert = format!(
            "INSERT INTO {table} (migration_id, stream_id, dialect, checksum, applied_at_ms) \
             VALUES ($1, $2, $3, $4, floor(extract(epoch FROM clock_timestamp()) * 1000))"
        );
        let values = [Some(script.id.to_owned()), stream.clone(), dialect.clone(), Some(script.checksum())];
        within_deadline(self.session.query_typed(&insert, &values.each_ref().map(|value| (value as _, Type::TEXT))))
            .await?
            .map_err(explained)?;
        Ok(())
    }

    async fn run(&self, sql: &str) -> anyhow::Result<()> {
        within_deadline(self.session.batch_execute(sql)).await?.map_err(explained)
    }
}

async fn one(session: &Session, sql: &str) -> anyhow::Result<Row> {
    within_deadline(session.query_typed_one(sql, &[])).await?.map_err(explained)
}

async fn within_deadline<T>(work: impl Future<Output = T>) -> anyhow::Result<T> {
    tokio::time::timeout(DEADLINE, work).await.map_err(|_| anyhow!("PostgreSQL did not answer within {DEADLINE:?}"))
}

/// The server's one-line message, without the detail, which can quote rows.
fn explained(error: Error) -> anyhow::Error {
    match error.as_db_error() {
        Some(refusal) => anyhow!("{} (SQLSTATE {})", refusal.message(), refusal.code().code()),
        None => anyhow!(read_error(&error)),
    }
}
