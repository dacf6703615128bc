//! How long to rest between polls of a host, so that all the work that they cause stays within a budget.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use crate::model::HostName;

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

/// A target with a pool holds up to four sessions, and PostgreSQL allows 100 in all by default.
const MOST_TARGETS_WITH_POOLS: u32 = 3;

/// Each host has one budget, which the targets that poll it divide among themselves.
#[derive(Default)]
pub struct Budgets(Mutex<BTreeMap<HostName, Weak<()>>>);

/// One target's part of a host's budget. There are as many parts as clones.
#[derive(Default)]
pub(super) struct Share(Arc<()>);

impl Budgets {
    pub(super) fn share(&self, host: &HostName) -> Share {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, budget| budget.strong_count() > 0);
        let budget = all.get(host).and_then(Weak::upgrade).unwrap_or_default();
        all.insert(host.clone(), Arc::downgrade(&budget));
        Share(budget)
    }
}

pub(super) struct Pace {
    share: Share,
    longest: Duration,
    owed: Duration,
    allowance: Duration,
}

impl Pace {
    /// No rest is so long that it puts the lease at risk, whatever the budget.
    pub(super) fn new(lease: Duration, share: Share) -> Self {
        Self {
            share,
            longest: (lease / 4).clamp(SHORTEST_REST, LONGEST_REST),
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
        rest.saturating_mul(self.targets()).min(self.longest)
    }

    /// Whether so many targets poll the host that a pool for each would use up its connections.
    pub(super) fn is_crowded(&self) -> bool {
        self.targets() > MOST_TARGETS_WITH_POOLS
    }

    fn targets(&self) -> u32 {
        u32::try_from(Arc::strong_count(&self.share.0)).unwrap_or(u32::MAX)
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
            let (mut pace, cost) = (Pace::new(LEASE, Share::default()), Duration::from_millis(millis));
            let costs = (0..10_000).map(|poll| if poll % every == 0 { cost } else { Duration::ZERO });
            let rested: Duration = costs.map(|cost| pace.rest_after(Duration::ZERO, cost)).sum();
            let share = (cost * (10_000 / every)).div_duration_f64(rested);
            assert!((0.03..0.04).contains(&share), "{millis} ms in every {every} polls took {share}");
        }
    }

    #[test]
    fn the_targets_on_one_host_divide_its_budget_for_as_long_as_they_are_there() {
        let (budgets, host) = (Budgets::default(), |port| HostName { host: "db".to_owned(), port });
        let mut pace = Pace::new(LEASE, budgets.share(&host(1)));
        let mut rest_beside = |others: Vec<Share>| (pace.rest_after(Duration::ZERO, Duration::ZERO), others).0;
        assert_eq!(rest_beside(vec![budgets.share(&host(2))]), SHORTEST_REST);
        assert_eq!(rest_beside(vec![budgets.share(&host(1)), budgets.share(&host(1))]), SHORTEST_REST * 3);
        assert_eq!(rest_beside((0..100).map(|_| budgets.share(&host(1))).collect()), LONGEST_REST);
        assert_eq!(rest_beside(Vec::new()), SHORTEST_REST);
    }

    #[test]
    fn the_few_readings_of_one_migration_do_not_slow_the_pace() {
        let mut pace = Pace::new(LEASE, Share::default());
        for _ in 0..10 {
            assert_eq!(pace.rest_after(Duration::from_millis(1), Duration::from_millis(40)), SHORTEST_REST);
        }
    }

    #[test]
    fn no_cost_makes_a_rest_longer_than_a_quarter_of_the_lease_and_the_pace_recovers() {
        let mut pace = Pace::new(Duration::from_secs(2), Share::default());
        assert_eq!(pace.rest_after(Duration::from_secs(3600), Duration::ZERO), Duration::from_millis(500));
        assert_eq!((0..200).map(|_| pace.rest_after(Duration::ZERO, Duration::ZERO)).last(), Some(SHORTEST_REST));
    }
}
