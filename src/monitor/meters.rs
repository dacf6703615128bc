//! What the monitor counts. Every label comes from the operator's contracts and URL, never from a caller.

use prometheus_client::metrics::{
    counter::Counter,
    family::Family,
    histogram::{Histogram, exponential_buckets},
};

use crate::{model::verdict::Verdict, postgres::HostReport};

/// The names and values of a series' labels.
pub type Labels = Vec<(&'static str, String)>;

/// The metrics that cannot be worked out at a scrape.
pub struct Meters {
    /// Transitions, by contract and new code, for contracts with their recorded roles.
    pub transitions: Family<Labels, Counter>,
    /// How many seconds each poll took, by host.
    pub observations: Family<Labels, Histogram>,
    /// By host, the changes that only a full reading found.
    pub missed_changes: Family<Labels, Counter>,
}

/// The labels of one series.
pub fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, value.to_owned())).into()
}

impl Meters {
    pub(super) fn new() -> Self {
        let from_a_millisecond_to_8_seconds = || Histogram::new(exponential_buckets(0.001, 2.0, 14));
        Self {
            transitions: Family::default(),
            observations: Family::new_with_constructor(from_a_millisecond_to_8_seconds),
            missed_changes: Family::default(),
        }
    }

    pub(super) fn count_transition(&self, verdict: &Verdict) {
        self.transitions.get_or_create(&labels([("contract", &verdict.contract), ("code", verdict.standing())])).inc();
    }

    pub(super) fn count_poll(&self, HostReport { host, began, ended, work, .. }: &HostReport) {
        let series = labels([("host", &host.name.to_string())]);
        self.observations.get_or_create(&series).observe((*ended - *began).as_secs_f64());
        self.missed_changes.get_or_create(&series).inc_by(u64::from(work.missed_change));
    }
}
