//! The rows of the only application tables that readygate reads: migration histories and capabilities.

use std::collections::BTreeMap;

use strum::EnumString;

use super::{history_tool::HistorySource, name::TableName, read_error::ReadError};

/// The rows of each ledger table of a scope.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ledgers {
    /// The history tables.
    pub histories: BTreeMap<HistorySource, Rows<HistoryRow>>,
    /// The capability tables.
    pub capabilities: BTreeMap<TableName, Rows<CapabilityRow>>,
    /// What earlier polls add. One look alone has none of it.
    pub memory: LedgerMemory,
}

/// What only a running server can tell of the ledgers.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LedgerMemory {
    /// For each history that is locked now, the rows that were last read from it.
    pub last_rows: BTreeMap<HistorySource, Vec<HistoryRow>>,
    /// For each history that keeps only heads, those that it has had, in the order in which they were first seen.
    pub heads: BTreeMap<HistorySource, Vec<String>>,
    /// Whether a history has changed since the poll before. The catalog may then be a few commits older than its rows.
    pub has_moved: bool,
}

/// The most rows that are read from a history or capability table.
pub const MAX_ROWS: usize = 100_000;

/// The rows of one of the application's tables.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Rows<T> {
    /// All of them, sorted.
    Read(Vec<T>),
    /// There is no such table.
    NoTable,
    /// It lacks a column, or has more than [`MAX_ROWS`].
    Malformed,
    /// It could not be read.
    Unread(ReadError),
}

/// A row of a history table. Nearly all is text, because a damaged table may hold anything.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the first four are described by `Layout`, and the rest are QingLong's columns")]
pub struct HistoryRow {
    pub sequence: i64,
    pub migration_id: String,
    pub checksum: String,
    pub mark: Mark,
    pub stream_id: String,
    pub dialect: String,
    pub applied_at_ms: String,
}

/// What a row of a history table says of its migration.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Mark {
    /// It has run.
    #[default]
    Applied,
    /// It counts as run, and so does every version before it.
    Baseline,
    /// It was undone.
    Cancelled,
    /// It failed, or is still running.
    Failed,
    /// The row says nothing of any migration.
    Ignored,
}

/// A row of `schema_capabilities`, as text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "these are the table's columns")]
pub struct CapabilityRow {
    pub contract_name: String,
    pub contract_version: String,
    pub migration_id: String,
    pub capabilities: String,
}
