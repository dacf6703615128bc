//! The monitor as the server sees it: ask about a subject, and get its status as it changes.

use std::{io, sync::Arc, time::Duration};

use tokio::{sync::watch, task::JoinSet, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{
    config::{MonitorConfig, heartbeat},
    inquiry::Task,
    meters::Meters,
    overview::Overview,
    registry::{Interest, Registry, Seat, SubscribeError},
    run::run,
    status::Status,
};
use crate::{
    model::verdict::{Audience, Subject},
    postgres::{Address, PostgresHost},
};

/// Watches the database on a thread of its own, so that no crowd of clients can starve it.
pub struct Monitor {
    registry: Arc<Registry>,
    heartbeat: Duration,
    stop: CancellationToken,
}

/// One caller's view of a subject.
pub struct Subscription {
    statuses: watch::Receiver<Option<Status>>,
    _seat: Option<Seat>,
}

impl Subscription {
    /// Reads the newest status, first waiting for the first observation to end.
    pub async fn read<T>(&mut self, read: impl FnOnce(&Status) -> T) -> Result<T, SubscribeError> {
        // `wait_for` would first prepare to wait, on a lock that every subscriber shares.
        if let Some(status) = &*self.statuses.borrow_and_update() {
            return Ok(read(status));
        }
        let status = self.statuses.wait_for(Option::is_some).await.map_err(|_| SubscribeError::Stopped)?;
        status.as_ref().map(read).ok_or(SubscribeError::Stopped)
    }

    /// Resolves when there is news that should not wait for a heartbeat.
    pub async fn changed(&mut self) -> Result<(), SubscribeError> {
        self.statuses.changed().await.map_err(|_| SubscribeError::Stopped)
    }
}

impl Monitor {
    /// Starts watching every one of these hosts.
    pub fn start(addresses: Vec<Address>, config: MonitorConfig) -> io::Result<Self> {
        let (registry, newcomers) = Registry::new(config.contracts.borrow().last_good.clone());
        let (registry, heartbeat, stop) = (Arc::new(registry), heartbeat(config.lease), CancellationToken::new());
        let runtime = tokio::runtime::Builder::new_current_thread().thread_name("audit").enable_all().build()?;
        let hosts = addresses.into_iter().map(PostgresHost::new).collect();
        let start_audits = |auditing: &mut JoinSet<()>, tasks: Vec<Arc<Task>>| {
            auditing.spawn_blocking(move || tasks.iter().for_each(|task| task.run()));
        };
        let work =
            stop.clone().run_until_cancelled_owned(run(config, hosts, registry.clone(), newcomers, start_audits));
        std::thread::Builder::new().name("monitor".to_owned()).spawn(move || runtime.block_on(work))?;
        Ok(Self { registry, heartbeat, stop })
    }

    /// The ids of the contracts in force.
    pub fn contracts(&self) -> Vec<String> {
        self.registry.in_force.borrow().ids()
    }

    /// How often a stream must repeat its verdict.
    pub fn heartbeat(&self) -> Duration {
        self.heartbeat
    }

    /// The hosts and the subjects now.
    pub fn overview(&self) -> Overview {
        self.registry.overview()
    }

    /// What it has counted.
    pub fn meters(&self) -> &Meters {
        &self.registry.meters
    }

    /// Stops watching, and ends every subscription.
    pub fn stop(&self) {
        self.stop.cancel();
        self.registry.forget_all();
    }

    /// Resolves if the monitor's thread ends, which before `stop` only a bug can cause.
    pub async fn failed(&self) {
        self.registry.newcomers.closed().await;
    }

    /// Follows a subject. This causes no query.
    pub fn subscribe(&self, subject: Subject, interest: Interest) -> Result<Subscription, SubscribeError> {
        let (statuses, seat) = self.registry.admit(subject, interest)?;
        Ok(Subscription { statuses, _seat: seat })
    }

    /// Who relies on this contract.
    pub fn audience(&self, contract: &str) -> Audience {
        self.registry.audience(contract, Instant::now())
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.stop();
    }
}
