//! One subject as a stream: its status now, at each transition, and at each heartbeat.

use std::time::Duration;

use futures_util::{Stream, stream};
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{Instant, Interval, MissedTickBehavior, interval_at},
};

use super::Shared;
use crate::monitor::{Status, Subscription};

struct Follower<R> {
    subscription: Subscription,
    heartbeats: Interval,
    reply: R,
    started: bool,
    _place: OwnedSemaphorePermit,
}

impl Shared {
    /// `reply` turns a status into a message, or into none if there is nothing to say. A message
    /// is made only when the transport can take it, so a slow reader gets the newest. The stream
    /// ends when the server stops.
    ///
    /// Heartbeats keep step with `phase`, so that those of one connection go out in one write.
    pub(super) fn updates<T, R: FnMut(&Status, Instant) -> Option<T>>(
        &self,
        subscription: Subscription,
        place: OwnedSemaphorePermit,
        phase: Instant,
        reply: R,
    ) -> impl Stream<Item = T> + use<T, R> {
        let period = self.monitor.heartbeat();
        let mut heartbeats = interval_at(next_beat(phase, period, Instant::now()), period);
        heartbeats.set_missed_tick_behavior(MissedTickBehavior::Skip);
        // Boxed, since it is moved at each message.
        let follower = Box::new(Follower { subscription, heartbeats, reply, started: false, _place: place });
        stream::unfold(follower, |mut follower| async move {
            loop {
                if std::mem::replace(&mut follower.started, true) {
                    tokio::select! {
                        biased;
                        changed = follower.subscription.changed() => changed.ok()?,
                        _ = follower.heartbeats.tick() => {}
                    }
                }
                let Follower { subscription, reply, .. } = &mut *follower;
                if let Some(message) = subscription.read(|status| reply(status, Instant::now())).await.ok()? {
                    return Some((message, follower));
                }
            }
        })
    }
}

fn next_beat(phase: Instant, period: Duration, now: Instant) -> Instant {
    now + period - Duration::from_nanos_u128((now - phase).as_nanos() % period.as_nanos())
}
