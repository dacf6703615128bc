//! What a rehearsal reads of production, beside the dump. It has no way to write there.

use serde::Deserialize;

use super::error::Error;
use crate::{
    model::{ReadErrorKind, TableName},
    postgres::{Address, Primary, QueryOnly},
};

/// What a cluster shares with its standbys, and with every copy of its files.
pub(super) const SYSTEM_IDENTIFIER: &str = "SELECT system_identifier::text FROM pg_catalog.pg_control_system()";

pub(super) struct Production(pub(super) Primary);

/// A role, as SQL for another server. It has no password.
#[derive(Deserialize)]
pub(super) struct RoleCopy {
    pub(super) name: String,
    /// The options of ALTER ROLE.
    pub(super) attributes: String,
    /// A GRANT for each group that it is in.
    pub(super) memberships: Vec<String>,
}

impl Production {
    pub(super) async fn open(addresses: &[Address]) -> Result<Self, Error> {
        Primary::among(addresses).await.map(Self).map_err(|error| Error::NoPrimary { flag: "--from", error })
    }

    /// It is `None` on a cloud that closes the function.
    pub(super) async fn system_identifier(&self) -> Option<String> {
        self.select(SYSTEM_IDENTIFIER, &[]).await.ok()?.pop()
    }

    /// The roles that the database names, the login, the `audited` ones, and the groups of all those.
    pub(super) async fn roles(&self, audited: &[&str]) -> Result<Vec<RoleCopy>, Error> {
        let rows = self.select(include_str!("sql/roles.sql"), &[&json_list(audited)]).await?;
        let roles: Result<_, _> = rows.iter().map(|row| serde_json::from_str(row)).collect();
        roles.map_err(|_| Error::Production(ReadErrorKind::QueryFailed.into()))
    }

    /// The statements that give the database `copy` this one's owner and privileges.
    pub(super) async fn database_rights(&self, copy: &str) -> Result<Vec<String>, Error> {
        self.select(include_str!("sql/database_rights.sql"), &[copy]).await
    }

    /// The statements that give it this one's settings, and those of these roles.
    pub(super) async fn settings(&self, copy: &str, roles: &[&str]) -> Result<Vec<String>, Error> {
        self.select(include_str!("sql/settings.sql"), &[copy, &json_list(roles)]).await
    }

    /// The qualified names of the materialized views that can be read.
    pub(super) async fn populated_views(&self) -> Result<Vec<String>, Error> {
        self.select("SELECT format('%I.%I', schemaname, matviewname) FROM pg_matviews WHERE ispopulated", &[]).await
    }

    /// The schemas that the login may not use. They are somebody else's, and `pg_dump` would fail on them.
    pub(super) async fn closed_schemas(&self) -> Result<Vec<String>, Error> {
        self.select("SELECT nspname::text FROM pg_namespace WHERE NOT has_schema_privilege(oid, 'USAGE')", &[]).await
    }

    pub(super) async fn has_table(&self, TableName { schema, table }: &TableName) -> Result<bool, Error> {
        let sql = "SELECT '' FROM pg_tables WHERE schemaname = $1 AND tablename = $2";
        Ok(!self.select(sql, &[schema, table]).await?.is_empty())
    }

    async fn select(&self, sql: &'static str, arguments: &[&str]) -> Result<Vec<String>, Error> {
        self.0.select(sql, arguments).await.map_err(Error::Production)
    }
}

fn json_list(names: &[&str]) -> String {
    serde_json::json!(names).to_string()
}
