//! One subject as a stream: its status now, at each transition, and at each heartbeat.

use futures_util::{StreamExt, future, stream, stream::BoxStream};
use tokio::time::{Instant, timeout};

use super::Shared;
use crate::monitor::{Status, SubscribeError, Subscription};

/// A stream of replies.
pub(super) type Replies<T> = BoxStream<'static, Result<T, tonic::Status>>;

impl Shared {
    /// `reply` turns a status into a message, or into none if there is nothing to say. A message
    /// is made only when the transport can take it, so a slow reader gets the newest.
    pub(super) fn updates<T: Send + 'static>(
        &self,
        subscription: Subscription,
        reply: impl FnMut(&Status, Instant) -> Option<T> + Send + 'static,
    ) -> Replies<T> {
        let heartbeat = self.monitor.heartbeat();
        self.until_stopped(stream::unfold(
            (subscription, reply, true),
            move |(mut subscription, mut reply, mut first)| async move {
                loop {
                    if !std::mem::take(&mut first) {
                        let _ = timeout(heartbeat, subscription.changed()).await;
                    }
                    if let Some(message) = subscription.read(|status| reply(status, Instant::now())).await.ok()? {
                        return Some((message, (subscription, reply, false)));
                    }
                }
            },
        ))
    }

    /// Ends the messages with UNAVAILABLE when the server stops.
    pub(super) fn until_stopped<T: Send + 'static>(
        &self,
        messages: impl stream::Stream<Item = T> + Send + 'static,
    ) -> Replies<T> {
        let farewell = stream::once(future::lazy(|_| Err(SubscribeError::Stopped.into())));
        messages.map(Ok).take_until(self.stopping.clone().cancelled_owned()).chain(farewell).boxed()
    }
}
