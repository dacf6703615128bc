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
    /// When it last looked at the status.
    looked: Option<Instant>,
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
        let follower = Box::new(Follower { subscription, heartbeats, reply, looked: None, _place: place });
        stream::unfold(follower, |mut follower| async move {
            loop {
                let Follower { subscription, heartbeats, reply, looked, .. } = &mut *follower;
                if let Some(looked) = *looked {
                    tokio::select! {
                        biased;
                        changed = subscription.changed() => changed.ok()?,
                        // One on the heels of a transition would only hold up that transition's other subscribers.
                        due = heartbeats.tick() => if due < looked + heartbeats.period() / 4 { continue },
                    }
                }
                let message = subscription.read(|status| reply(status, *looked.insert(Instant::now()))).await.ok()?;
                if let Some(message) = message {
                    return Some((message, follower));
                }
            }
        })
    }
}

fn next_beat(phase: Instant, period: Duration, now: Instant) -> Instant {
    now + period - Duration::from_nanos_u128((now - phase).as_nanos() % period.as_nanos())
}
