//! Counts the callers that rely on something.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use tokio::time::Instant;

use crate::model::{
    lock::locked,
    verdict::{Audience, Verdict},
};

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

/// A fleet's streams report the same few timelines, so room for more different reports would only serve a faulty client.
const MOST_REPORTS: usize = 64;

/// The highest timeline that a subscriber has seen, by system identifier.
pub type SeenTimelines = BTreeMap<i64, u32>;

/// Counts a stream for as long as it is held.
pub(super) type Seat = Arc<Reports>;

/// What the streams of one subject have said that they have seen. Those that said the same hold the same `Arc`.
#[derive(Default)]
pub(super) struct Reports(Mutex<Vec<Weak<SeenTimelines>>>);

/// Who relies on one subject.
#[derive(Debug, Clone, Copy)]
pub(super) struct Reliance {
    pub(super) audience: Audience,
    /// Whether it is a loaded contract with its recorded roles.
    pub(super) is_default: bool,
    /// Whether it is that, and nobody relies on the contract under any role.
    pub(super) is_unused_build: bool,
}

/// The subscribers that refuse a "ready", because they have seen a newer timeline than its primary's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub struct Dissent {
    /// How many streams have said so.
    pub subscribers: usize,
    /// The newest timeline that they have seen.
    pub timeline: u32,
}

impl Reports {
    /// The report counts for as long as the result is held.
    pub(super) fn add(&self, seen: SeenTimelines) -> Arc<SeenTimelines> {
        let mut reports = locked(&self.0);
        reports.retain(|report| report.strong_count() > 0);
        if let Some(same) = reports.iter().filter_map(Weak::upgrade).find(|report| **report == seen) {
            return same;
        }
        let report = Arc::new(seen);
        if reports.len() < MOST_REPORTS {
            reports.push(Arc::downgrade(&report));
        }
        report
    }
}

impl Dissent {
    /// Both together.
    pub fn and(self, other: Self) -> Self {
        Self { subscribers: self.subscribers + other.subscribers, timeline: self.timeline.max(other.timeline) }
    }
}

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

    pub(super) fn dissent_from(&self, verdict: &Verdict) -> Option<Dissent> {
        let epoch = verdict.epoch.as_ref().filter(|_| verdict.is_ready())?;
        let (system, timeline): (i64, u32) = (epoch.system_identifier.as_ref()?.parse().ok()?, epoch.timeline?);
        // An acceptance makes clients forget later timelines, though their streams have reported those.
        if verdict.accepted_timeline.as_ref().is_some_and(|accepted| accepted.timeline == timeline) {
            return None;
        }
        let newer = |report: &Weak<SeenTimelines>| {
            let subscribers = report.strong_count();
            let seen = report.upgrade()?.get(&system).copied().filter(|seen| *seen > timeline)?;
            Some(Dissent { subscribers, timeline: seen })
        };
        locked(&self.seat.0).iter().filter_map(newer).reduce(Dissent::and)
    }

    pub(super) fn at(&self, now: Instant) -> Audience {
        Audience {
            subscribers: u32::try_from(Arc::strong_count(&self.seat) - 1).unwrap_or(u32::MAX),
            polled: self.polled.is_some_and(|polled| now < polled + POLL_MEMORY),
        }
    }
}
