//! What every connection and handler shares.

use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    access::Access,
    limits::{Full, Quotas},
    requests::Requests,
    startup::Startup,
    updates::StreamContext,
};
use crate::{
    model::verdict::Subject,
    monitor::{Interest, SubscribeError, Subscription, Targets},
};

pub(super) struct ServerState {
    pub(super) targets: Arc<Targets>,
    pub(super) access: Access,
    pub(super) quotas: Quotas,
    pub(super) requests: Requests,
    pub(super) startup: Startup,
    pub(super) streams: Arc<StreamContext>,
    pub(super) stopping: CancellationToken,
    pub(super) connections: TaskTracker,
}

impl ServerState {
    /// Each contract that is in force, on this target or on every one.
    pub(super) fn loaded(&self, target: Option<&str>) -> Vec<Subject> {
        let mut subjects = Vec::new();
        for monitor in self.targets.all().iter().filter(|monitor| target.is_none() || monitor.target() == target) {
            let target = monitor.target().map(str::to_owned);
            subjects.extend(
                monitor.contracts().into_iter().map(|id| Subject { target: target.clone(), ..Subject::new(id) }),
            );
        }
        subjects
    }

    /// Takes a place for a stream about this subject. A connection has no target, but each client makes one for each
    /// stream, and closes it when the stream is refused.
    pub(super) fn place_for_stream(&self, subject: &Subject) -> Result<OwnedSemaphorePermit, Full> {
        let place = self.quotas.streams.take()?;
        let held = || self.targets.monitor_of(subject).map_or(0, |monitor| monitor.streams());
        let targets = self.targets.count();
        for quota in [&self.quotas.streams, &self.quotas.connections] {
            quota.require_share(targets, held)?;
        }
        Ok(place)
    }

    pub(super) fn subscribe(&self, subject: Subject, interest: Interest) -> Result<Subscription, SubscribeError> {
        self.targets.subscribe(subject, interest).inspect_err(|error| {
            if matches!(error, SubscribeError::TooMany) {
                self.quotas.subjects_refused.inc();
            }
        })
    }
}
