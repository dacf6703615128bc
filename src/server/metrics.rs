//! `/metrics`. It needs no credentials, so it has codes and counts, and no findings.

use std::{fmt, sync::atomic::AtomicU64};

use prometheus_client::{
    encoding::{EncodeMetric, MetricEncoder, text::encode},
    metrics::{
        MetricType,
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::Histogram,
        info::Info,
    },
    registry::Registry,
};
use strum::VariantArray;
use tokio::time::Instant;

use super::state::ServerState;
use crate::{
    model::verdict::{Check, Class},
    monitor::{MAX_SUBJECTS, Meters, Overview, SubjectSummary},
};

/// The names and values of a series' labels.
type Labels = Vec<(&'static str, String)>;
type Gauges = Family<Labels, Gauge<f64, AtomicU64>>;

/// One scrape. Its series are made afresh, so that what has gone has none.
struct Scrape(Registry);

/// One target, at the time of a scrape.
struct Target<'a> {
    name: Option<&'a str>,
    overview: Overview,
    meters: &'a Meters,
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, value.to_owned())).into()
}

impl Target<'_> {
    fn labels<const N: usize>(&self, pairs: [(&'static str, &str); N]) -> Labels {
        self.name.map(|name| ("target", name.to_owned())).into_iter().chain(labels(pairs)).collect()
    }

    fn defaults(&self) -> impl Iterator<Item = &SubjectSummary> {
        self.overview.subjects.iter().filter(|summary| summary.is_default)
    }
}

impl ServerState {
    pub(super) fn metrics(&self) -> Result<String, fmt::Error> {
        let monitors = self.targets.all();
        let targets: Vec<Target> = monitors
            .iter()
            .map(|it| Target { name: it.target(), overview: it.overview(), meters: it.meters() })
            .collect();
        let mut scrape = Scrape(Registry::with_prefix("readygate"));
        scrape.0.register("build", "The version", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        verdicts(&mut scrape, &targets);
        subscribers(&mut scrape, &targets, self.targets.unrouted_streams());
        hosts(&mut scrape, &targets);
        // The limit on subjects is for each target, so the fullest stands for all.
        let subjects = targets.iter().map(|target| target.overview.audited.saturating_sub(target.defaults().count()));
        self.load(&mut scrape, subjects.max().unwrap_or_default());
        self.credentials(&mut scrape);
        let mut text = String::new();
        encode(&mut text, &scrape.0).map(|()| text)
    }

    fn load(&self, scrape: &mut Scrape, subjects: usize) {
        let quotas = &self.quotas;
        let in_use = scrape.gauges("in_use", "How much of a limited resource is in use");
        let limits = scrape.gauges("limit", "The limit on a resource");
        let refusals = scrape.counters("refusals", "Callers turned away");
        let resources = [&quotas.connections, &quotas.http_connections, &quotas.streams, &quotas.health_checks]
            .map(|quota| (quota.resource, quota.in_use(), quota.limit, &quota.refused));
        let refused =
            |reason, count: &Counter| refusals.get_or_create(&labels([("reason", reason)])).inc_by(count.get());
        for (resource, used, limit, count) in
            resources.into_iter().chain([("subjects", subjects, MAX_SUBJECTS, &quotas.subjects_refused)])
        {
            in_use.get_or_create(&labels([("resource", resource)])).set(used as f64);
            limits.get_or_create(&labels([("resource", resource)])).set(limit as f64);
            refused(resource, count);
        }
        refused("credentials", &quotas.credentials_refused);
        refused("handshake", &quotas.handshakes_failed);

        let requests = scrape.counters("requests", "Calls of readygate.v1.Readiness");
        for (method, calls) in self.requests.counts() {
            requests.get_or_create(&labels([("method", method)])).inc_by(calls);
        }
    }

    fn credentials(&self, scrape: &mut Scrape) {
        let outdated = self.access.is_outdated().into();
        scrape.gauge("credentials_outdated", "Whether a changed certificate or token file was refused", outdated);
        if let Some(expiry) = self.access.certificate_expiry() {
            scrape.gauge("certificate_expiry_timestamp_seconds", "When the certificate expires", expiry.as_secs_f64());
        }
    }
}

fn verdicts(scrape: &mut Scrape, targets: &[Target]) {
    let ready = scrape.gauges("ready", "Whether the contract is ready, with its recorded roles");
    let verdicts = scrape.gauges("verdict", "Whether this is the contract's code");
    let lease = scrape.gauges("lease_remaining_seconds", "How long ready would hold with no further observation");
    let warnings = scrape.gauges("warnings", "How many warnings the contract's verdict has, other than drift");
    let drift = scrape.gauges("drift", "How many differences from the contract close nothing, by their class");
    let transitions = scrape.counters("transitions", "Changes of the contract's verdict, by the new code");

    let now = Instant::now();
    let codes: Vec<String> = Check::VARIANTS.iter().map(|check| check.code().to_string()).collect();
    for target in targets {
        for SubjectSummary { subject, status, .. } in target.defaults() {
            let (verdict, contract) = (status.verdict_at(now), target.labels([("contract", &subject.contract)]));
            ready.get_or_create(&contract).set(verdict.is_ready().into());
            lease.get_or_create(&contract).set(status.lease_at(now).map_or(0.0, |it| (it.ends - now).as_secs_f64()));
            warnings
                .get_or_create(&contract)
                .set(verdict.warnings.iter().filter(|it| it.class.is_none()).count() as f64);
            for (class, count) in [(Class::Safe, verdict.drift.safe), (Class::Risky, verdict.drift.risky)] {
                let series = target.labels([("contract", &subject.contract), ("class", &class.to_string())]);
                drift.get_or_create(&series).set(count.into());
            }
            // Each series starts at zero, so that its first transition shows as an increase.
            for code in codes.iter().map(String::as_str).chain(["ready"]) {
                let series = target.labels([("contract", &subject.contract), ("code", code)]);
                verdicts.get_or_create(&series).set((verdict.standing() == code).into());
                transitions.get_or_create(&series).inc_by(target.meters.transitions(&subject.contract, code));
            }
        }
    }
}

/// Subscribers to contracts that are not loaded are counted together, since callers choose those names. So are those
/// that no target can take.
fn subscribers(scrape: &mut Scrape, targets: &[Target], unrouted: usize) {
    let (counts, now) = (scrape.gauges("subscribers", "Watch streams, of any role"), Instant::now());
    for target in targets {
        for SubjectSummary { subject, status, subscribers, .. } in &target.overview.subjects {
            let contract = if status.contract.is_some() { &subject.contract } else { "unknown" };
            for ready in [true, false] {
                let count = if status.lease_at(now).is_some() == ready { *subscribers } else { 0 };
                counts
                    .get_or_create(&target.labels([("contract", contract), ("ready", &ready.to_string())]))
                    .inc_by(count as f64);
            }
        }
    }
    if unrouted > 0 {
        counts.get_or_create(&labels([("contract", "unknown"), ("ready", "false")])).inc_by(unrouted as f64);
    }
}

fn hosts(scrape: &mut Scrape, targets: &[Target]) {
    let up = scrape.gauges("host_up", "Whether the host answered the latest poll");
    let primary = scrape.gauges("host_primary", "Whether the host calls itself the primary");
    let timeline = scrape.gauges("host_timeline", "A primary's timeline");
    let lag = scrape.gauges("standby_lag_seconds", "At most how far behind a standby is, where the target has max_lag");
    let missed = scrape.counters("missed_changes", "Changes of the catalog that only the periodic full reading found");
    let mut polls = Vec::new();
    for target in targets {
        for host in &target.overview.hosts {
            let series = target.labels([("host", &host.name)]);
            up.get_or_create(&series).set(host.trouble.is_none().into());
            primary.get_or_create(&series).set(host.primary.into());
            if let Some(time) = host.lag {
                lag.get_or_create(&series).set(time.as_secs_f64());
            }
            if let Some(number) = host.timeline {
                timeline.get_or_create(&series).set(number.into());
            }
        }
        for (host, meters) in target.meters.hosts() {
            let series = target.labels([("host", &host)]);
            missed.get_or_create(&series).inc_by(meters.missed_changes.get());
            polls.push((series, meters.polls));
        }
    }
    scrape.0.register("observation_duration_seconds", "How long a poll of the host took", Histograms(polls));
}

/// Histograms that were kept apart, as one family. A `Family` can hold only those that it has made itself.
#[derive(Debug)]
struct Histograms(Vec<(Labels, Histogram)>);

impl EncodeMetric for Histograms {
    fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        self.0.iter().try_for_each(|(labels, histogram)| histogram.encode(encoder.encode_family(labels)?))
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Histogram
    }
}

impl Scrape {
    fn gauge(&mut self, name: &str, help: &str, value: f64) {
        self.0.register(name, help, ConstGauge::new(value));
    }

    fn gauges(&mut self, name: &str, help: &str) -> Gauges {
        let family = Gauges::default();
        self.0.register(name, help, family.clone());
        family
    }

    fn counters(&mut self, name: &str, help: &str) -> Family<Labels, Counter> {
        let family = Family::default();
        self.0.register(name, help, family.clone());
        family
    }
}
