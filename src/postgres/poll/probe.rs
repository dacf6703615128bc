//! The probe: what the server is, its ledgers, and whether anything else may have changed.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::time::Instant;
use tokio_postgres::Client;

use super::{
    host_state::{HostState, HostStateReader},
    installation::InstallationReader,
    ledger::LedgerReader,
    share::{StateShare, Viewpoint},
    wal::Positions,
};
use crate::{
    contract::SUPPORTED_MAJORS,
    model::{Installation, Ledgers, ReadError, Scope, Server, Setting, verdict::Epoch},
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
    /// When the host's own state was asked for. That is before the probe, if another database's probe asked.
    pub host_read_at: Instant,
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
pub(super) struct Prober {
    share: StateShare,
    state: HostStateReader,
    ledgers: LedgerReader,
    installation: InstallationReader,
}

impl Prober {
    pub(super) fn new(share: StateShare) -> Self {
        let (state, ledgers, installation) = Default::default();
        Self { share, state, ledgers, installation }
    }

    pub(super) async fn probe(&mut self, client: &Client, scope: &Scope) -> Result<Probe, ReadError> {
        read_only(client, PROBE, async {
            let ((server, has_unusual_settings), ()) =
                tokio::try_join!(biased; noted("SELECT server", describe(client)), limit_time(client))?;
            // pg_settings is slow, so it is asked only when it could have something to say.
            let settings = if has_unusual_settings { server_wide_settings(client).await? } else { BTreeMap::new() };
            let read = self.state.read(client, &server, scope.on_standbys);
            let HostState { server: whole, positions, began, .. } =
                self.share.recent_or(Viewpoint::of(&server, scope.on_standbys), read).await?;
            let server = Server { database: server.database, ..whole };
            let mut database = None;
            if SUPPORTED_MAJORS.contains(&server.major) && server.in_recovery == scope.on_standbys {
                database = Some(self.database(client, scope).await?);
            }
            Ok(Probe { server, settings, positions, host_read_at: began, database })
        })
        .await
    }

    async fn database(&mut self, client: &Client, scope: &Scope) -> Result<Database, ReadError> {
        let began = Instant::now();
        let plan = self.ledgers.plan(client, scope).await?;
        let planning = began.elapsed();
        let clock = step(async { client.query_typed_one(CLOCK, &[]).await?.try_get::<_, SystemTime>(0) });
        let (moment, ledgers, after) =
            tokio::join!(biased; Moment::now(client), self.ledgers.read(client, scope, plan), clock);
        let (moment, ledgers) = (moment?, ledgers?);
        let cost = planning + after?.duration_since(moment.time).unwrap_or_default();
        let installation =
            if scope.installation { Some(self.installation.read(client, moment.origin).await?) } else { None };
        Ok(Database { moment, ledgers, installation, cost })
    }
}

/// What the server is, and whether any of its settings is unusual. The epoch has only the start time.
pub(in crate::postgres) async fn describe(client: &Client) -> Result<(Server, bool), ReadError> {
    step(async {
        let row = client.query_typed_one(include_str!("sql/server.sql"), &[]).await?;
        let server = Server {
            major: row.try_get::<_, &str>(0)?.parse::<u32>().unwrap_or(0) / 10_000,
            database: text(&row, 1)?,
            login: text(&row, 2)?,
            in_recovery: row.try_get(3)?,
            epoch: Epoch { started_unix_micros: row.try_get(4)?, ..Epoch::default() },
            synchronous_standby_names: text(&row, 5)?,
            ..Server::default()
        };
        Ok((server, row.try_get(6)?))
    })
    .await
}

async fn server_wide_settings(client: &Client) -> Result<BTreeMap<Setting, String>, ReadError> {
    let read = step(async { client.query_typed_one(include_str!("sql/settings.sql"), &[]).await?.try_get(0) });
    noted("SELECT settings", read).await.map(|Json(settings)| settings)
}

/// Whether the session's role still has LOGIN and CONNECT.
pub(super) async fn may_log_in(client: &Client) -> Result<bool, ReadError> {
    let read = step(async { client.query_typed_one(include_str!("sql/may_log_in.sql"), &[]).await?.try_get(0) });
    noted("SELECT login", read_only(client, PROBE, read)).await
}
