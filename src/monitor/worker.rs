//! The monitor's loop: a task for each host, and one that turns their reports into verdicts.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
    time::{Instant, sleep_until},
};

use super::{
    Config, Contracts,
    cluster::{Cluster, Observation},
    pace::Pace,
    registry::{Publisher, Registry},
    trace::Trace,
    tracker::Tracker,
};
use crate::{
    audit::{Judged, snapshot::Scope},
    postgres::{Observer, Report},
    verdict::{Finding, FindingKind, Subject, Verdict},
};

struct Worker {
    config: Config,
    registry: Arc<Registry>,
    contracts: Contracts,
    scope: watch::Sender<Arc<Scope>>,
    cluster: Cluster,
    trackers: Vec<Tracker>,
    /// The last lease's worth, replayed to a new subject: asked during a moment's doubt, it must
    /// get the answer that it would have had all along.
    recent: VecDeque<(Observation, Instant)>,
    /// Why the newest contracts are not in force.
    held_back: Option<String>,
    revision: u64,
}

/// Runs until a host's task fails.
pub(super) async fn run(config: Config, registry: Arc<Registry>, mut newcomers: mpsc::Receiver<(Subject, Publisher)>) {
    let contracts = registry.in_force.borrow().clone();
    registry.enforce(&contracts);
    let scope = watch::Sender::new(Arc::new(contracts.scope()));
    let (reporter, mut reports) = mpsc::channel(config.addresses.len());
    let mut hosts = JoinSet::new();
    for (host, address) in config.addresses.iter().enumerate() {
        let observer = Observer::new(address.clone(), scope.borrow().clone());
        hosts.spawn(watch_host(host, observer, scope.subscribe(), config.lease, reporter.clone()));
    }

    let cluster = Cluster::new(config.addresses.len());
    let mut worker = Worker {
        config,
        registry,
        contracts,
        scope,
        cluster,
        trackers: Vec::new(),
        recent: VecDeque::new(),
        held_back: None,
        revision: 0,
    };
    loop {
        let lease_end = worker.trackers.iter().filter_map(Tracker::lease_end).min();
        tokio::select! {
            biased;
            _ = hosts.join_next() => return,
            Some((host, report)) = reports.recv() => worker.record(host, report),
            () = sleep_until(lease_end.unwrap_or_else(Instant::now)), if lease_end.is_some() => worker.publish(0),
            Some((subject, publisher)) = newcomers.recv() => worker.track(subject, publisher),
        }
        // The observers share this thread, and a queue of new subjects must not keep them from it.
        tokio::task::yield_now().await;
    }
}

impl Worker {
    fn record(&mut self, host: usize, report: Report) {
        self.registry.meters.count_look(&report);
        if report.missed_change {
            tracing::warn!(host = report.host.name, "a full reading found a change that the fingerprint had missed");
        }
        self.registry.forget_unwanted(report.ended);
        self.reload_contracts();
        self.reload_overrides();
        let Some(observation) = self.cluster.record(host, report) else { return };
        // Anyone can invent roles, and auditing them again at each change must not hold up real ones.
        let refused = self.trackers.iter().filter(|tracker| tracker.is_refused_and_outdated(&observation));
        refused.for_each(|tracker| self.registry.forget(&tracker.subject));
        self.trackers.retain(|tracker| !tracker.is_abandoned());
        self.registry.hosts.send_replace(observation.snapshot.hosts.iter().map(Into::into).collect());
        let now = Instant::now();
        self.trackers.iter_mut().for_each(|tracker| tracker.observe(&observation, now));
        self.recent.retain(|(earlier, _)| earlier.began + self.config.lease > now);
        self.recent.push_back((observation, now));
        self.publish(0);
    }

    /// Publishes the trackers from this one on.
    fn publish(&mut self, first: usize) {
        let (now, mut trace) = (Instant::now(), Trace::default());
        for tracker in &mut self.trackers[first..] {
            let Some(verdict) = tracker.publish(&mut self.revision, &mut trace, now) else { continue };
            log(&verdict);
            if self.contracts.is_standing(&tracker.subject) {
                self.registry.meters.count_transition(&verdict);
            }
        }
        trace.finish();
    }

    fn track(&mut self, subject: Subject, publisher: Publisher) {
        let mut tracker = Tracker::new(subject, &self.contracts, &self.config.bindings, self.config.lease, publisher);
        self.recent.iter().for_each(|(observation, at)| tracker.observe(observation, *at));
        self.trackers.push(tracker);
        self.publish(self.trackers.len() - 1);
    }

    /// A set that would close somebody's gate by what it lacks waits until they have gone.
    fn reload_contracts(&mut self) {
        let newest = self.config.contracts.borrow().last_good.clone();
        let differs = newest != self.contracts;
        let needed = self.trackers.iter().filter(|_| differs).find_map(|tracker| tracker.would_lose(&newest));
        let held_back = needed
            .map(|id| format!("{id} was removed, or no longer serves, but subscribers are ready only because of it"));
        if let Some(reason) = held_back.as_ref().filter(|_| held_back != self.held_back) {
            tracing::error!(reason, "the last good contracts stay in force");
        }
        if differs && held_back.is_none() {
            tracing::info!(contracts = ?newest.ids(), "reloaded");
            self.trackers.iter_mut().for_each(|tracker| tracker.reload(&newest));
            self.scope.send_replace(Arc::new(newest.scope()));
            self.registry.enforce(&newest);
            self.cluster.outdate();
            self.recent.iter().for_each(|(observation, _)| *observation.judged() = Judged::default());
        }
        if held_back.is_none() {
            // Even an equal set, so that the next comparison is one of pointers.
            self.contracts = newest;
        }
        self.held_back = held_back;
    }

    /// At every report, because waivers expire with no change to their file.
    fn reload_overrides(&mut self) {
        let (contracts, followed) = (self.config.contracts.borrow(), self.config.overrides.borrow());
        let mut overrides = followed.last_good.clone();
        overrides.waivers.retain(|waiver| waiver.expires > Timestamp::now());
        let faults = [
            ("the contracts", contracts.fault.as_ref().or(self.held_back.as_ref())),
            ("the overrides", followed.fault.as_ref()),
        ];
        let notices = faults
            .into_iter()
            .filter_map(|(what, fault)| Some(Finding::new(FindingKind::ReloadRefused, what).found(fault?)));
        self.cluster.overrule(overrides, notices.collect());
    }
}

fn log(verdict: &Verdict) {
    tracing::info!(
        contract = verdict.contract,
        roles = verdict.roles.join(","),
        code = verdict.code.as_ref().map(AsRef::as_ref),
        finding = verdict.findings.first().map(Finding::to_string),
        warning = verdict.warnings.first().map(Finding::to_string),
        timeline = verdict.epoch.as_ref().and_then(|epoch| epoch.timeline),
        revision = verdict.revision,
        trace_id = verdict.cause.as_ref().map(|cause| cause.trace_id.as_str()),
        "{}",
        if verdict.is_ready() { "ready" } else { "not ready" },
    );
}

async fn watch_host(
    host: usize,
    mut observer: Observer,
    scope: watch::Receiver<Arc<Scope>>,
    lease: Duration,
    reporter: mpsc::Sender<(usize, Report)>,
) {
    use FindingKind::{DatabaseUnknown, LoginRefused, PasswordRefused};
    let mut pace = Pace::new(lease);
    loop {
        observer.set_scope(scope.borrow().clone());
        let report = observer.observe().await;
        let rest = match report.host.sighting.as_ref().map_err(|trouble| &trouble.kind) {
            Err(DatabaseUnknown | LoginRefused | PasswordRefused) => pace.rest_after_refusal(),
            _ => pace.rest_after(report.cost, report.reading_cost),
        };
        if reporter.send((host, report)).await.is_err() {
            return;
        }
        observer.rest(rest).await;
    }
}
