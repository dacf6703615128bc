//! One subject as a gRPC stream: its status now, at each transition, and at each heartbeat.

use std::time::Duration;

use futures_util::{Stream, stream};
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{Instant, Interval, MissedTickBehavior, interval_at},
};

use crate::monitor::{Status, SubscribeError, Subscription};

struct Follower<R> {
    subscription: Subscription,
    heartbeats: Interval,
    reply: R,
    /// When it last read the status.
    read_at: Option<Instant>,
    _place: OwnedSemaphorePermit,
}

/// `reply` turns a status into a message, or into none if there is nothing to say. A message is made only when the
/// transport can take it, so a slow reader gets the newest. The stream ends with an error when the server stops.
pub(super) fn updates<T, R: FnMut(&Status, Instant) -> Option<T>>(
    subscription: Subscription,
    heartbeat: Duration,
    place: OwnedSemaphorePermit,
    reply: R,
) -> impl Stream<Item = Result<T, tonic::Status>> {
    let mut heartbeats = interval_at(Instant::now() + heartbeat, heartbeat);
    heartbeats.set_missed_tick_behavior(MissedTickBehavior::Skip);
    // The follower is boxed, since it is moved at each message.
    let follower = Box::new(Follower { subscription, heartbeats, reply, read_at: None, _place: place });
    stream::try_unfold(follower, |mut follower| async move { Ok(Some((follower.next().await?, follower))) })
}

impl<T, R: FnMut(&Status, Instant) -> Option<T>> Follower<R> {
    async fn next(&mut self) -> Result<T, SubscribeError> {
        loop {
            if let Some(read_at) = self.read_at {
                tokio::select! {
                    biased;
                    changed = self.subscription.changed() => changed?,
                    // A heartbeat just after a transition would only hold up that transition's other subscribers.
                    due = self.heartbeats.tick() => if due < read_at + self.heartbeats.period() / 4 { continue },
                }
            }
            let reply = |status: &Status| (self.reply)(status, *self.read_at.insert(Instant::now()));
            if let Some(message) = self.subscription.read(reply).await? {
                return Ok(message);
            }
        }
    }
}
