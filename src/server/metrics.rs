//! `/metrics`. It needs no credentials, so it has codes and counts, and no findings.

use std::{fmt, sync::atomic::AtomicU64};

use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        info::Info,
    },
    registry::Registry,
};
use strum::VariantArray;
use tokio::time::Instant;

use super::state::ServerState;
use crate::{
    model::verdict::{Check, Class},
    monitor::{HostSummary, Labels, MAX_SUBJECTS, Overview, SubjectSummary, labels},
};

type Gauges = Family<Labels, Gauge<f64, AtomicU64>>;

/// One scrape. Its gauges are made afresh, so that what has gone has no series.
struct Scrape(Registry);

impl ServerState {
    pub(super) fn metrics(&self) -> Result<String, fmt::Error> {
        let Overview { hosts, subjects, audited } = self.monitor.overview();
        let mut scrape = Scrape(Registry::with_prefix("readygate"));
        scrape.0.register("build", "The version", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        self.verdicts(&mut scrape, &subjects);
        subscribers(&mut scrape, &subjects);
        self.hosts(&mut scrape, &hosts);
        self.load(&mut scrape, audited.saturating_sub(subjects.iter().filter(|summary| summary.is_default).count()));
        self.credentials(&mut scrape);
        let mut text = String::new();
        encode(&mut text, &scrape.0).map(|()| text)
    }

    fn verdicts(&self, scrape: &mut Scrape, subjects: &[SubjectSummary]) {
        let ready = scrape.gauges("ready", "Whether the contract is ready, with its recorded roles");
        let verdicts = scrape.gauges("verdict", "Whether this is the contract's code");
        let lease = scrape.gauges("lease_remaining_seconds", "How long ready would hold with no further observation");
        let warnings = scrape.gauges("warnings", "How many warnings the contract's verdict has, other than drift");
        let drift = scrape.gauges("drift", "How many differences from the contract close nothing, by their class");
        let transitions = &self.monitor.meters().transitions;
        scrape.0.register("transitions", "Changes of the contract's verdict, by the new code", transitions.clone());

        let now = Instant::now();
        let codes: Vec<String> = Check::VARIANTS.iter().map(|check| check.code().to_string()).collect();
        for SubjectSummary { subject, status, .. } in subjects.iter().filter(|summary| summary.is_default) {
            let (verdict, contract) = (status.verdict_at(now), labels([("contract", &subject.contract)]));
            ready.get_or_create(&contract).set(verdict.is_ready().into());
            lease.get_or_create(&contract).set(status.lease_at(now).map_or(0.0, |it| (it.ends - now).as_secs_f64()));
            warnings
                .get_or_create(&contract)
                .set(verdict.warnings.iter().filter(|it| it.class.is_none()).count() as f64);
            for (class, count) in [(Class::Safe, verdict.drift.safe), (Class::Risky, verdict.drift.risky)] {
                let series = labels([("contract", &subject.contract), ("class", &class.to_string())]);
                drift.get_or_create(&series).set(count.into());
            }
            for code in codes.iter().map(String::as_str).chain(["ready"]) {
                let series = labels([("contract", &subject.contract), ("code", code)]);
                verdicts.get_or_create(&series).set((verdict.standing() == code).into());
                // Each series starts at zero, so that its first transition shows as an increase.
                drop(transitions.get_or_create(&series));
            }
        }
    }

    fn hosts(&self, scrape: &mut Scrape, hosts: &[HostSummary]) {
        let up = scrape.gauges("host_up", "Whether the host answered the latest poll");
        let primary = scrape.gauges("host_primary", "Whether the host calls itself the primary");
        let timeline = scrape.gauges("host_timeline", "A primary's timeline");
        for host in hosts {
            let series = labels([("host", &host.name)]);
            up.get_or_create(&series).set(host.trouble.is_none().into());
            primary.get_or_create(&series).set(host.primary.into());
            if let Some(number) = host.timeline {
                timeline.get_or_create(&series).set(number.into());
            }
        }
        let observations = self.monitor.meters().observations.clone();
        scrape.0.register("observation_duration_seconds", "How long a poll of the host took", observations);
        let missed = self.monitor.meters().missed_changes.clone();
        scrape.0.register("missed_changes", "Changes of the catalog that only the periodic full reading found", missed);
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

/// Subscribers to contracts that are not loaded are counted together, since callers choose those names.
fn subscribers(scrape: &mut Scrape, subjects: &[SubjectSummary]) {
    let (counts, now) = (scrape.gauges("subscribers", "Watch streams, of any role"), Instant::now());
    for SubjectSummary { subject, status, subscribers, .. } in subjects {
        let contract = if status.contract.is_some() { &subject.contract } else { "unknown" };
        for ready in [true, false] {
            let count = if status.lease_at(now).is_some() == ready { *subscribers } else { 0 };
            counts.get_or_create(&labels([("contract", contract), ("ready", &ready.to_string())])).inc_by(count as f64);
        }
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
