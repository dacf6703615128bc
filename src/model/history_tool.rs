//! The migration tools whose history tables can be read: a row of data for each.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use super::name::TableName;

/// A layout of history table.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantArray, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs, reason = "these are the tools' own names")]
pub enum HistoryTool {
    Alembic,
    Dbmate,
    Diesel,
    Django,
    Drizzle,
    Flyway,
    GolangMigrate,
    Goose,
    Knex,
    Liquibase,
    Prisma,
    Qinglong,
    Rails,
    Refinery,
    Sqlx,
    Typeorm,
    /// A home-made table, with one column of ids.
    Custom,
}

/// How a table's rows add up to a history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Record {
    /// A row for each migration that has run.
    Set,
    /// A row for each event. The last about a migration is the one that counts.
    Log,
    /// Only the latest migration of each branch.
    Heads,
}

/// What a tool's table looks like, and SQL for what its rows mean.
#[derive(Debug, Clone, Copy)]
pub struct Layout {
    /// The table's usual name.
    pub table: &'static str,
    /// The columns that it always has, separated by spaces.
    pub columns: &'static str,
    /// Those that some versions add.
    pub other_columns: &'static str,
    /// How its rows add up.
    pub record: Record,
    /// A migration's identity.
    pub id: &'static str,
    /// Its checksum.
    pub checksum: &'static str,
    /// Null if the row is simply applied, else the name of a [`Mark`](super::Mark).
    pub mark: &'static str,
    /// An integer that orders a log, or migrations whose ids do not.
    pub sequence: &'static str,
}

/// The SQL for a fact that a tool's table does not have.
const ABSENT: &str = "NULL";

impl Layout {
    /// Whether the table records checksums, without which an edited migration cannot be seen.
    pub fn has_checksums(&self) -> bool {
        self.checksum != ABSENT
    }
}

const fn set(table: &'static str, columns: &'static str, id: &'static str) -> Layout {
    Layout { table, columns, other_columns: "", record: Record::Set, id, checksum: ABSENT, mark: ABSENT, sequence: "0" }
}

impl HistoryTool {
    /// Its table, and what the rows mean.
    pub const fn layout(self) -> Layout {
        match self {
            Self::Alembic => Layout { record: Record::Heads, ..set("alembic_version", "version_num", "version_num") },
            Self::Dbmate | Self::Rails => set("schema_migrations", "version", "version"),
            Self::Diesel => set("__diesel_schema_migrations", "version run_on", "version"),
            Self::Django => set("django_migrations", "id app name applied", "app || '.' || name"),
            Self::Drizzle => Layout {
                other_columns: "name applied_at version",
                checksum: "hash",
                // Its later versions drop the milliseconds.
                ..set("__drizzle_migrations", "id hash created_at", "created_at / 1000")
            },
            Self::Flyway => Layout {
                record: Record::Log,
                checksum: "checksum",
                mark: "CASE WHEN type = 'SCHEMA' THEN 'ignored' WHEN NOT success THEN 'failed' \
                       WHEN type = 'DELETE' OR type LIKE 'UNDO%' THEN 'cancelled' WHEN type LIKE '%BASELINE' THEN 'baseline' END",
                sequence: "installed_rank",
                ..set(
                    "flyway_schema_history",
                    "installed_rank version description type checksum success",
                    "coalesce(version, 'repeatable ' || description)",
                )
            },
            Self::GolangMigrate => Layout {
                record: Record::Heads,
                mark: "CASE WHEN dirty THEN 'failed' END",
                ..set("schema_migrations", "version dirty", "version")
            },
            Self::Goose => Layout {
                record: Record::Log,
                mark: "CASE WHEN version_id = 0 THEN 'ignored' WHEN NOT is_applied THEN 'cancelled' END",
                sequence: "id",
                ..set("goose_db_version", "id version_id is_applied tstamp", "version_id")
            },
            Self::Knex => set("knex_migrations", "id name batch migration_time", "name"),
            Self::Liquibase => Layout {
                checksum: "md5sum",
                mark: "CASE WHEN exectype IN ('FAILED', 'SKIPPED') THEN 'failed' END",
                sequence: "orderexecuted",
                ..set(
                    "databasechangelog",
                    "id author filename orderexecuted exectype md5sum",
                    "filename || '::' || id || '::' || author",
                )
            },
            Self::Prisma => Layout {
                checksum: "checksum",
                mark: "CASE WHEN rolled_back_at IS NOT NULL THEN 'ignored' WHEN finished_at IS NULL THEN 'failed' END",
                ..set(
                    "_prisma_migrations",
                    "migration_name checksum started_at finished_at rolled_back_at",
                    "migration_name",
                )
            },
            Self::Qinglong => Layout {
                checksum: "checksum",
                ..set("schema_migrations", "migration_id stream_id dialect checksum applied_at_ms", "migration_id")
            },
            Self::Refinery => Layout {
                checksum: "checksum",
                ..set("refinery_schema_history", "version name applied_on checksum", "version")
            },
            Self::Sqlx => Layout {
                checksum: "encode(checksum, 'hex')",
                mark: "CASE WHEN NOT success THEN 'failed' END",
                ..set("_sqlx_migrations", "version installed_on success checksum execution_time", "version")
            },
            Self::Typeorm => Layout { sequence: "\"timestamp\"", ..set("migrations", "id timestamp name", "name") },
            Self::Custom => set("", "", ""),
        }
    }

    /// Whether a table with these columns has this tool's shape. A short list of columns is too
    /// common to go by unless the table has no others.
    pub fn fits<'a>(self, columns: impl Iterator<Item = &'a str> + Clone) -> bool {
        let layout = self.layout();
        let required = layout.columns.split_whitespace();
        let is_its_own =
            |column| required.clone().chain(layout.other_columns.split_whitespace()).any(|own| own == column);
        self != Self::Custom
            && required.clone().all(|needed| columns.clone().any(|column| column == needed))
            && (required.clone().count() >= 5 || columns.clone().all(is_its_own))
    }
}

/// Where a history is, and how to read it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct HistorySource {
    /// Whose layout the table has.
    pub tool: HistoryTool,
    /// Where it is.
    pub table: TableName,
    /// In a custom table, the column of ids.
    pub column: Option<String>,
}
