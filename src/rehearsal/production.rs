//! What a rehearsal reads of production, beside the dump. It has no way to write there.

use serde::de::DeserializeOwned;

use super::error::Error;
use crate::{
    model::{ReadErrorKind, TableName},
    postgres::{Address, Primary, QueryOnly},
};

/// What a cluster shares with its standbys, and with every copy of its files.
pub(super) const SYSTEM_IDENTIFIER: &str = "SELECT system_identifier::text FROM pg_catalog.pg_control_system()";

pub(super) struct Production(pub(super) Primary);

impl Production {
    pub(super) async fn open(addresses: &[Address]) -> Result<Self, Error> {
        Primary::among(addresses).await.map(Self).map_err(|error| Error::NoPrimary { flag: "--from", error })
    }

    /// It is `None` on a cloud that closes the function.
    pub(super) async fn system_identifier(&self) -> Option<String> {
        self.select(SYSTEM_IDENTIFIER, &[]).await.ok()?.pop()
    }

    /// The rows of a query that gives one JSON value in each.
    pub(super) async fn select_json<T: DeserializeOwned>(
        &self,
        sql: &'static str,
        arguments: &[&str],
    ) -> Result<Vec<T>, Error> {
        let values: Result<_, _> =
            self.select(sql, arguments).await?.iter().map(|row| serde_json::from_str(row)).collect();
        values.map_err(|_| Error::Production(ReadErrorKind::QueryFailed.into()))
    }

    pub(super) async fn has_table(&self, TableName { schema, table }: &TableName) -> Result<bool, Error> {
        let sql = "SELECT '' FROM pg_tables WHERE schemaname = $1 AND tablename = $2";
        Ok(!self.select(sql, &[schema, table]).await?.is_empty())
    }

    pub(super) async fn select(&self, sql: &'static str, arguments: &[&str]) -> Result<Vec<String>, Error> {
        self.0.select(sql, arguments).await.map_err(Error::Production)
    }
}
