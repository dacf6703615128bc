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
    Atlas,
    Dbmate,
    Diesel,
    Django,
    Doctrine,
    Drizzle,
    Ecto,
    EfCore,
    Flyway,
    GolangMigrate,
    Goose,
    Knex,
    Kysely,
    Laravel,
    Liquibase,
    MikroOrm,
    NodePgMigrate,
    Prisma,
    Qinglong,
    Rails,
    Refinery,
    Sequelize,
    Sqitch,
    Sqlx,
    Supabase,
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
    /// The schema that the tool keeps it in, if that is not the application's.
    pub schema: Option<&'static str>,
    /// Whether an application's own table could have the same columns, so that it takes a likely name too to be a history.
    pub is_plain: bool,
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
    Layout {
        table,
        schema: None,
        is_plain: false,
        columns,
        other_columns: "",
        record: Record::Set,
        id,
        checksum: ABSENT,
        mark: ABSENT,
        sequence: "0",
    }
}

const fn plain(table: &'static str, columns: &'static str, id: &'static str) -> Layout {
    Layout { is_plain: true, ..set(table, columns, id) }
}

impl HistoryTool {
    /// Its table, and what the rows mean.
    pub const fn layout(self) -> Layout {
        match self {
            Self::Alembic => Layout { record: Record::Heads, ..set("alembic_version", "version_num", "version_num") },
            // Its hash covers every earlier file too, and so depends on the order in which branches were merged.
            Self::Atlas => Layout {
                schema: Some("atlas_schema_revisions"),
                // The bits of `type` are 1 for a baseline, and 4 for a revision that was marked as applied.
                mark: "CASE WHEN starts_with(version, '.') THEN 'ignored' WHEN type & 1 = 1 THEN 'baseline' \
                       WHEN type & 4 = 0 AND applied < total THEN 'failed' END",
                ..set("atlas_schema_revisions", "version type applied total hash operator_version", "version")
            },
            Self::Dbmate | Self::Rails => plain("schema_migrations", "version", "version"),
            Self::Diesel => set("__diesel_schema_migrations", "version run_on", "version"),
            Self::Django => set("django_migrations", "id app name applied", "app || '.' || name"),
            Self::Doctrine => plain("doctrine_migration_versions", "version executed_at execution_time", "version"),
            Self::Drizzle => Layout {
                schema: Some("drizzle"),
                other_columns: "name applied_at version",
                checksum: "hash",
                // Its later versions drop the milliseconds.
                ..set("__drizzle_migrations", "id hash created_at", "created_at / 1000")
            },
            Self::Ecto => plain("schema_migrations", "version inserted_at", "version"),
            Self::EfCore => set("__EFMigrationsHistory", "MigrationId ProductVersion", "\"MigrationId\""),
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
                ..plain("schema_migrations", "version dirty", "version")
            },
            Self::Goose => Layout {
                record: Record::Log,
                mark: "CASE WHEN version_id = 0 THEN 'ignored' WHEN NOT is_applied THEN 'cancelled' END",
                sequence: "id",
                ..set("goose_db_version", "id version_id is_applied tstamp", "version_id")
            },
            Self::Knex => set("knex_migrations", "id name batch migration_time", "name"),
            Self::Kysely => plain("kysely_migration", "name timestamp", "name"),
            Self::Laravel => plain("migrations", "id migration batch", "migration"),
            Self::Liquibase => Layout {
                checksum: "md5sum",
                mark: "CASE WHEN filename = 'liquibase-internal' THEN 'ignored' WHEN exectype IN ('FAILED', 'SKIPPED') THEN 'failed' END",
                sequence: "orderexecuted",
                ..set(
                    "databasechangelog",
                    "id author filename orderexecuted exectype md5sum",
                    "filename || '::' || id || '::' || author",
                )
            },
            Self::MikroOrm => plain("mikro_orm_migrations", "id name executed_at", "name"),
            Self::NodePgMigrate => plain("pgmigrations", "id name run_on", "name"),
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
            Self::Sequelize => {
                Layout { other_columns: "createdAt updatedAt", ..plain("SequelizeMeta", "name", "name") }
            }
            Self::Sqitch => Layout {
                schema: Some("sqitch"),
                checksum: "script_hash",
                sequence: "(extract(epoch FROM committed_at) * 1e6)::int8",
                // A change that is reworked keeps its name.
                ..set(
                    "changes",
                    "change_id script_hash change project committed_at",
                    "project || ':' || change || '@' || left(change_id, 8)",
                )
            },
            Self::Sqlx => Layout {
                checksum: "encode(checksum, 'hex')",
                mark: "CASE WHEN NOT success THEN 'failed' END",
                ..set("_sqlx_migrations", "version installed_on success checksum execution_time", "version")
            },
            Self::Supabase => Layout {
                schema: Some("supabase_migrations"),
                other_columns: "name created_by idempotency_key rollback",
                ..plain("schema_migrations", "version statements", "version")
            },
            Self::Typeorm => Layout { sequence: "\"timestamp\"", ..plain("migrations", "id timestamp name", "name") },
            Self::Custom => set("", "", ""),
        }
    }

    /// The one form of an id that the tool takes in several spellings, or `None` if it takes only one.
    pub fn canonical(self, id: &str) -> Option<String> {
        match self {
            Self::Flyway if id.starts_with(|first: char| first.is_ascii_digit()) => {
                let mut parts: Vec<&str> = id.split(['.', '_']).map(|part| part.trim_start_matches('0')).collect();
                while parts.len() > 1 && parts.pop_if(|last| last.is_empty()).is_some() {}
                Some(Vec::from_iter(parts.into_iter().map(|part| if part.is_empty() { "0" } else { part })).join("."))
            }
            Self::Liquibase => {
                let (file, rest) = id.split_once("::")?;
                let steps = file.trim_start_matches("classpath:").split(['/', '\\']);
                let file = Vec::from_iter(steps.filter(|step| !["", "."].contains(step))).join("/");
                Some(format!("{file}::{rest}"))
            }
            _ => None,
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
