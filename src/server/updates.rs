//! One subject as a gRPC stream: its status now, at each transition, and at each heartbeat.

use std::{
    pin::{Pin, pin},
    sync::Arc,
    time::Duration,
};

use futures_util::{
    Stream,
    future::{Either, select},
    stream,
};
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{Instant, Sleep, sleep},
};

use super::broadcasts::Broadcasts;
use crate::monitor::{Status, Subscription};

/// What is the same for all of a server's streams, so that each need keep only a pointer to it.
pub(super) struct StreamContext {
    /// How often a stream must repeat its verdict.
    pub(super) heartbeat: Duration,
    /// The zero of the times in a lease.
    pub(super) origin: Instant,
    pub(super) broadcasts: Broadcasts,
}

struct Follower<R> {
    subscription: Subscription,
    heartbeat: Pin<Box<Sleep>>,
    context: Arc<StreamContext>,
    reply: R,
    _place: OwnedSemaphorePermit,
}

/// `reply` turns a status into a message, or into none if there is nothing to say. A message is made only when the
/// transport can take it, so a slow reader gets the newest. The stream ends with an error when the server stops.
pub(super) fn updates<T, R: FnMut(&StreamContext, &Status, Instant) -> Option<T>>(
    mut subscription: Subscription,
    context: Arc<StreamContext>,
    place: OwnedSemaphorePermit,
    reply: R,
) -> impl Stream<Item = Result<T, tonic::Status>> {
    subscription.mark_changed();
    let follower =
        Follower { subscription, heartbeat: Box::pin(sleep(context.heartbeat)), context, reply, _place: place };
    // The follower is boxed, since it is moved at each message.
    stream::try_unfold(Box::new(follower), Follower::next)
}

impl<T, R: FnMut(&StreamContext, &Status, Instant) -> Option<T>> Follower<R> {
    async fn next(mut self: Box<Self>) -> Result<Option<(T, Box<Self>)>, tonic::Status> {
        loop {
            // Every stream keeps room for this wait, and `tokio::select!` would need more.
            if let Either::Left((changed, _)) = select(pin!(self.subscription.changed()), &mut self.heartbeat).await {
                changed?;
            }
            let reply = |status: &Status| {
                let now = Instant::now();
                let due = next_heartbeat(self.heartbeat.deadline(), self.context.heartbeat, now);
                self.heartbeat.as_mut().reset(due);
                (self.reply)(&self.context, status, now)
            };
            if let Some(message) = self.subscription.read(reply).await? {
                return Ok(Some((message, self)));
            }
        }
    }
}

/// When the heartbeat after a message is due. It moves by whole periods, so that a transition does not bring the streams
/// into step. One that would come just after a transition is skipped, or it would hold up the other subscribers.
fn next_heartbeat(mut due: Instant, period: Duration, sent: Instant) -> Instant {
    while due < sent + period / 4 {
        due += period;
    }
    due
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heartbeats_keep_their_phase_and_none_follows_a_message_within_a_quarter_of_a_period() {
        let start = Instant::now();
        let at = |millis| start + Duration::from_millis(millis);
        for (sent, next) in [(0, 1000), (750, 1000), (751, 2000), (1000, 2000), (5500, 6000), (5900, 7000)] {
            assert_eq!(next_heartbeat(at(1000), Duration::from_secs(1), at(sent)), at(next), "sent at {sent} ms");
        }
    }
}
