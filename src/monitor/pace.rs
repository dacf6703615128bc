//! How long to rest between polls of a host, so that all the work that they cause stays within a budget.

use std::time::Duration;

const SHORTEST_REST: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_secs(1);
/// Resting this many times the cost of the work keeps PostgreSQL's load, with logins, under 5% of a core.
const REST_PER_COST: u32 = 30;
/// What is owed is spread over this many rests, so that one reading does not delay the next poll by much.
const SPREAD: u32 = 16;
/// Work from long ago is forgiven, since a slower pace would no longer relieve anything.
const MOST_OWED: Duration = Duration::from_secs(60);
/// Readings may take this long before they slow the pace, so that the steps of one migration are each seen promptly.
const ALLOWANCE: Duration = Duration::from_millis(500);
/// The allowance comes back at one part in this many of the time.
const REST_PER_ALLOWANCE: u32 = 200;

pub(super) struct Pace {
    freshness: Duration,
    longest: Duration,
    owed: Duration,
    allowance: Duration,
}

impl Pace {
    /// `freshness` is how old an observation may get, as by the lease. No rest puts that at risk, whatever the budget.
    pub(super) fn new(freshness: Duration) -> Self {
        Self {
            freshness,
            longest: (freshness / 4).clamp(SHORTEST_REST, LONGEST_REST),
            owed: Duration::ZERO,
            allowance: ALLOWANCE,
        }
    }

    /// The rest after a poll that cost PostgreSQL this much to tell whether anything had changed, and to read what had.
    pub(super) fn rest_after(&mut self, checking: Duration, reading: Duration) -> Duration {
        let allowed = reading.min(self.allowance);
        self.allowance -= allowed;
        self.owed = (self.owed + (checking + reading - allowed) * REST_PER_COST).min(MOST_OWED);
        let rest = (self.owed / SPREAD).clamp(SHORTEST_REST, self.longest);
        self.owed = self.owed.saturating_sub(rest);
        self.allowance = (self.allowance + rest / REST_PER_ALLOWANCE).min(ALLOWANCE);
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

    #[test]
    fn rare_large_readings_count_against_the_budget_as_small_frequent_ones_do() {
        for (every, millis) in [(1, 10), (10, 100), (100, 1000)] {
            let (mut pace, cost) = (Pace::new(LEASE), Duration::from_millis(millis));
            let costs = (0..10_000).map(|poll| if poll % every == 0 { cost } else { Duration::ZERO });
            let rested: Duration = costs.map(|cost| pace.rest_after(Duration::ZERO, cost)).sum();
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
    fn the_few_readings_of_one_migration_do_not_slow_the_pace() {
        let mut pace = Pace::new(LEASE);
        for _ in 0..10 {
            assert_eq!(pace.rest_after(Duration::from_millis(1), Duration::from_millis(40)), SHORTEST_REST);
        }
    }

    #[test]
    fn no_cost_makes_a_rest_longer_than_a_quarter_of_the_lease_and_the_pace_recovers() {
        let mut pace = Pace::new(Duration::from_secs(2));
        assert_eq!(pace.rest_after(Duration::from_secs(3600), Duration::ZERO), Duration::from_millis(500));
        assert_eq!((0..200).map(|_| pace.rest_after(Duration::ZERO, Duration::ZERO)).last(), Some(SHORTEST_REST));
    }
}
