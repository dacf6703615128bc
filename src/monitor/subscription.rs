//! One caller's view of a subject.

use std::sync::Arc;

use futures_util::TryFutureExt;
use tokio::sync::watch;

use super::{
    audience::{Seat, SeenTimelines},
    registry::SubscribeError,
    status::Status,
};

/// A subject's status, as it changes.
pub struct Subscription {
    /// A random number that tells this run of the target's monitor from any other. Revisions count within one.
    pub run: u32,
    pub(super) statuses: watch::Receiver<Option<Status>>,
    /// They count it among the subject's callers, and among those that named no target.
    pub(super) seats: [Option<Seat>; 2],
    pub(super) report: Option<Arc<SeenTimelines>>,
}

impl Subscription {
    /// Notes what a stream's caller has seen, for as long as the stream lasts.
    pub fn report(&mut self, seen: SeenTimelines) {
        self.report = self.seats[0].as_ref().filter(|_| !seen.is_empty()).map(|reports| reports.add(seen));
    }

    /// Reads the newest status, first waiting for the first observation to end.
    pub async fn read<T>(&mut self, read: impl FnOnce(&Status) -> T) -> Result<T, SubscribeError> {
        // `wait_for` would first prepare to wait, on a lock that every subscriber shares.
        if let Some(status) = &*self.statuses.borrow_and_update() {
            return Ok(read(status));
        }
        // The wait is boxed, since it happens at most once, and every stream would otherwise keep room for it.
        let status = Box::pin(self.statuses.wait_for(Option::is_some)).await.map_err(|_| SubscribeError::Stopped)?;
        status.as_ref().map(read).ok_or(SubscribeError::Stopped)
    }

    /// Resolves when there is news that should not wait for a heartbeat.
    pub fn changed(&mut self) -> impl Future<Output = Result<(), SubscribeError>> {
        // Every stream keeps room for this future, and an `async fn` around it would make it larger.
        self.statuses.changed().map_err(|_| SubscribeError::Stopped)
    }

    /// Has the present status count as news.
    pub fn mark_changed(&mut self) {
        self.statuses.mark_changed();
    }
}
