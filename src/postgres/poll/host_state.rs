//! What belongs to a host as a whole, and so is the same for all its databases: its cluster and timeline, its WAL
//! positions, its replication and its transaction ids.

use std::time::Duration;

use serde::Deserialize;
use tokio::time::Instant;
use tokio_postgres::Client;

use super::wal::{Position, Positions, WalReader};
use crate::{
    contract::SUPPORTED_MAJORS,
    model::{Headroom, ReadError, Server, WalSender},
    postgres::{connect::step, journal::noted, text::Json},
};

/// Running out of ids takes hours from the first warning, so they are not counted at every poll.
const IDS_INTERVAL: Duration = Duration::from_secs(1);

/// One reading of a host.
#[derive(Clone)]
pub(super) struct HostState {
    /// Its `database` is that of whichever session asked.
    pub(super) server: Server,
    pub(super) positions: Positions,
    /// Nothing in it was read before this, but for the ids.
    pub(super) began: Instant,
    /// Whether the session could call all the WAL functions. The right to do so is kept in each database.
    pub(super) is_whole: bool,
}

/// Reads one host's state, again and again.
#[derive(Default)]
pub(super) struct HostStateReader {
    wal: WalReader,
    ids: Option<IdsLeft>,
}

#[derive(Clone, Copy)]
struct IdsLeft {
    server_started: i64,
    read_at: Instant,
    transactions: Headroom,
    multixacts: Headroom,
}

impl HostStateReader {
    /// Completes what a session has said of its server. It must be called inside a transaction.
    pub(super) async fn read(
        &mut self,
        client: &Client,
        described: &Server,
        on_standbys: bool,
    ) -> Result<HostState, ReadError> {
        let (began, mut server) = (Instant::now(), described.clone());
        let mut positions = self.wal.read(client, &mut server).await?;
        let ids = self.ids_left(client, server.epoch.started_unix_micros).await?;
        server.transaction_ids = ids.transactions;
        server.multixact_ids = ids.multixacts;
        let is_supported = SUPPORTED_MAJORS.contains(&server.major);
        if is_supported && (server.in_recovery || !server.synchronous_standby_names.is_empty()) {
            noted("SELECT replication", replication(client, &mut server, &mut positions)).await?;
        }
        if is_supported && on_standbys {
            noted("SELECT progress", progress(client, &mut positions)).await?;
        }
        Ok(HostState { server, positions, began, is_whole: self.wal.has_every_answer() })
    }

    async fn ids_left(&mut self, client: &Client, server_started: i64) -> Result<IdsLeft, ReadError> {
        let is_recent = |ids: &IdsLeft| ids.server_started == server_started && ids.read_at.elapsed() < IDS_INTERVAL;
        if let Some(recent) = self.ids.filter(is_recent) {
            return Ok(recent);
        }
        let read_at = Instant::now();
        let read = step(async {
            let row = client.query_typed_one(include_str!("sql/ages.sql"), &[]).await?;
            let (transactions, multixacts) = (Headroom::at_age(row.try_get(0)?), Headroom::at_age(row.try_get(1)?));
            Ok(IdsLeft { server_started, read_at, transactions, multixacts })
        });
        Ok(*self.ids.insert(noted("SELECT ages", read).await?))
    }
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
