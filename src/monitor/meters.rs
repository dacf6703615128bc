//! What the monitor counts. Every label comes from the operator's contracts and URL, never from a caller.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use opentelemetry::{KeyValue, metrics::Meter};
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
///
/// An OTLP export takes these locks while it holds the SDK's own, so the SDK must never be called under them.
pub struct Meters {
    contracts: Mutex<BTreeMap<Subject, ContractMeters>>,
    hosts: Mutex<BTreeMap<String, HostMeters>>,
    /// The hosts' `polls`, for OTLP. It has no way to read a histogram that is kept elsewhere, as it reads the other metrics.
    exported_polls: opentelemetry::metrics::Histogram<f64>,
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
    /// The changes that only a full reading found.
    pub missed_changes: Counter,
}

impl Meters {
    pub(super) fn new(meter: &Meter) -> Self {
        let metric = Metric::ObservationDurationSeconds;
        let (name, unit) = metric.otlp_name_and_unit();
        let polls = meter.f64_histogram(name).with_unit(unit).with_description(metric.description());
        let exported_polls = polls.with_boundaries(poll_buckets().collect()).build();
        Self { contracts: Mutex::default(), hosts: Mutex::default(), exported_polls }
    }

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
        let mut labels = vec![KeyValue::new("host", host.name.to_string())];
        labels.extend(target.map(|target| KeyValue::new("target", target.to_owned())));
        self.exported_polls.record(seconds, &labels);

        let mut hosts = locked(&self.hosts);
        let meters = hosts.entry(host.name.to_string()).or_default();
        meters.polls.observe(seconds);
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

impl Default for HostMeters {
    fn default() -> Self {
        Self { polls: Histogram::new(poll_buckets()), missed_changes: Counter::default() }
    }
}

/// From a millisecond to 8 seconds.
fn poll_buckets() -> impl Iterator<Item = f64> {
    exponential_buckets(0.001, 2.0, 14)
}

#[cfg(test)]
mod tests {
    use std::{
        sync::{Arc, mpsc},
        thread,
    };

    use opentelemetry::metrics::MeterProvider;
    use opentelemetry_sdk::metrics::{InMemoryMetricExporter, SdkMeterProvider};

    use super::*;
    use crate::{audit::testing::host, model::Server};

    #[test]
    fn the_first_poll_of_a_host_does_not_wait_for_an_export_that_is_reading_the_meters() {
        let provider = SdkMeterProvider::builder().with_periodic_exporter(InMemoryMetricExporter::default()).build();
        let meter = provider.meter("readygate");
        let meters = Arc::new(Meters::new(&meter));
        let (outcome, outcomes) = mpsc::channel();
        let during_an_export = move || {
            let (meters, (counted, counts)) = (meters.clone(), mpsc::channel());
            thread::spawn(move || {
                meters.count_poll(None, &HostReport::of(host("primary", Server::default()), Instant::now()));
                let _ = counted.send(meters.hosts().len());
            });
            let _ = outcome.send(counts.recv_timeout(Duration::from_secs(10)));
        };
        meter.u64_observable_gauge("probe").with_callback(move |_| during_an_export()).build();
        provider.force_flush().unwrap();
        assert_eq!(outcomes.recv().unwrap(), Ok(1));
    }
}
