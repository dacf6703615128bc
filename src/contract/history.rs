//! What a contract says of migrations and capability.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::sql::table_name;
use crate::model::{HistorySource, HistoryTool, TableName};

/// The migrations that must have run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct History {
    /// Whose layout the table has.
    pub tool: HistoryTool,
    /// Where it is.
    #[serde(deserialize_with = "table")]
    pub table: TableName,
    /// In a custom table, the column of ids.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// In QingLong's ledger, the stream that every row must name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stream: Option<String>,
    /// In QingLong's ledger, the dialect that every row must name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialect: Option<String>,
    /// Flyway's or Atlas's baseline. The versions before it are not known, so their rows are not judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    /// Alembic's revisions before the heads, if the capture was given them. Any other is then a later one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<BTreeSet<String>>,
    /// In the order in which they run.
    pub migrations: Vec<Migration>,
}

/// One migration.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Migration {
    /// As the history table has it.
    pub id: String,
    /// Any one of these is accepted. Some tools have none.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub checksums: BTreeSet<String>,
    /// A row that only older databases have, such as that of a migration since squashed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
}

impl History {
    /// Where it is, and how to read it.
    pub fn source(&self) -> HistorySource {
        HistorySource { tool: self.tool, table: self.table.clone(), column: self.column.clone() }
    }

    /// The migrations that every database must have.
    pub fn required(&self) -> impl DoubleEndedIterator<Item = &Migration> + Clone {
        self.migrations.iter().filter(|migration| !migration.optional)
    }

    /// What is wrong with it, in words.
    pub fn fault(&self) -> Option<String> {
        let is_ledger = self.tool == HistoryTool::Qinglong;
        if self.column.is_some() != (self.tool == HistoryTool::Custom) {
            return Some("`column` goes with the tool `custom`, and with no other".to_owned());
        }
        if [&self.stream, &self.dialect].iter().any(|given| given.is_some() != is_ledger) {
            return Some("`stream` and `dialect` go with the tool `qinglong`, and with no other".to_owned());
        }
        if self.earlier.is_some() && self.tool != HistoryTool::Alembic {
            return Some("earlier revisions go with the tool `alembic`, and with no other".to_owned());
        }
        let is_sha256 = |digits: &String| {
            digits.len() == 64 && digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
        };
        let mut seen = BTreeSet::new();
        self.migrations.iter().find_map(|Migration { id, checksums, .. }| {
            if !seen.insert(id) {
                Some(format!("the migration {id:?} is listed twice"))
            } else if is_ledger && (checksums.is_empty() || !checksums.iter().all(is_sha256)) {
                Some(format!("the migration {id:?} needs checksums of 64 lower-case hexadecimal digits"))
            } else {
                None
            }
        })
    }
}

/// The row that declares what the schema can do. Its name is the contract's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Capability {
    /// Where the row is.
    #[serde(deserialize_with = "table")]
    pub table: TableName,
    /// Its `contract_version`.
    pub version: i64,
    /// The migration that wrote it.
    pub migration: String,
    /// Its JSON. The file has it as a string, because TOML has no null.
    #[serde(deserialize_with = "json_in_a_string")]
    pub capabilities: serde_json::Value,
}

impl Capability {
    /// Whether `other` declares all that this does, and in the same way.
    pub fn is_kept_by(&self, other: &serde_json::Value) -> bool {
        match &self.capabilities {
            serde_json::Value::Object(own) => own.iter().all(|(key, value)| other.get(key) == Some(value)),
            own => own == other,
        }
    }
}

fn table<'de, D: Deserializer<'de>>(deserializer: D) -> Result<TableName, D::Error> {
    table_name(&String::deserialize(deserializer)?).map_err(D::Error::custom)
}

fn json_in_a_string<'de, D: Deserializer<'de>>(deserializer: D) -> Result<serde_json::Value, D::Error> {
    serde_json::from_str(&String::deserialize(deserializer)?).map_err(|_| D::Error::custom("this string is not JSON"))
}
