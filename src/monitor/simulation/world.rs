//! Simulated PostgreSQL hosts, and the faults that can befall them.

use std::{
    collections::BTreeMap,
    mem,
    sync::{Arc, Mutex},
    time::Duration,
};

use fastrand::Rng;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    model::{Catalog, HostName, Ledgers, ReadError, ReadErrorKind, Schema, Scope, Server, verdict::Epoch},
    postgres::{Database, HostAccess, Moment, Origin, Position, Positions, Probe, STEP_DEADLINE, Seen, Thrift, Work},
};

/// What is really so of one host.
#[derive(Clone, Default)]
pub(super) struct Truth {
    /// A standby has no timeline.
    pub(super) timeline: Option<u32>,
    pub(super) started: i64,
    pub(super) down: bool,
    pub(super) silent: bool,
    pub(super) drifted: bool,
    pub(super) locked: bool,
    pub(super) lacks_synchronous_standby: bool,
    /// How a fresh login fails, while older sessions work on.
    pub(super) refuses_logins: Option<ReadErrorKind>,
    /// How many harmless changes its catalog has had.
    pub(super) harmless_changes: u32,
    /// Since when, as a standby, it has replayed nothing.
    pub(super) paused_at: Option<Instant>,
    /// Whether recovery ends each session as soon as it is used.
    pub(super) conflicts: bool,
    /// Cancelling this ends every session.
    sessions: CancellationToken,
}

impl Truth {
    pub(super) fn end_sessions(&mut self) {
        mem::take(&mut self.sessions).cancel();
    }

    fn epoch(&self) -> Epoch {
        Epoch { system_identifier: Some("7".to_owned()), timeline: self.timeline, started_unix_micros: self.started }
    }
}

pub(super) struct World {
    pub(super) random: Rng,
    pub(super) hosts: Vec<Truth>,
    /// Whether a query or an audit now and then takes longer than a lease.
    pub(super) stalls: bool,
    /// When a probe found a primary that could commit, and when a catalog was found to fit.
    pub(super) good_probes: Vec<(Instant, Epoch)>,
    pub(super) good_catalogs: Vec<(Instant, Epoch)>,
    /// How long each audit takes, or `None` for a random time for each batch.
    pub(super) audit_time: Option<Duration>,
    pub(super) audit_batches: usize,
    /// The most that a poll seems to cost PostgreSQL, in milliseconds.
    pub(super) most_cost: u64,
    pub(super) logins: usize,
    began: Instant,
    newest_timeline: u32,
}

impl World {
    /// A primary, and as many standbys as the seed leaves when it is divided by three.
    pub(super) fn new(seed: u64) -> Self {
        let random = Rng::with_seed(seed);
        let mut hosts: Vec<Truth> =
            (0..=seed.cast_signed() % 3).map(|started| Truth { started, ..Truth::default() }).collect();
        hosts[0].timeline = Some(1);
        Self {
            random,
            hosts,
            stalls: false,
            good_probes: Vec::new(),
            good_catalogs: Vec::new(),
            audit_time: None,
            audit_batches: 0,
            most_cost: 20,
            logins: 0,
            began: Instant::now(),
            newest_timeline: 1,
        }
    }

    pub(super) fn inject_fault(&mut self) {
        let victim = self.random.usize(..self.hosts.len());
        let host = &mut self.hosts[victim];
        match self.random.u8(..14) {
            0 => {
                host.down ^= true;
                host.started += 10;
                host.end_sessions();
            }
            1 => host.silent ^= true,
            2 => host.drifted ^= true,
            3 => host.locked ^= true,
            4 => host.lacks_synchronous_standby ^= true,
            // It is promoted, and nobody fences the old primary.
            5 => {
                self.newest_timeline += 1;
                host.timeline = Some(self.newest_timeline);
            }
            6 => host.timeline = None,
            // It is back from an old backup.
            7 => host.timeline = Some(self.random.u32(1..=self.newest_timeline)),
            8 => host.end_sessions(),
            9 => {
                host.refuses_logins =
                    self.random.choice([ReadErrorKind::ConnectionSlotsFull, ReadErrorKind::LoginRefused])
            }
            10 => host.harmless_changes += 1,
            _ => *host = Truth { timeline: host.timeline, started: host.started, ..Truth::default() },
        }
    }

    /// A fault that leaves the first host the only primary, and the others its standbys.
    pub(super) fn inject_fault_in_replication(&mut self) {
        let victim = self.random.usize(..self.hosts.len());
        let host = &mut self.hosts[victim];
        match self.random.u8(..7) {
            0 => {
                host.down ^= true;
                host.started += 10;
                host.end_sessions();
            }
            1 => host.silent ^= true,
            2 => host.drifted ^= true,
            3 => host.conflicts ^= true,
            4 | 5 => host.paused_at = host.paused_at.xor(Some(Instant::now())),
            _ => *host = Truth { timeline: host.timeline, started: host.started, ..Truth::default() },
        }
    }

    /// Where the primary's WAL is at this time. It is written all the time, and never stops at the end of a page.
    fn position_at(&self, time: Instant) -> Position {
        Position::try_from((time - self.began).as_millis()).unwrap() * 2 + 1
    }

    pub(super) fn heal(&mut self) {
        for host in &mut self.hosts {
            *host = Truth { started: host.started, ..Truth::default() };
        }
        self.hosts[0].timeline = Some(self.newest_timeline);
        self.stalls = false;
    }

    /// A random time up to this, or during stalls now and then a much longer one.
    pub(super) fn pause(&mut self, longest_millis: u64) -> Duration {
        let longest_millis = if self.stalls && self.random.u8(..100) == 0 { 7000 } else { longest_millis };
        Duration::from_millis(self.random.u64(1..=longest_millis))
    }
}

/// The way to one of the world's hosts.
#[derive(Clone)]
pub(super) struct SimulatedHost {
    world: Arc<Mutex<World>>,
    number: usize,
    name: HostName,
    catalog: Arc<Catalog>,
}

impl SimulatedHost {
    pub(super) fn new(world: &Arc<Mutex<World>>, number: usize) -> Self {
        let name = HostName { host: number.to_string(), port: 5432 };
        Self { world: world.clone(), number, name, catalog: Arc::default() }
    }

    /// Sends a request. What it finds is the truth when it is sent, though the reply takes time.
    async fn ask(&self) -> Result<(Instant, Truth), ReadError> {
        let (sent, truth) = (Instant::now(), self.world.lock().unwrap().hosts[self.number].clone());
        let latency = if truth.silent { STEP_DEADLINE } else { self.world.lock().unwrap().pause(50) };
        sleep(latency).await;
        if truth.silent { Err(ReadErrorKind::HostSilent.into()) } else { Ok((sent, truth)) }
    }
}

impl HostAccess for SimulatedHost {
    type Session = CancellationToken;

    fn name(&self) -> &HostName {
        &self.name
    }

    fn log_in(&self) -> impl Future<Output = Result<CancellationToken, ReadError>> + Send + use<> {
        let host = self.clone();
        async move {
            host.world.lock().unwrap().logins += 1;
            match host.ask().await?.1 {
                Truth { down: true, .. } => Err(ReadErrorKind::HostUnreachable.into()),
                Truth { refuses_logins: Some(kind), .. } => Err(kind.into()),
                Truth { sessions, .. } => Ok(sessions),
            }
        }
    }

    async fn ended(session: &CancellationToken) {
        session.cancelled().await;
    }

    fn leads_elsewhere(&self, _: &CancellationToken) -> bool {
        false
    }

    async fn may_log_in(_: &CancellationToken) -> bool {
        false
    }

    async fn probe(&mut self, session: &CancellationToken, scope: &Scope) -> Result<Probe, ReadError> {
        let has_ended = session.is_cancelled();
        let (sent, truth) = self.ask().await?;
        if has_ended || truth.conflicts {
            return Err(ReadErrorKind::ConnectionLost.into());
        }
        let (mut world, is_audited) = (self.world.lock().unwrap(), truth.timeline.is_none() == scope.on_standbys);
        if is_audited && !truth.lacks_synchronous_standby {
            world.good_probes.push((sent, truth.epoch()));
        }
        let server = Server {
            major: 18,
            in_recovery: truth.timeline.is_none(),
            epoch: truth.epoch(),
            synchronous_standby_names: if truth.lacks_synchronous_standby { "absent" } else { "" }.to_owned(),
            ..Server::default()
        };
        let origin = Origin { server_started: truth.started, database: 1 };
        let moment = Moment { transactions: String::new(), origin, time: std::time::UNIX_EPOCH };
        let database = is_audited.then(|| Database {
            moment,
            ledgers: Ledgers::default(),
            installation: None,
            cost: Duration::ZERO,
        });
        // Lost WAL has tests of its own, so there is a flushed position only where lag needs one.
        let positions = Positions {
            flushed: scope.on_standbys.then(|| world.position_at(sent)),
            replayed: Some(world.position_at(truth.paused_at.unwrap_or(sent))),
            ..Positions::default()
        };
        Ok(Probe { server, settings: BTreeMap::new(), positions, host_read_at: sent, database })
    }

    async fn catalog(
        &mut self,
        _: &CancellationToken,
        _: Thrift,
        _: &Scope,
        epoch: &Epoch,
        moment: &Moment,
    ) -> Result<Seen, ReadError> {
        let (sent, truth) = self.ask().await?;
        if truth.started != moment.origin.server_started {
            return Err(ReadErrorKind::PoolSwitched.into());
        }
        if truth.locked {
            return Err(ReadErrorKind::LockHeld.into());
        }
        let mut catalog = Catalog::default();
        catalog.schemas.insert(format!("other_{}", truth.harmless_changes), Schema::default());
        if !truth.drifted {
            catalog.schemas.insert("s".to_owned(), Schema::default());
            self.world.lock().unwrap().good_catalogs.push((sent, epoch.clone()));
        }
        let is_new = catalog != *self.catalog;
        if is_new {
            self.catalog = catalog.into();
        }
        Ok(Seen { catalog: self.catalog.clone(), is_new })
    }

    fn close_pool(&mut self) {}

    fn take_work(&mut self) -> Work {
        // A random cost makes for a random pace.
        let World { random, most_cost, .. } = &mut *self.world.lock().unwrap();
        Work { checking: Duration::from_millis(random.u64(..*most_cost)), ..Work::default() }
    }
}
