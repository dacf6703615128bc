//! What every connection and handler shares.

use tokio::time::Instant;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{access::Access, broadcasts::Broadcasts, limits::Quotas, requests::Requests};
use crate::{
    model::verdict::Subject,
    monitor::{Interest, Monitor, SubscribeError, Subscription},
};

pub(super) struct ServerState {
    pub(super) monitor: Monitor,
    pub(super) access: Access,
    pub(super) quotas: Quotas,
    pub(super) requests: Requests,
    pub(super) broadcasts: Broadcasts,
    pub(super) stopping: CancellationToken,
    pub(super) connections: TaskTracker,
    /// The zero of the times in a lease.
    pub(super) origin: Instant,
    /// A random number, which tells this run of the server from any other.
    pub(super) run: u32,
}

impl ServerState {
    pub(super) fn subscribe(&self, subject: Subject, interest: Interest) -> Result<Subscription, SubscribeError> {
        self.monitor.subscribe(subject, interest).inspect_err(|error| {
            if matches!(error, SubscribeError::TooMany) {
                self.quotas.subjects_refused.inc();
            }
        })
    }
}
