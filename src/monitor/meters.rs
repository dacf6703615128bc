//! What the monitor counts. Every label comes from the operator's contracts and URL, never from a caller.

use std::{collections::BTreeMap, sync::Mutex};

use prometheus_client::metrics::{
    counter::Counter,
    histogram::{Histogram, exponential_buckets},
};

use super::lock::locked;
use crate::{model::verdict::Verdict, postgres::HostReport};

/// The metrics of one target that cannot be worked out at a scrape. They go when the target does.
#[derive(Default)]
pub struct Meters {
    /// By contract and new code, for contracts with their recorded roles.
    transitions: Mutex<BTreeMap<(String, String), u64>>,
    hosts: Mutex<BTreeMap<String, HostMeters>>,
}

/// What is counted of one host.
#[derive(Clone)]
pub struct HostMeters {
    /// How many seconds each poll took.
    pub polls: Histogram,
    /// The changes that only a full reading found.
    pub missed_changes: Counter,
}

impl Meters {
    /// How often the contract's verdict has changed to this code, or to `ready`.
    pub fn transitions(&self, contract: &str, code: &str) -> u64 {
        locked(&self.transitions).get(&(contract.to_owned(), code.to_owned())).copied().unwrap_or_default()
    }

    /// By address, each host that has been polled.
    pub fn hosts(&self) -> BTreeMap<String, HostMeters> {
        locked(&self.hosts).clone()
    }

    pub(super) fn forget_hosts(&self) {
        locked(&self.hosts).clear();
    }

    pub(super) fn count_transition(&self, verdict: &Verdict) {
        *locked(&self.transitions).entry((verdict.contract.clone(), verdict.standing().to_owned())).or_default() += 1;
    }

    pub(super) fn count_poll(&self, HostReport { host, began, ended, work, .. }: &HostReport) {
        let from_a_millisecond_to_8_seconds = exponential_buckets(0.001, 2.0, 14);
        let new = || HostMeters {
            polls: Histogram::new(from_a_millisecond_to_8_seconds),
            missed_changes: Counter::default(),
        };
        let mut hosts = locked(&self.hosts);
        let meters = hosts.entry(host.name.to_string()).or_insert_with(new);
        meters.polls.observe((*ended - *began).as_secs_f64());
        meters.missed_changes.inc_by(u64::from(work.missed_change));
    }
}
