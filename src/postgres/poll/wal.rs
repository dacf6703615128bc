//! What a server says of its write-ahead log: its cluster, its timeline and how far it has got.
//!
//! Some clouds revoke these functions, or have them raise an error. PostgreSQL logs every call that fails, so none is
//! made without the privilege, and one that failed is not made again until the function or the server is another.

use std::collections::{BTreeMap, HashMap};

use futures_util::future::try_join_all;
use tokio_postgres::{Client, Error, Row, types::Type};

use crate::{
    model::{ReadError, Server},
    postgres::{
        connect::{read_error, step, unexpected_reply},
        journal::noted,
        transaction::attempt,
    },
};

/// A place in the log, in bytes from its start.
pub type Position = u64;

/// How far a host had got at one poll. These move all the time, so they are kept out of snapshots.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Positions {
    /// What a primary has flushed, or a standby has received and flushed.
    pub flushed: Option<Position>,
    /// What a standby has replayed. On a primary, where its last recovery ended, as at a promotion.
    pub replayed: Option<Position>,
    /// What each standby with a slot has confirmed, by the process that sends to it.
    pub confirmed: BTreeMap<i32, Position>,
    /// What the synchronous standbys have flushed and replayed, in no order. Seen only with `pg_read_all_stats`.
    pub acknowledged: Vec<Position>,
    /// A name for each commit that waits for them. `None` without that privilege.
    pub waiting_commits: Option<Vec<String>>,
    /// The id after the highest transaction that has ended. It is read only where standbys are audited, as is the next.
    pub transactions_ended: Option<i64>,
    /// The timeline that a standby receives. Seen only with `pg_read_all_stats`.
    pub timeline_received: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct WalQuery {
    summary: &'static str,
    functions: &'static [&'static str],
    sql: &'static str,
}

const SYSTEM_IDENTIFIER: WalQuery = WalQuery {
    summary: "SELECT system identifier",
    functions: &["pg_control_system"],
    sql: "SELECT system_identifier::text FROM pg_control_system()",
};
/// The checkpoint's timeline lags a promotion, but the name of the current WAL file does not.
const TIMELINE: WalQuery = WalQuery {
    summary: "SELECT timeline",
    functions: &["pg_walfile_name", "pg_current_wal_lsn"],
    sql: "SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)",
};
const FLUSHED: WalQuery = WalQuery {
    summary: "SELECT flushed position",
    functions: &["pg_current_wal_flush_lsn"],
    sql: "SELECT (pg_current_wal_flush_lsn() - '0/0')::text",
};
const RECEIVED: WalQuery = WalQuery {
    summary: "SELECT received position",
    functions: &["pg_last_wal_receive_lsn"],
    sql: "SELECT (pg_last_wal_receive_lsn() - '0/0')::text",
};
const REPLAYED: WalQuery = WalQuery {
    summary: "SELECT replayed position",
    functions: &["pg_last_wal_replay_lsn"],
    sql: "SELECT (pg_last_wal_replay_lsn() - '0/0')::text",
};

const OF_A_PRIMARY: &[WalQuery] = &[SYSTEM_IDENTIFIER, TIMELINE, FLUSHED, REPLAYED];
const OF_A_STANDBY: &[WalQuery] = &[SYSTEM_IDENTIFIER, RECEIVED, REPLAYED];

/// The answers that are not null.
type Answers = HashMap<WalQuery, String>;

/// A run of a server, and the versions of some functions in it.
type Versions = (i64, Vec<String>);

/// Asks one host at each probe.
#[derive(Default)]
pub(super) struct WalReader {
    /// The queries of the last probe, if every one of them was answered.
    answered: Option<&'static [WalQuery]>,
    failed: HashMap<WalQuery, Versions>,
}

impl WalReader {
    /// Completes the server's epoch, and gives its positions.
    pub(super) async fn read(&mut self, client: &Client, server: &mut Server) -> Result<Positions, ReadError> {
        let queries = if server.in_recovery { OF_A_STANDBY } else { OF_A_PRIMARY };
        let mut answers = None;
        if self.answered == Some(queries) {
            answers = ask_together(client, queries).await?;
        }
        let mut answers = match answers {
            Some(answers) => answers,
            None => self.ask_each(client, queries, server.epoch.started_unix_micros).await?,
        };
        server.epoch.system_identifier = answers.remove(&SYSTEM_IDENTIFIER);
        server.epoch.timeline = answers.get(&TIMELINE).and_then(|digits| u32::from_str_radix(digits, 16).ok());
        let position = |query| answers.get(&query)?.parse().ok();
        let flushed = position(FLUSHED).or(position(RECEIVED));
        Ok(Positions { flushed, replayed: position(REPLAYED), ..Positions::default() })
    }

    /// Whether every query of the last probe was answered.
    pub(super) fn has_every_answer(&self) -> bool {
        self.answered.is_some()
    }

    /// Asks those that are not bound to fail, one by one.
    async fn ask_each(
        &mut self,
        client: &Client,
        queries: &'static [WalQuery],
        server_started: i64,
    ) -> Result<Answers, ReadError> {
        self.answered = None;
        let callable = callable(client, queries).await?;
        let worthwhile = |query: &WalQuery| {
            let versions = query.functions.iter().map(|name| callable.get(*name).cloned());
            let circumstances = (server_started, versions.collect::<Option<_>>()?);
            (self.failed.get(query) != Some(&circumstances)).then_some((*query, circumstances))
        };
        let asked: Vec<(WalQuery, Versions)> = queries.iter().filter_map(worthwhile).collect();
        let replies = try_join_all(asked.iter().map(|(it, _)| attempt(client, it.summary, it.sql))).await?;
        if replies.iter().filter(|reply| reply.is_ok()).count() == queries.len() {
            self.answered = Some(queries);
        }

        let mut all = Answers::new();
        for ((query, circumstances), reply) in asked.into_iter().zip(replies) {
            match reply {
                Ok(rows) => all.extend(answers(&[query], &rows)?),
                Err(error) if is_passing(&error) => return Err(read_error(&error)),
                Err(_) => drop(self.failed.insert(query, circumstances)),
            }
        }
        Ok(all)
    }
}

/// Asks in one statement, which is much cheaper. It gives `None` if any of them fails.
async fn ask_together(client: &Client, queries: &[WalQuery]) -> Result<Option<Answers>, ReadError> {
    let columns: Vec<String> = queries.iter().map(|query| format!("({})", query.sql)).collect();
    let reply = attempt(client, "SELECT WAL", &format!("SELECT {}", columns.join(", "))).await?;
    reply.ok().map(|rows| answers(queries, &rows)).transpose()
}

/// Those of the queries' functions that the login may call, each with the version of its row.
async fn callable(client: &Client, queries: &[WalQuery]) -> Result<HashMap<String, String>, ReadError> {
    let names: Vec<&str> = queries.iter().flat_map(|query| query.functions).copied().collect();
    let read = step(async {
        let rows = client.query_typed(include_str!("sql/callable.sql"), &[(&names, Type::TEXT_ARRAY)]).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    });
    noted("SELECT callable", read).await
}

/// A lock, a cancellation or a shortage says nothing of the function, and must not make the epoch seem to change.
fn is_passing(error: &Error) -> bool {
    error.code().is_none_or(|state| ["55P03", "40", "53", "57"].iter().any(|start| state.code().starts_with(start)))
}

/// The answers in one row, which has a column for each query.
fn answers(queries: &[WalQuery], rows: &[Row]) -> Result<Answers, ReadError> {
    let row = rows.first().ok_or_else(unexpected_reply)?;
    let mut all = Answers::new();
    for (column, query) in queries.iter().enumerate() {
        if let Some(answer) = row.try_get(column).map_err(|_| unexpected_reply())? {
            all.insert(*query, answer);
        }
    }
    Ok(all)
}
