//! Reads the only two of the application's tables that readygate touches: history and capability.

use tokio_postgres::{Client, Error, Row, error::SqlState};

use super::{transaction::attempt, trouble_with};
use crate::{
    audit::snapshot::{CapabilityRow, HistoryRow, MAX_ROWS, Rows, Trouble},
    contract::{
        HistorySource, HistoryTool, Layout,
        sql::{TableName, identifier},
    },
};

/// The rows of a history table. It must be called inside a transaction.
pub async fn read_history(client: &Client, source: &HistorySource) -> Result<Rows<HistoryRow>, Trouble> {
    let Layout { id, checksum, mark, sequence, .. } = source.tool.layout();
    let id = source.column.as_deref().map_or(id.to_owned(), identifier);
    let [stream, dialect, time] =
        if source.tool == HistoryTool::Qinglong { ["stream_id", "dialect", "applied_at_ms"] } else { ["NULL"; 3] };
    let row = |[sequence, migration_id, checksum, mark, stream_id, dialect, applied_at_ms]: [String; 7]| HistoryRow {
        sequence: sequence.parse().unwrap_or(0),
        migration_id,
        checksum,
        mark,
        stream_id,
        dialect,
        applied_at_ms,
    };
    read(client, "SELECT history", &source.table, [sequence, &id, checksum, mark, stream, dialect, time], row).await
}

pub(super) async fn read_capabilities(client: &Client, table: &TableName) -> Result<Rows<CapabilityRow>, Trouble> {
    let columns = ["contract_name", "contract_version", "migration_id", "capabilities"];
    read(
        client,
        "SELECT capability",
        table,
        columns,
        |[contract_name, contract_version, migration_id, capabilities]| CapabilityRow {
            contract_name,
            contract_version,
            migration_id,
            capabilities,
        },
    )
    .await
}

/// Reads every column as text, with null as empty, so that the audit judges whatever is there.
async fn read<const N: usize, T: Ord>(
    client: &Client,
    summary: &'static str,
    table: &TableName,
    columns: [&str; N],
    build: impl Fn([String; N]) -> T,
) -> Result<Rows<T>, Trouble> {
    let columns = columns.map(|column| format!("coalesce(({column})::text, '')")).join(", ");
    let sql = format!("SELECT {columns} FROM {table} LIMIT {}", MAX_ROWS + 1);
    let texts = |row: &Row| std::array::from_fn(|column| row.try_get(column).unwrap_or_default());
    Ok(match attempt(client, summary, &sql).await? {
        Ok(rows) if rows.len() > MAX_ROWS => Rows::Malformed,
        Ok(rows) => {
            let mut rows: Vec<T> = rows.iter().map(texts).map(build).collect();
            rows.sort();
            Rows::Read(rows)
        }
        Err(error) => unreadable(&error),
    })
}

fn unreadable<T>(error: &Error) -> Rows<T> {
    match error.code() {
        Some(&SqlState::UNDEFINED_TABLE | &SqlState::INVALID_SCHEMA_NAME) => Rows::NoTable,
        Some(
            &SqlState::UNDEFINED_COLUMN
            | &SqlState::WRONG_OBJECT_TYPE
            | &SqlState::DATATYPE_MISMATCH
            | &SqlState::UNDEFINED_FUNCTION,
        ) => Rows::Malformed,
        _ => Rows::Unread(trouble_with(error)),
    }
}
