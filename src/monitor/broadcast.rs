//! One transition on its way to a subject's subscribers.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use tokio::time::Instant;

/// What all the streams that carry a transition share.
#[derive(Debug)]
pub struct Broadcast {
    /// The verdict as it is sent. The first stream to need it makes it for the rest.
    pub encoded: OnceLock<Bytes>,
    pub(super) began: Instant,
    pub(super) subscribers: usize,
    delivered: AtomicUsize,
    last_delivery_micros: AtomicU64,
}

impl Broadcast {
    pub(super) fn to(subscribers: usize, began: Instant) -> Self {
        Self { encoded: OnceLock::new(), began, subscribers, delivered: 0.into(), last_delivery_micros: 0.into() }
    }

    /// Notes that a stream which was waiting has taken it. Only a trace shows this.
    pub fn delivered(&self, now: Instant) {
        self.delivered.fetch_add(1, Relaxed);
        self.last_delivery_micros.fetch_max(u64::try_from((now - self.began).as_micros()).unwrap_or(0), Relaxed);
    }

    /// How many streams have taken it, and when the last did.
    pub(super) fn progress(&self) -> (usize, Instant) {
        (self.delivered.load(Relaxed), self.began + Duration::from_micros(self.last_delivery_micros.load(Relaxed)))
    }
}
