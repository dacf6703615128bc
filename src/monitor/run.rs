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
    worker::Worker,
};
use crate::{
    model::{Scope, verdict::Subject},
    postgres::{HostAccess, HostReport, Observer},
};

/// Runs until a task fails, which only a bug can cause. `start_audits` puts a batch of audits on another thread.
pub(super) async fn run<H: HostAccess>(
    config: MonitorConfig,
    hosts: Vec<H>,
    registry: Arc<Registry>,
    mut newcomers: mpsc::Receiver<(Subject, Publisher)>,
    start_audits: impl Fn(&mut JoinSet<()>, Vec<Arc<Task>>),
) {
    let (lease, (reporter, mut reports)) = (config.lease, mpsc::channel(hosts.len()));
    let mut worker = Worker::new(config, registry, hosts.len());
    let (mut polling, mut auditing) = (JoinSet::new(), JoinSet::new());
    for (number, host) in hosts.into_iter().enumerate() {
        polling.spawn(poll_host(number, host, worker.scope.subscribe(), lease, reporter.clone()));
    }
    loop {
        let lease_end = worker.next_lease_end();
        tokio::select! {
            biased;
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

async fn poll_host<H: HostAccess>(
    number: usize,
    host: H,
    scope: watch::Receiver<Arc<Scope>>,
    lease: Duration,
    reporter: mpsc::Sender<(usize, HostReport)>,
) {
    let (mut observer, mut pace) = (Observer::new(host, Arc::default()), Pace::new(lease));
    loop {
        observer.set_scope(scope.borrow().clone());
        let report = observer.poll().await;
        let rest = match &report.host.server {
            Err(error) if error.kind.needs_backoff() => pace.rest_after_refusal(),
            _ => pace.rest_after(report.work.checking, report.work.reading),
        };
        if reporter.send((number, report)).await.is_err() {
            return;
        }
        observer.rest(rest).await;
    }
}
