//! The probe: what the server is, its ledgers, and whether anything else may have changed.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use futures_util::future::join_all;
use tokio_postgres::{Client, Error, Row, types::Json};

use super::{
    catalog::Moment,
    journal::noted,
    ledger::{read_capabilities, read_history},
    transaction::{PROBE, attempt, read_only},
    trouble::{step, trouble_with, unexpected_reply},
};
use crate::{
    audit::snapshot::{CapabilityRow, HistoryRow, Rows, Scope, Server, Trouble},
    contract::{HistorySource, SUPPORTED_MAJORS, sql::TableName},
    verdict::Epoch,
};

const SYSTEM_IDENTIFIER: &str = "SELECT system_identifier::text FROM pg_control_system()";
/// The checkpoint's timeline lags a promotion, but the name of the current WAL file does not.
const TIMELINE: &str = "SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)";
const CLOCK: &str = "SELECT clock_timestamp()";

/// What one probe saw.
pub(super) struct Probe {
    pub(super) server: Server,
    /// Only on a primary of a supported major.
    pub(super) ledgers: Option<Ledgers>,
}

pub(super) struct Ledgers {
    pub(super) moment: Moment,
    pub(super) capabilities: BTreeMap<TableName, Rows<CapabilityRow>>,
    pub(super) histories: BTreeMap<HistorySource, Rows<HistoryRow>>,
    /// How long PostgreSQL worked on them, by its own clock, so that a distant server does not seem a slow one.
    pub(super) cost: Duration,
}

/// The optional functions that this session was refused, so that each refusal is logged only once.
#[derive(Default)]
pub(super) struct Refused {
    system_identifier: bool,
    timeline: bool,
}

pub(super) async fn probe(client: &Client, scope: &Scope, refused: &mut Refused) -> Result<Probe, Trouble> {
    read_only(client, PROBE, async {
        let (server, system_identifier) =
            tokio::join!(biased; noted("SELECT server", describe(client)), optional(client, "SELECT system identifier", SYSTEM_IDENTIFIER, &mut refused.system_identifier));
        let mut server = server?;
        server.epoch.system_identifier = system_identifier?;
        if server.in_recovery {
            return Ok(Probe { server, ledgers: None });
        }
        let timeline = optional(client, "SELECT timeline", TIMELINE, &mut refused.timeline).await?;
        server.epoch.timeline = timeline.and_then(|digits| u32::from_str_radix(&digits, 16).ok());
        if !server.synchronous_standby_names.is_empty() {
            (server.standbys, server.commits_stalled) = noted("SELECT replication", step(async {
                let row = client.query_typed_one(include_str!("sql/replication.sql"), &[]).await?;
                Ok((row.try_get(0)?, row.try_get(1)?))
            }))
            .await?;
        }
        let ledgers = if SUPPORTED_MAJORS.contains(server.major) { Some(ledgers(client, scope).await?) } else { None };
        Ok(Probe { server, ledgers })
    })
    .await
}

pub(super) async fn describe(client: &Client) -> Result<Server, Trouble> {
    step(async {
        let row = client.query_typed_one(include_str!("sql/server.sql"), &[]).await?;
        Ok(Server {
            major: row.try_get::<_, &str>(0)?.parse::<u32>().unwrap_or(0) / 10_000,
            database: row.try_get(1)?,
            login: row.try_get(2)?,
            in_recovery: row.try_get(3)?,
            epoch: Epoch { started_unix_micros: row.try_get(4)?, ..Epoch::default() },
            synchronous_standby_names: row.try_get(5)?,
            settings: row.try_get::<_, Option<Json<_>>>(6)?.map(|settings| settings.0).unwrap_or_default(),
            ..Server::default()
        })
    })
    .await
}

/// Some clouds revoke these functions, or have them raise an error.
async fn optional(
    client: &Client,
    summary: &'static str,
    sql: &str,
    refused: &mut bool,
) -> Result<Option<String>, Trouble> {
    if *refused {
        return Ok(None);
    }
    match attempt(client, summary, sql).await? {
        Ok(rows) => only_value(&rows).map(Some),
        Err(error) if is_passing(&error) => Err(trouble_with(&error)),
        Err(_) => {
            *refused = true;
            Ok(None)
        }
    }
}

/// A lock or a cancellation says nothing of the function, and must not make the epoch seem to change.
fn is_passing(error: &Error) -> bool {
    error.code().is_none_or(|state| matches!(state.code(), "55P03" | "40P01" | "57014"))
}

/// Read from the last gate to the first. If a migration commits in between, the earliest gate that it fails is the one that sees it.
async fn ledgers(client: &Client, scope: &Scope) -> Result<Ledgers, Trouble> {
    let clock = || step(async { client.query_typed_one(CLOCK, &[]).await?.try_get::<_, SystemTime>(0) });
    let (before, moment, capabilities, histories, after) = tokio::join!(
        biased;
        clock(),
        Moment::now(client),
        join_all(scope.capabilities.iter().map(|table| async { Ok((table.clone(), read_capabilities(client, table).await?)) })),
        join_all(scope.histories.iter().map(|table| async { Ok((table.clone(), read_history(client, table).await?)) })),
        clock(),
    );
    Ok(Ledgers {
        moment: moment?,
        capabilities: capabilities.into_iter().collect::<Result<_, Trouble>>()?,
        histories: histories.into_iter().collect::<Result<_, Trouble>>()?,
        cost: after?.duration_since(before?).unwrap_or_default(),
    })
}

fn only_value(rows: &[Row]) -> Result<String, Trouble> {
    rows.first().and_then(|row| row.try_get(0).ok()).ok_or_else(unexpected_reply)
}
