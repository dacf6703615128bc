//! Counts the callers that rely on something.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use crate::model::verdict::Audience;

/// A caller that polls is taken to have gone once it has not asked for this long.
pub(super) const POLL_MEMORY: Duration = Duration::from_secs(120);

/// Why a caller asks about a subject.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    /// A replica follows it on a stream.
    Stream,
    /// A replica, or its load balancer, wants the verdict now.
    Poll,
    /// An operator looks at it, and no gate rests on the answer.
    Look,
}

/// Counts a stream for as long as it is held.
pub(super) type Seat = Arc<()>;

#[derive(Default)]
pub(super) struct Callers {
    polled: Option<Instant>,
    seat: Seat,
}

impl Callers {
    pub(super) fn add(&mut self, interest: Interest, now: Instant) -> Option<Seat> {
        if interest == Interest::Poll {
            self.polled = Some(now);
        }
        (interest == Interest::Stream).then(|| self.seat.clone())
    }

    pub(super) fn at(&self, now: Instant) -> Audience {
        Audience {
            subscribers: u32::try_from(Arc::strong_count(&self.seat) - 1).unwrap_or(u32::MAX),
            polled: self.polled.is_some_and(|polled| now < polled + POLL_MEMORY),
        }
    }
}
