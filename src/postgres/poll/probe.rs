//! The probe: what the server is, its ledgers, and whether anything else may have changed.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use serde::Deserialize;
use tokio::time::Instant;
use tokio_postgres::Client;

use super::{
    installation::InstallationReader,
    ledger::LedgerReader,
    wal::{Position, Positions, WalReader},
};
use crate::{
    contract::SUPPORTED_MAJORS,
    model::{Headroom, Installation, Ledgers, ReadError, Scope, Server, Setting, WalSender, verdict::Epoch},
    postgres::{
        catalog::Moment,
        connect::step,
        journal::noted,
        text::{Json, text},
        transaction::{PROBE, limit_time, read_only},
    },
};

const CLOCK: &str = "SELECT clock_timestamp()";

/// What one probe saw.
pub struct Probe {
    /// What the server is.
    pub server: Server,
    /// The server-wide settings that are not at their harmless defaults.
    pub settings: BTreeMap<Setting, String>,
    /// How far its WAL has got.
    pub positions: Positions,
    /// Its database, which is looked at only on a supported major, and on the kind of host that the scope asks for.
    pub database: Option<Database>,
}

/// What a probe saw of a database.
pub struct Database {
    /// The moment, which tells whether the catalog can have changed.
    pub moment: Moment,
    /// The rows of the scope's history and capability tables.
    pub ledgers: Ledgers,
    /// What it takes from the server's files and settings, if the scope asks for that.
    pub installation: Option<Arc<Installation>>,
    /// How long PostgreSQL worked on them, by its own clock, so that a distant server does not seem a slow one.
    pub cost: Duration,
}

/// Probes one host. It outlasts each session, because it remembers which queries are bound to fail.
#[derive(Default)]
pub(super) struct Prober {
    wal: WalReader,
    ledgers: LedgerReader,
    installation: InstallationReader,
}

impl Prober {
    pub(super) async fn probe(&mut self, client: &Client, scope: &Scope) -> Result<Probe, ReadError> {
        read_only(client, PROBE, async {
            let ((mut server, settings), ()) =
                tokio::try_join!(biased; noted("SELECT server", describe(client)), limit_time(client))?;
            let mut positions = self.wal.read(client, &mut server).await?;
            let is_supported = SUPPORTED_MAJORS.contains(&server.major);
            if is_supported && (server.in_recovery || !server.synchronous_standby_names.is_empty()) {
                noted("SELECT replication", replication(client, &mut server, &mut positions)).await?;
            }
            let mut database = None;
            if is_supported && scope.on_standbys {
                noted("SELECT progress", progress(client, &mut positions)).await?;
            }
            if is_supported && server.in_recovery == scope.on_standbys {
                database = Some(self.database(client, scope).await?);
            }
            Ok(Probe { server, settings, positions, database })
        })
        .await
    }

    async fn database(&mut self, client: &Client, scope: &Scope) -> Result<Database, ReadError> {
        let began = Instant::now();
        let plan = self.ledgers.plan(client, scope).await?;
        let planning = began.elapsed();
        let clock = || step(async { client.query_typed_one(CLOCK, &[]).await?.try_get::<_, SystemTime>(0) });
        let (before, moment, ledgers, after) =
            tokio::join!(biased; clock(), Moment::now(client), self.ledgers.read(client, scope, plan), clock());
        let (moment, ledgers) = (moment?, ledgers?);
        let cost = planning + after?.duration_since(before?).unwrap_or_default();
        let installation =
            if scope.installation { Some(self.installation.read(client, moment.origin).await?) } else { None };
        Ok(Database { moment, ledgers, installation, cost })
    }
}

/// What the server is, and its settings. The epoch has only the start time.
pub(in crate::postgres) async fn describe(client: &Client) -> Result<(Server, BTreeMap<Setting, String>), ReadError> {
    step(async {
        let row = client.query_typed_one(include_str!("sql/server.sql"), &[]).await?;
        let server = Server {
            major: row.try_get::<_, &str>(0)?.parse::<u32>().unwrap_or(0) / 10_000,
            database: text(&row, 1)?,
            login: text(&row, 2)?,
            may_log_in: row.try_get(9)?,
            in_recovery: row.try_get(3)?,
            epoch: Epoch { started_unix_micros: row.try_get(4)?, ..Epoch::default() },
            synchronous_standby_names: text(&row, 5)?,
            transaction_ids: Headroom::at_age(row.try_get(7)?),
            multixact_ids: Headroom::at_age(row.try_get(8)?),
            ..Server::default()
        };
        Ok((server, row.try_get::<_, Option<Json<_>>>(6)?.map(|settings| settings.0).unwrap_or_default()))
    })
    .await
}

async fn progress(client: &Client, positions: &mut Positions) -> Result<(), ReadError> {
    step(async {
        let row = client.query_typed_one(include_str!("sql/progress.sql"), &[]).await?;
        positions.transactions_ended = row.try_get(0)?;
        positions.timeline_received = row.try_get::<_, Option<i32>>(1)?.map(i32::unsigned_abs);
        Ok(())
    })
    .await
}

async fn replication(client: &Client, server: &mut Server, positions: &mut Positions) -> Result<(), ReadError> {
    #[derive(Deserialize)]
    struct SenderRow {
        #[serde(flatten)]
        sender: WalSender,
        confirmed: Option<Position>,
        acknowledged: Option<Vec<Position>>,
    }
    step(async {
        let row = client.query_typed_one(include_str!("sql/replication.sql"), &[]).await?;
        for Json(SenderRow { sender, confirmed, acknowledged }) in row.try_get::<_, Vec<_>>(0)? {
            if let Some(confirmed) = confirmed {
                positions.confirmed.insert(sender.pid, confirmed);
            }
            positions.acknowledged.extend(acknowledged.into_iter().flatten());
            server.senders.push(sender);
        }
        server.is_receiving = row.try_get(1)?;
        positions.waiting_commits = row.try_get(2)?;
        Ok(())
    })
    .await
}
