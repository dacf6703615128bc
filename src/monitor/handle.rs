//! The monitor of one target, as the server sees it: ask about a subject, and get its status as it changes.

use std::{io, sync::Arc, time::Duration};

use tokio::{sync::mpsc, task::JoinSet, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{
    audience::Interest,
    config::{MonitorConfig, heartbeat},
    inquiry::Task,
    meters::Meters,
    overview::Overview,
    registry::{Registry, SubscribeError},
    run::{Hosts, run},
    subscription::Subscription,
};
use crate::{
    model::verdict::{Audience, IncidentLog, Subject},
    postgres::{Address, PostgresHost, SharedStates},
};

/// Watches one database on a thread of its own, so that neither a crowd of clients nor another target can starve it.
pub struct Monitor {
    target: Option<String>,
    run: u32,
    hosts: mpsc::UnboundedSender<Hosts<PostgresHost>>,
    shared_states: SharedStates,
    registry: Arc<Registry>,
    heartbeat: Duration,
    stop: CancellationToken,
}

impl Monitor {
    /// Starts watching every one of these hosts. With `max_lag`, it vouches for reading from the standbys among them.
    pub fn start(addresses: Vec<Address>, max_lag: Option<Duration>, config: MonitorConfig) -> io::Result<Self> {
        let (registry, newcomers) = Registry::new(config.contracts.borrow().last_good.clone(), config.lease);
        let (registry, heartbeat, stop) = (Arc::new(registry), heartbeat(config.lease), CancellationToken::new());
        let runtime = tokio::runtime::Builder::new_current_thread().thread_name("audit").enable_all().build()?;
        let (target, (hosts, new_hosts)) = (config.target.clone(), mpsc::unbounded_channel());
        let shared_states = config.shared_hosts.states.clone();
        let start_audits = |auditing: &mut JoinSet<()>, tasks: Vec<Arc<Task>>| {
            auditing.spawn_blocking(move || tasks.iter().for_each(|task| task.run()));
        };
        let work =
            stop.clone().run_until_cancelled_owned(run(config, new_hosts, registry.clone(), newcomers, start_audits));
        let work = move || {
            runtime.block_on(work);
            // A name lookup that hangs must not keep a removed target's thread.
            runtime.shutdown_background();
        };
        std::thread::Builder::new().name("monitor".to_owned()).spawn(work)?;
        let monitor = Self { target, run: fastrand::u32(..), hosts, shared_states, registry, heartbeat, stop };
        monitor.watch(addresses, max_lag);
        Ok(monitor)
    }

    /// Watches these hosts from now on, in place of the others. Streams, leases and memory are kept. There must be a
    /// `max_lag` if, and only if, there was one at the start.
    pub fn watch(&self, addresses: Vec<Address>, max_lag: Option<Duration>) {
        let host = |address| PostgresHost::sharing(address, self.shared_states.clone());
        let _ = self.hosts.send(Hosts { hosts: addresses.into_iter().map(host).collect(), max_lag });
    }

    /// The target's name, if it has one.
    pub fn target(&self) -> Option<&str> {
        self.target.as_deref()
    }

    /// Whether this contract is in force.
    pub fn has_contract(&self, id: &str) -> bool {
        self.registry.in_force.borrow().get(id).is_some()
    }

    /// How many streams follow it.
    pub fn streams(&self) -> usize {
        self.registry.streams(Instant::now())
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

    /// The recent times when gates were closed.
    pub fn incidents(&self) -> IncidentLog {
        self.registry.incidents()
    }

    /// Whether it has ever read the database in full, whatever it found.
    pub fn has_observed(&self) -> bool {
        self.registry.has_observed()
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

    /// Whether the monitor's thread has ended by itself, which only a bug can cause.
    pub fn has_failed(&self) -> bool {
        self.registry.newcomers.is_closed() && !self.stop.is_cancelled()
    }

    /// Follows a subject. This causes no query.
    pub fn subscribe(&self, subject: Subject, interest: Interest) -> Result<Subscription, SubscribeError> {
        let (statuses, seat) = self.registry.admit(Subject { target: None, ..subject }, interest)?;
        Ok(Subscription { run: self.run, statuses, seats: [seat, None], report: None })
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
