//! When a reading is checked again, and how deeply. Time is passed in, so it needs no server and no clock.

use std::{mem, time::Duration};

use tokio::time::Instant;

use super::plan::Depth;

/// Names and texts come from per-backend caches, which can lag a commit, so they are read again after this delay.
const CONFIRM_DELAY: Duration = Duration::from_millis(300);
/// The least rest between second readings. It is well within a lease, since one of them may have something to mend.
const CONFIRM_REST: Duration = Duration::from_secs(2);
/// A long second reading is followed by a rest this many times as long.
const CONFIRM_SHARE: u32 = 20;
/// A full reading is a safety net under the fingerprint, and should find nothing.
const FULL_INTERVAL: Duration = Duration::from_secs(55);
/// How long a full reading that is due waits for a pause in the changes.
const FULL_GRACE: Duration = Duration::from_secs(5);
/// The full readings of all the targets on a host may take one part in this many of the time.
const FULL_SHARE: u32 = 100;

/// The rechecks of one catalog.
pub(super) struct Schedule {
    /// When a reading last found anything changed.
    changed_at: Instant,
    confirm_allowed_at: Instant,
    /// When the last recheck of everything ended, and how long it took.
    full_ended_at: Instant,
    full_cost: Duration,
    has_rechecked: bool,
    /// Whether the last poll left its recheck to the next.
    has_put_off: bool,
}

/// What a reading leaves for a recheck to do.
#[derive(Clone, Copy)]
pub(super) struct LooseEnds {
    pub(super) texts_to_print: bool,
    pub(super) new_names: bool,
    pub(super) unconfirmed_slices: bool,
}

impl LooseEnds {
    fn need_confirming(self) -> bool {
        self.new_names || self.unconfirmed_slices
    }
}

/// A recheck that is to be made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Due {
    pub(super) depth: Depth,
    /// When it may begin.
    pub(super) at: Instant,
}

impl Schedule {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            changed_at: now,
            confirm_allowed_at: now,
            full_ended_at: now,
            full_cost: Duration::ZERO,
            has_rechecked: false,
            has_put_off: false,
        }
    }

    pub(super) fn note_change(&mut self, now: Instant) {
        self.changed_at = now;
    }

    /// Whether this poll is to leave any recheck to the next. It must be called at every poll.
    ///
    /// On the probe's session a recheck holds up the report, so news goes first, unless every poll has some. The first
    /// recheck is of everything, and stays in the poll that a crowded host's targets take turns to make.
    pub(super) fn puts_off(&mut self, would_delay_news: bool) -> bool {
        self.has_put_off = would_delay_news && self.has_rechecked && !self.has_put_off;
        self.has_put_off
    }

    /// The recheck to make next, where this many targets divide the host's budget.
    pub(super) fn due(&self, left: LooseEnds, targets: u32, now: Instant) -> Option<Due> {
        // A full reading can tell a missed change from a lagging name only once the names have been confirmed.
        let grace = if left.new_names { FULL_GRACE } else { Duration::ZERO };
        let depth = if now >= self.full_ended_at + FULL_INTERVAL.max(self.full_cost * FULL_SHARE * targets) + grace {
            Depth::Everything
        } else if left.texts_to_print || (left.need_confirming() && now >= self.confirm_allowed_at) {
            Depth::Unconfirmed
        } else {
            return None;
        };
        let at = if left.need_confirming() { now.max(self.changed_at + CONFIRM_DELAY) } else { now };
        Some(Due { depth, at })
    }

    /// Takes in a recheck that has ended, and gives the part of its cost that counts against the host's budget. The
    /// first recheck is made only once, so none of its cost does.
    pub(super) fn note_recheck(&mut self, depth: Depth, cost: Duration, now: Instant) -> Duration {
        let is_first = !mem::replace(&mut self.has_rechecked, true);
        // The first recheck confirms the first reading, and so is of everything too.
        if depth == Depth::Everything || is_first {
            self.full_ended_at = now;
            self.full_cost = cost;
        } else {
            self.confirm_allowed_at = now + CONFIRM_REST.max(cost * CONFIRM_SHARE);
        }
        if is_first { Duration::ZERO } else { cost }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: LooseEnds = LooseEnds { texts_to_print: false, new_names: false, unconfirmed_slices: false };
    const NEW_NAMES: LooseEnds = LooseEnds { new_names: true, ..NONE };

    fn millis(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    /// A schedule whose first recheck took this long, and has just ended.
    fn after_first_recheck(cost: Duration) -> (Schedule, Instant) {
        let now = Instant::now();
        let mut schedule = Schedule::new(now);
        schedule.note_recheck(Depth::Unconfirmed, cost, now);
        (schedule, now)
    }

    /// How many whole seconds pass until a recheck of this depth is due.
    fn seconds_until(schedule: &Schedule, depth: Depth, left: LooseEnds, targets: u32, from: Instant) -> Option<u64> {
        let due = |seconds| schedule.due(left, targets, from + Duration::from_secs(seconds));
        (0..1000).find(|seconds| due(*seconds).is_some_and(|due| due.depth == depth))
    }

    #[test]
    fn a_change_is_confirmed_only_when_every_backend_has_had_time_to_hear_of_it() {
        let (mut schedule, start) = after_first_recheck(millis(1));
        schedule.note_change(start + millis(1000));
        for left in [NEW_NAMES, LooseEnds { unconfirmed_slices: true, ..NONE }] {
            let due = schedule.due(left, 1, start + millis(1100));
            assert_eq!(due, Some(Due { depth: Depth::Unconfirmed, at: start + millis(1300) }));
        }
        assert_eq!(schedule.due(NONE, 1, start + millis(1100)), None);
    }

    #[test]
    fn second_readings_rest_for_longer_when_they_cost_more_but_texts_to_print_do_not_wait() {
        for (cost, rest) in [(10, 2), (500, 10)] {
            let (mut schedule, now) = after_first_recheck(millis(1));
            schedule.note_recheck(Depth::Unconfirmed, millis(cost), now);
            assert_eq!(seconds_until(&schedule, Depth::Unconfirmed, NEW_NAMES, 1, now), Some(rest));
            let texts = LooseEnds { texts_to_print: true, ..NONE };
            assert_eq!(schedule.due(texts, 1, now), Some(Due { depth: Depth::Unconfirmed, at: now }));
        }
    }

    #[test]
    fn the_full_readings_of_a_hosts_targets_take_a_hundredth_of_the_time_at_most() {
        for (cost, targets, seconds) in [(100, 1, 55), (2000, 1, 200), (100, 30, 300)] {
            let (schedule, now) = after_first_recheck(millis(cost));
            assert_eq!(seconds_until(&schedule, Depth::Everything, NONE, targets, now), Some(seconds));
        }
    }

    #[test]
    fn a_full_reading_waits_a_little_for_changes_to_pause_but_not_for_ever() {
        let (schedule, now) = after_first_recheck(millis(1));
        assert_eq!(seconds_until(&schedule, Depth::Everything, NEW_NAMES, 1, now), Some(60));
    }

    #[test]
    fn news_puts_off_no_two_rechecks_in_a_row_and_never_the_first() {
        assert!(!Schedule::new(Instant::now()).puts_off(true));
        let (mut schedule, _) = after_first_recheck(millis(1));
        assert_eq!([true, true, true, false].map(|news| schedule.puts_off(news)), [true, false, true, false]);
    }

    #[test]
    fn every_recheck_but_the_first_counts_against_the_budget() {
        let (mut schedule, now) = (Schedule::new(Instant::now()), Instant::now());
        let counted = [(); 2].map(|()| schedule.note_recheck(Depth::Unconfirmed, millis(40), now));
        assert_eq!(counted, [Duration::ZERO, millis(40)]);
    }
}
