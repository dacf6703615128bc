//! How long to rest between polls of a host, so that all the work that they cause stays within a budget.

use std::time::Duration;

use crate::postgres::Work;

const SHORTEST_REST: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_secs(1);
/// Resting this many times the cost of the work keeps PostgreSQL's load, with logins, under 5% of a core.
const REST_PER_COST: u32 = 30;
/// What is owed is spread over this many rests, so that one reading does not delay the next poll by much.
const SPREAD: u32 = 16;
/// Work from long ago is forgiven, since a slower pace would no longer relieve anything.
const MOST_OWED: Duration = Duration::from_secs(60);
/// Readings of changes may take this long before they slow the pace, so that each step of a migration is seen promptly.
/// On 1,000 tables it pays for some fifty steps.
const FOR_CHANGES: Allowance = Allowance::new(Duration::from_secs(5), 500);
/// Full readings have an allowance of their own, or those of a large catalog would leave none for a migration.
const FOR_FULL_READINGS: Allowance = Allowance::new(Duration::from_millis(500), 200);

pub(super) struct Pace {
    freshness: Duration,
    longest: Duration,
    owed: Duration,
    for_changes: Allowance,
    for_full_readings: Allowance,
}

/// Work that does not count against the budget.
struct Allowance {
    left: Duration,
    most: Duration,
    /// It comes back at one part in this many of the time.
    rest_per_refill: u32,
}

impl Allowance {
    const fn new(most: Duration, rest_per_refill: u32) -> Self {
        Self { left: most, most, rest_per_refill }
    }

    /// Pays as much of the cost as it can, and gives the remainder.
    fn pay(&mut self, cost: Duration) -> Duration {
        let paid = cost.min(self.left);
        self.left -= paid;
        cost - paid
    }

    fn refill(&mut self, rest: Duration) {
        self.left = (self.left + rest / self.rest_per_refill).min(self.most);
    }
}

impl Pace {
    /// `freshness` is how old an observation may get, as by the lease. No rest puts that at risk, whatever the budget.
    pub(super) fn new(freshness: Duration) -> Self {
        Self {
            freshness,
            longest: (freshness / 4).clamp(SHORTEST_REST, LONGEST_REST),
            owed: Duration::ZERO,
            for_changes: FOR_CHANGES,
            for_full_readings: FOR_FULL_READINGS,
        }
    }

    /// The rest after a poll that caused PostgreSQL this work.
    pub(super) fn rest_after(&mut self, work: &Work) -> Duration {
        let cost = work.checking + self.for_changes.pay(work.reading) + self.for_full_readings.pay(work.full_reading);
        self.owed = (self.owed + cost * REST_PER_COST).min(MOST_OWED);
        let rest = (self.owed / SPREAD).clamp(SHORTEST_REST, self.longest);
        self.owed = self.owed.saturating_sub(rest);
        self.for_changes.refill(rest);
        self.for_full_readings.refill(rest);
        rest
    }

    /// That rest, where this many targets divide the host's budget. A longer lease lets it pass the usual longest.
    pub(super) fn divided(&self, rest: Duration, targets: u32) -> Duration {
        rest.saturating_mul(targets).min(self.longest.max(self.freshness / 4))
    }

    /// The rest after a login that PostgreSQL refused. It logs each one, and the cause is seldom gone in a moment.
    pub(super) fn rest_after_refusal(&self) -> Duration {
        self.longest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEASE: Duration = Duration::from_secs(5);

    fn reading(millis: u64) -> Work {
        Work { reading: Duration::from_millis(millis), ..Work::default() }
    }

    /// The rest after a full reading of this length, and the polls of the minute that follows.
    fn rest_around_full_reading(pace: &mut Pace, millis: u64) -> Duration {
        let first = pace.rest_after(&Work { full_reading: Duration::from_millis(millis), ..Work::default() });
        first + (1..600).map(|_| pace.rest_after(&Work::default())).sum::<Duration>()
    }

    #[test]
    fn rare_large_readings_count_against_the_budget_as_small_frequent_ones_do() {
        for (every, millis) in [(1, 10), (10, 100), (100, 1000)] {
            let (mut pace, cost) = (Pace::new(LEASE), Duration::from_millis(millis));
            let polls = (0..10_000).map(|poll| reading(if poll % every == 0 { millis } else { 0 }));
            let rested: Duration = polls.map(|work| pace.rest_after(&work)).sum();
            let share = (cost * (10_000 / every)).div_duration_f64(rested);
            assert!((0.03..0.04).contains(&share), "{millis} ms in every {every} polls took {share}");
        }
    }

    #[test]
    fn targets_divide_a_hosts_budget_up_to_a_quarter_of_the_lease() {
        let divided =
            |lease, targets| Pace::new(Duration::from_secs(lease)).divided(SHORTEST_REST, targets).as_millis();
        assert_eq!([divided(20, 1), divided(20, 3), divided(20, 100), divided(4, 100)], [100, 300, 5000, 1000]);
    }

    #[test]
    fn the_steps_of_a_long_migration_do_not_slow_the_pace_even_after_an_hour_of_costly_full_readings() {
        let mut pace = Pace::new(LEASE);
        for _ in 0..60 {
            rest_around_full_reading(&mut pace, 600);
        }
        for _ in 0..50 {
            assert_eq!(pace.rest_after(&Work { checking: Duration::from_millis(1), ..reading(100) }), SHORTEST_REST);
        }
    }

    #[test]
    fn only_costly_full_readings_slow_the_pace() {
        for (millis, is_slowed) in [(250, false), (600, true)] {
            let mut pace = Pace::new(LEASE);
            let last = (0..10).map(|_| rest_around_full_reading(&mut pace, millis)).last().unwrap();
            assert_eq!(last > SHORTEST_REST * 600, is_slowed, "{millis} ms");
        }
    }

    #[test]
    fn no_cost_makes_a_rest_longer_than_a_quarter_of_the_lease_and_the_pace_recovers() {
        let mut pace = Pace::new(Duration::from_secs(2));
        assert_eq!(pace.rest_after(&reading(3_600_000)), Duration::from_millis(500));
        assert_eq!((0..200).map(|_| pace.rest_after(&Work::default())).last(), Some(SHORTEST_REST));
    }
}
