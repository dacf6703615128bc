//! The scratch database: the only one that a rehearsal writes to.

use serde::de::DeserializeOwned;
use tokio_postgres::{
    Row,
    types::{ToSql, Type},
};

use super::{
    error::Error,
    production::{Production, SYSTEM_IDENTIFIER},
};
use crate::{
    model::{identifier, literal},
    postgres::{Address, Session, read_error},
};

pub(super) struct Scratch {
    pub(super) address: Address,
    pub(super) major: u32,
    session: Session,
}

/// Which transactions had ended at some moment, as a snapshot's text.
pub(super) struct Mark(String);

impl Scratch {
    /// Refuses a database that is not empty, or is on production's server. It has then written nothing.
    pub(super) async fn open(addresses: &[Address], production: &Production) -> Result<Self, Error> {
        let (session, server, address) =
            Session::on_the_primary(addresses).await.map_err(|error| Error::NoPrimary { flag: "--into", error })?;
        let scratch = Self { address: address.clone(), major: server.major, session };
        let cluster: Option<String> = scratch.query_one(SYSTEM_IDENTIFIER, &[]).await.ok().map(|row| row.get(0));
        // Where the identifier is hidden, the microsecond at which a server started still tells it from any other.
        if server.epoch.started_unix_micros == production.0.server().epoch.started_unix_micros
            || (cluster.is_some() && cluster == production.system_identifier().await)
        {
            return Err(Error::SameServer);
        }
        match scratch.query(include_str!("sql/first_object.sql"), &[]).await?.first() {
            Some(row) => Err(Error::NotEmpty(row.get(0))),
            None => Ok(scratch),
        }
    }

    /// Gives the role a random password.
    pub(super) async fn set_password(&self, role: &str) -> Result<String, Error> {
        let password: String = self.query_one("SELECT pg_catalog.gen_random_uuid()::text", &[]).await?.get(0);
        self.execute(&format!("ALTER ROLE {} PASSWORD {}", identifier(role), literal(&password))).await?;
        Ok(password)
    }

    pub(super) async fn is_superuser(&self) -> Result<bool, Error> {
        Ok(self.query_one("SELECT pg_catalog.current_setting('is_superuser')::bool", &[]).await?.get(0))
    }

    pub(super) async fn mark(&self) -> Result<Mark, Error> {
        Ok(Mark(self.query_one("SELECT pg_catalog.pg_current_snapshot()::text", &[]).await?.get(0)))
    }

    /// At most how many transactions have committed a write since the mark, and the mark for now.
    pub(super) async fn commits_since(&self, mark: &Mark) -> Result<(u64, Mark), Error> {
        let row = self.query_one(include_str!("sql/commits.sql"), &[(&mark.0, Type::TEXT)]).await?;
        Ok((row.get::<_, i64>(1).unsigned_abs(), Mark(row.get(0))))
    }

    /// Whether each of these backends waits for a lock or for its client, and so cannot commit by itself.
    pub(super) async fn are_all_waiting(&self, backends: Vec<i32>) -> Result<bool, Error> {
        let sql = "SELECT count(*) = 0 FROM pg_catalog.pg_stat_activity WHERE pid = ANY ($1) \
                   AND wait_event IS DISTINCT FROM 'ClientRead' AND pg_catalog.pg_blocking_pids(pid) = '{}'";
        Ok(self.query_one(sql, &[(&backends, Type::INT4_ARRAY)]).await?.get(0))
    }

    /// Ends these backends, which would otherwise go on with a statement after their client has been killed.
    pub(super) async fn terminate(&self, backends: Vec<i32>) -> Result<(), Error> {
        let sql = "SELECT pg_catalog.pg_terminate_backend(pid, 2000) FROM unnest($1) AS pid";
        self.query(sql, &[(&backends, Type::INT4_ARRAY)]).await.map(drop)
    }

    pub(super) async fn execute(&self, sql: &str) -> Result<(), Error> {
        self.session.batch_execute(sql).await.map_err(refused)
    }

    /// The rows of a query that takes text, and gives one column of text.
    pub(super) async fn select(&self, sql: &str, arguments: &[&str]) -> Result<Vec<String>, Error> {
        let arguments: Vec<_> = arguments.iter().map(|argument| (argument as _, Type::TEXT)).collect();
        Ok(self.query(sql, &arguments).await?.iter().map(|row| row.get(0)).collect())
    }

    /// The same, for one that gives JSON.
    pub(super) async fn select_json<T: DeserializeOwned>(
        &self,
        sql: &str,
        arguments: &[&str],
    ) -> Result<Vec<T>, Error> {
        let values: Result<_, _> =
            self.select(sql, arguments).await?.iter().map(|row| serde_json::from_str(row)).collect();
        values.map_err(|error| Error::Scratch(error.to_string()))
    }

    async fn query(&self, sql: &str, arguments: &[(&(dyn ToSql + Sync), Type)]) -> Result<Vec<Row>, Error> {
        self.session.query_typed(sql, arguments).await.map_err(refused)
    }

    async fn query_one(&self, sql: &str, arguments: &[(&(dyn ToSql + Sync), Type)]) -> Result<Row, Error> {
        self.session.query_typed_one(sql, arguments).await.map_err(refused)
    }
}

/// The server's own words may be shown: they are about a scratch database, and go only to whoever rehearses.
fn refused(error: tokio_postgres::Error) -> Error {
    Error::Scratch(error.as_db_error().map_or_else(|| read_error(&error).to_string(), |it| it.message().to_owned()))
}
