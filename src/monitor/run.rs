//! The monitor's loop: a task polls each host, one batch of audits runs elsewhere, and the worker hears of both.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
    time::{Instant, sleep_until},
};

use super::{
    config::MonitorConfig,
    inquiry::Task,
    pace::Pace,
    registry::{Publisher, Registry},
    share::Share,
    worker::Worker,
};
use crate::{
    model::{Scope, verdict::Subject},
    postgres::{HostAccess, HostReport, Observer},
};

/// The hosts of a target, of which there is at least one.
pub(super) struct Hosts<H> {
    pub(super) hosts: Vec<H>,
    /// With this, the standbys are audited for reading.
    pub(super) max_lag: Option<Duration>,
}

/// Runs until a task fails, which only a bug can cause. Each list of `hosts` replaces the one before. `start_audits` puts a
/// batch of audits on another thread.
pub(super) async fn run<H: HostAccess>(
    config: MonitorConfig,
    mut hosts: mpsc::UnboundedReceiver<Hosts<H>>,
    registry: Arc<Registry>,
    mut newcomers: mpsc::Receiver<(Subject, Publisher)>,
    start_audits: impl Fn(&mut JoinSet<()>, Vec<Arc<Task>>),
) {
    let mut worker = Worker::new(config, registry);
    let Some(first) = hosts.recv().await else { return };
    let (mut polling, mut reports) = start_polling(first, &mut worker);
    let mut auditing = JoinSet::new();
    loop {
        let lease_end = worker.next_lease_end();
        tokio::select! {
            biased;
            Some(hosts) = hosts.recv() => (polling, reports) = start_polling(hosts, &mut worker),
            _ = polling.join_next() => return,
            Some((host, report)) = reports.recv() => worker.record(host, report, Instant::now()),
            Some(audited) = auditing.join_next() => if audited.is_err() { return },
            () = sleep_until(lease_end.unwrap_or_else(Instant::now)), if lease_end.is_some() => {}
            Some((subject, publisher)) = newcomers.recv() => worker.track(subject, publisher),
        }
        worker.decide(Instant::now());
        if auditing.is_empty() {
            let tasks = worker.next_audits(Instant::now());
            if !tasks.is_empty() {
                start_audits(&mut auditing, tasks);
            }
        }
        // Yield, so that a run of events cannot starve the observers, which share this thread.
        tokio::task::yield_now().await;
    }
}

/// A task for each host, and their reports. Dropping both ends the polling, with no late report.
fn start_polling<H: HostAccess>(
    Hosts { hosts, max_lag }: Hosts<H>,
    worker: &mut Worker,
) -> (JoinSet<()>, mpsc::Receiver<(usize, HostReport)>) {
    worker.expect_hosts(&Vec::from_iter(hosts.iter().map(|host| host.name().clone())), max_lag);
    let (mut polling, (reporter, reports)) = (JoinSet::new(), mpsc::channel(hosts.len()));
    let MonitorConfig { target, shared_hosts, lease, .. } = &worker.config;
    // Lag is known only to within a poll of the primary and one of the standby, so both must fit in `max_lag` too.
    let freshness = max_lag.map_or(*lease, |max_lag| max_lag.min(*lease));
    for (number, host) in hosts.into_iter().enumerate() {
        let (pace, share) = (Pace::new(freshness), shared_hosts.join(host.name()));
        let observer = Observer::new(host, Arc::default()).of_target(target.clone());
        polling.spawn(poll_host(number, observer, pace, share, worker.scope.subscribe(), reporter.clone()));
    }
    (polling, reports)
}

async fn poll_host<H: HostAccess>(
    number: usize,
    mut observer: Observer<H>,
    mut pace: Pace,
    mut share: Share,
    scope: watch::Receiver<Arc<Scope>>,
    reporter: mpsc::Sender<(usize, HostReport)>,
) {
    let mut is_cold = true;
    loop {
        observer.set_scope(scope.borrow().clone());
        observer.set_targets(share.targets());
        let is_crowded = observer.is_sparing();
        if is_crowded && share.must_log_in(Instant::now()) {
            observer.log_in_soon();
        }
        // A poll's future is large, and a target spends nearly all its time at rest.
        let poll = Box::pin(observer.poll());
        let report = if is_crowded && is_cold { share.in_turn(poll).await } else { poll.await };
        is_cold = report.contents.as_ref().is_none_or(|contents| contents.catalog.is_err());
        share.note(&report.host);
        let rest = match &report.host.server {
            Err(error) if error.kind.needs_backoff() => pace.rest_after_refusal(),
            _ => pace.rest_after(&report.work),
        };
        let rest = pace.divided(rest, share.targets());
        if reporter.send((number, report)).await.is_err() {
            return;
        }
        observer.rest(rest).await;
    }
}
