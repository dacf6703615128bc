//! What the monitor counts. Every label comes from the operator's contracts and URL, never from a caller.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use opentelemetry::{KeyValue, global};
use prometheus_client::metrics::{
    counter::Counter,
    histogram::{Histogram, exponential_buckets},
};
use tokio::time::Instant;

use super::{metric::Metric, status::Change};
use crate::{
    model::{lock::locked, verdict::Subject},
    postgres::HostReport,
};

/// The metrics of one target that cannot be worked out at a scrape. They go when the target does.
#[derive(Default)]
pub struct Meters {
    contracts: Mutex<BTreeMap<Subject, ContractMeters>>,
    hosts: Mutex<BTreeMap<String, HostMeters>>,
}

/// What is counted of one contract, with its recorded roles.
#[derive(Clone, Default)]
pub struct ContractMeters {
    /// By the new code, or `ready`.
    transitions: BTreeMap<String, u64>,
    /// By code, without the time since the last transition.
    closed: BTreeMap<String, Duration>,
    /// While it is closed after having been ready, its code, and since when it has had that.
    closed_since: Option<(String, Instant)>,
}

/// What is counted of one host.
#[derive(Clone)]
pub struct HostMeters {
    /// How many seconds each poll took.
    pub polls: Histogram,
    /// The same, for OTLP. It has no way to read a histogram that is kept elsewhere, as it reads the other metrics.
    exported_polls: opentelemetry::metrics::Histogram<f64>,
    exported_labels: Vec<KeyValue>,
    /// The changes that only a full reading found.
    pub missed_changes: Counter,
}

impl Meters {
    /// What has been counted of a contract's default subject.
    pub fn contract(&self, subject: &Subject) -> ContractMeters {
        locked(&self.contracts).get(subject).cloned().unwrap_or_default()
    }

    /// By address, each host that has been polled.
    pub fn hosts(&self) -> BTreeMap<String, HostMeters> {
        locked(&self.hosts).clone()
    }

    pub(super) fn forget_hosts(&self) {
        locked(&self.hosts).clear();
    }

    /// Only a contract's default subject is counted, and no longer once the contract has been removed.
    pub(super) fn count_transition(&self, subject: &Subject, Change { verdict, at }: &Change, is_default: bool) {
        let mut contracts = locked(&self.contracts);
        if !is_default {
            contracts.remove(subject);
            return;
        }
        let meters = contracts.entry(subject.clone()).or_default();
        *meters.transitions.entry(verdict.standing().to_owned()).or_default() += 1;
        let mut from = *at;
        if let Some((code, since)) = meters.closed_since.take() {
            // A scrape may have counted past `at` already, and a counter must never go back.
            from = Instant::now();
            *meters.closed.entry(code).or_default() += from - since;
        }
        if !verdict.is_ready() && verdict.closings > 0 {
            meters.closed_since = Some((verdict.standing().to_owned(), from));
        }
    }

    pub(super) fn count_poll(
        &self,
        target: Option<&str>,
        HostReport { host, polled_at, ended, work, .. }: &HostReport,
    ) {
        let seconds = (*ended - *polled_at).as_secs_f64();
        let mut hosts = locked(&self.hosts);
        let meters = hosts.entry(host.name.to_string()).or_insert_with_key(|host| HostMeters::new(target, host));
        meters.polls.observe(seconds);
        meters.exported_polls.record(seconds, &meters.exported_labels);
        meters.missed_changes.inc_by(u64::from(work.missed_change));
    }
}

impl ContractMeters {
    /// How often the verdict has changed to this code, or to `ready`.
    pub fn transitions(&self, code: &str) -> u64 {
        self.transitions.get(code).copied().unwrap_or_default()
    }

    /// How long it has been closed with this code. The time before it was first ready does not count.
    pub fn time_closed(&self, code: &str, now: Instant) -> Duration {
        let so_far = self.closed_since.as_ref().filter(|(current, _)| current == code).map(|(_, since)| now - *since);
        self.closed.get(code).copied().unwrap_or_default() + so_far.unwrap_or_default()
    }
}

impl HostMeters {
    fn new(target: Option<&str>, host: &str) -> Self {
        let mut exported_labels = vec![KeyValue::new("host", host.to_owned())];
        exported_labels.extend(target.map(|target| KeyValue::new("target", target.to_owned())));
        let from_a_millisecond_to_8_seconds: Vec<f64> = exponential_buckets(0.001, 2.0, 14).collect();
        let (metric, meter) = (Metric::ObservationDurationSeconds, global::meter("readygate"));
        let (name, unit) = metric.otlp_name_and_unit();
        let exported = meter.f64_histogram(name).with_unit(unit).with_description(metric.description());
        Self {
            polls: Histogram::new(from_a_millisecond_to_8_seconds.clone()),
            exported_polls: exported.with_boundaries(from_a_millisecond_to_8_seconds).build(),
            exported_labels,
            missed_changes: Counter::default(),
        }
    }
}
