//! Reads the only two of the application's tables that readygate touches: history and capability.
//!
//! PostgreSQL logs every query that fails. So a table that could not be read is looked up in the catalogs first, and
//! a SELECT that failed is not sent again until something that bears on it has changed.

use std::collections::HashMap;

use futures_util::future::try_join_all;
use tokio_postgres::{Client, Error, Row, error::SqlState, types::Type};

use crate::{
    model::{
        CapabilityRow, ErrorDetail, HistoryRow, HistorySource, HistoryTool, Layout, Ledgers, MAX_ROWS, ReadError,
        ReadErrorKind, Rows, Scope, TableName, identifier,
    },
    postgres::{
        connect::{read_error, step},
        journal::noted,
        text::text,
        transaction::attempt,
    },
};

/// Reads a scope's tables at each probe.
#[derive(Default)]
pub(super) struct LedgerReader {
    /// How each SELECT last went, by its text.
    last: HashMap<String, LastTry>,
}

enum LastTry {
    Succeeded,
    /// It would fail in the same way while the circumstances stay the same.
    Failed {
        circumstances: String,
        failure: Failure,
    },
}

/// The query for one table, which reads every column as text so that the audit judges whatever is there.
struct Select {
    summary: &'static str,
    table: TableName,
    sql: String,
}

/// What is to be done about each table, in the order of [`selects`].
pub(super) struct LedgerPlan(Vec<(Select, Prospect)>);

enum Prospect {
    /// The SELECT is worth sending. If it was preceded by a look at the catalogs, this is what that found.
    Worthwhile(Option<Circumstances>),
    /// The catalogs show that it would fail.
    Hopeless(Failure),
    /// It failed in these very circumstances.
    Unchanged(Failure),
}

struct Circumstances {
    is_locked: bool,
    all: String,
}

#[derive(Clone)]
enum Failure {
    NoTable,
    Malformed,
    Unread(ReadError),
}

/// The rows of a history table. It must be called inside a transaction.
pub async fn read_history(client: &Client, source: &HistorySource) -> Result<Rows<HistoryRow>, ReadError> {
    Ok(decode(Select::history(source).send(client).await?, history_row))
}

impl LedgerReader {
    /// Finds out which tables are worth reading. It sends no query while all of them could be read the last time.
    pub(super) async fn plan(&self, client: &Client, scope: &Scope) -> Result<LedgerPlan, ReadError> {
        let prospect = async |select: Select| {
            let prospect = select.prospect(client, self.last.get(&select.sql)).await?;
            Ok::<_, ReadError>((select, prospect))
        };
        try_join_all(selects(scope).map(prospect)).await.map(LedgerPlan)
    }

    /// Reads the tables of the scope that the plan was made for.
    pub(super) async fn read(
        &mut self,
        client: &Client,
        scope: &Scope,
        plan: LedgerPlan,
    ) -> Result<Ledgers, ReadError> {
        let outcome = async |(select, prospect): &(Select, Prospect)| match prospect {
            Prospect::Worthwhile(_) => select.send(client).await,
            Prospect::Hopeless(failure) | Prospect::Unchanged(failure) => Ok(Err(failure.clone())),
        };
        let outcomes = try_join_all(plan.0.iter().map(outcome)).await?;
        for ((select, prospect), outcome) in plan.0.into_iter().zip(&outcomes) {
            match (prospect, outcome) {
                (Prospect::Unchanged(_), _) => None,
                (_, Ok(_)) => self.last.insert(select.sql, LastTry::Succeeded),
                (Prospect::Worthwhile(Some(circumstances)), Err(failure)) if failure.follows_from(&circumstances) => {
                    self.last.insert(
                        select.sql,
                        LastTry::Failed { circumstances: circumstances.all, failure: failure.clone() },
                    )
                }
                (_, Err(_)) => self.last.remove(&select.sql),
            };
        }
        let mut outcomes = outcomes.into_iter();
        let capabilities = scope.capabilities.iter().zip(&mut outcomes);
        let capabilities = capabilities.map(|(table, rows)| (table.clone(), decode(rows, capability_row))).collect();
        let histories = scope.histories.iter().zip(outcomes);
        let histories = histories.map(|(source, rows)| (source.clone(), decode(rows, history_row))).collect();
        Ok(Ledgers { capabilities, histories, ..Ledgers::default() })
    }
}

/// The queries, from the last check to the first. If a migration commits between two of them, the earliest check that it
/// fails is then the one that sees it.
fn selects(scope: &Scope) -> impl Iterator<Item = Select> {
    scope.capabilities.iter().map(Select::capability).chain(scope.histories.iter().map(Select::history))
}

impl Select {
    fn history(source: &HistorySource) -> Self {
        let Layout { id, checksum, mark, sequence, .. } = source.tool.layout();
        let id = source.column.as_deref().map_or(id.to_owned(), identifier);
        let [stream, dialect, time] =
            if source.tool == HistoryTool::Qinglong { ["stream_id", "dialect", "applied_at_ms"] } else { ["NULL"; 3] };
        Self::new("SELECT history", &source.table, &[sequence, &id, checksum, mark, stream, dialect, time])
    }

    fn capability(table: &TableName) -> Self {
        Self::new("SELECT capability", table, &["contract_name", "contract_version", "migration_id", "capabilities"])
    }

    fn new(summary: &'static str, table: &TableName, columns: &[&str]) -> Self {
        let columns: Vec<String> = columns.iter().map(|column| format!("coalesce(({column})::text, '')")).collect();
        let sql = format!("SELECT {} FROM {table} LIMIT {}", columns.join(", "), MAX_ROWS + 1);
        Self { summary, table: table.clone(), sql }
    }

    async fn prospect(&self, client: &Client, last: Option<&LastTry>) -> Result<Prospect, ReadError> {
        if let Some(LastTry::Succeeded) = last {
            return Ok(Prospect::Worthwhile(None));
        }
        let look = step(async {
            let arguments = [(&self.table.schema as _, Type::TEXT), (&self.table.table as _, Type::TEXT)];
            let rows = client.query_typed(include_str!("sql/ledger.sql"), &arguments).await?;
            let Some(row) = rows.first() else { return Ok(Prospect::Hopeless(Failure::NoTable)) };
            let is = |column| row.try_get::<_, Option<bool>>(column).map(|flag| flag == Some(true));
            let (may_use_schema, exists, may_select) = (is(0)?, is(1)?, is(2)?);
            let circumstances = Circumstances { is_locked: is(3)?, all: text(row, 4)? };
            let row_security = is(5)?.then_some(ErrorDetail::RowSecurity);
            Ok(match last {
                _ if may_use_schema && !exists => Prospect::Hopeless(Failure::NoTable),
                _ if !(may_use_schema && may_select) || row_security.is_some() => {
                    let error = ReadError { kind: ReadErrorKind::AuditorGrantMissing, detail: row_security };
                    Prospect::Hopeless(Failure::Unread(error))
                }
                Some(LastTry::Failed { circumstances: then, failure }) if *then == circumstances.all => {
                    Prospect::Unchanged(failure.clone())
                }
                _ => Prospect::Worthwhile(Some(circumstances)),
            })
        });
        noted("SELECT access", look).await
    }

    async fn send(&self, client: &Client) -> Result<Result<Vec<Row>, Failure>, ReadError> {
        Ok(attempt(client, self.summary, &self.sql).await?.map_err(|error| Failure::of(&error)))
    }
}

impl Failure {
    fn of(error: &Error) -> Self {
        match error.code() {
            Some(&SqlState::UNDEFINED_TABLE | &SqlState::INVALID_SCHEMA_NAME) => Self::NoTable,
            Some(
                &SqlState::UNDEFINED_COLUMN
                | &SqlState::WRONG_OBJECT_TYPE
                | &SqlState::DATATYPE_MISMATCH
                | &SqlState::UNDEFINED_FUNCTION,
            ) => Self::Malformed,
            _ => Self::Unread(read_error(error)),
        }
    }

    /// Whether it must recur while the circumstances stay the same. One that rests on the rows, or on load, need not.
    fn follows_from(&self, circumstances: &Circumstances) -> bool {
        match self {
            Self::NoTable => false,
            Self::Malformed => true,
            Self::Unread(error) if error.kind == ReadErrorKind::LockHeld => circumstances.is_locked,
            Self::Unread(error) => error.kind == ReadErrorKind::AuditorGrantMissing,
        }
    }
}

fn decode<const N: usize, T: Ord>(outcome: Result<Vec<Row>, Failure>, build: fn([String; N]) -> T) -> Rows<T> {
    let texts = |row: &Row| std::array::from_fn(|column| text(row, column).unwrap_or_default());
    match outcome {
        Ok(rows) if rows.len() > MAX_ROWS => Rows::Malformed,
        Ok(rows) => {
            let mut rows: Vec<T> = rows.iter().map(texts).map(build).collect();
            rows.sort();
            Rows::Read(rows)
        }
        Err(Failure::NoTable) => Rows::NoTable,
        Err(Failure::Malformed) => Rows::Malformed,
        Err(Failure::Unread(error)) => Rows::Unread(error),
    }
}

fn history_row([sequence, migration_id, checksum, mark, stream_id, dialect, applied_at_ms]: [String; 7]) -> HistoryRow {
    let (sequence, mark) = (sequence.parse().unwrap_or(0), mark.parse().unwrap_or_default());
    HistoryRow { sequence, migration_id, checksum, mark, stream_id, dialect, applied_at_ms }
}

fn capability_row([contract_name, contract_version, migration_id, capabilities]: [String; 4]) -> CapabilityRow {
    CapabilityRow { contract_name, contract_version, migration_id, capabilities }
}
