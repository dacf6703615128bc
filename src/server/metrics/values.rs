//! The value of every series at one moment.

use std::collections::BTreeMap;

use prometheus_client::metrics::{counter::Counter, histogram::Histogram};
use strum::VariantArray;
use tokio::time::Instant;

use crate::{
    model::verdict::{Check, Class},
    monitor::{MAX_SUBJECTS, Meters, Metric, Overview, SubjectSummary},
    server::state::ServerState,
};

/// The names and values of a series' labels.
type Labels = Vec<(&'static str, String)>;

/// The series are made afresh each time, so that what has gone has none.
#[derive(Debug, Default)]
pub(super) struct MetricValues {
    pub(super) values: BTreeMap<Metric, BTreeMap<Labels, f64>>,
    /// The one histogram.
    pub(super) polls: Vec<(Labels, Histogram)>,
}

/// One target, at that moment.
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

impl MetricValues {
    pub(super) fn of(state: &ServerState) -> Self {
        let (mut all, mut most_subjects) = (Self::default(), 0);
        all.add(Metric::Build, &labels([("version", env!("CARGO_PKG_VERSION"))]), 1);
        for monitor in state.targets.all() {
            let target = Target { name: monitor.target(), overview: monitor.overview(), meters: monitor.meters() };
            for summary in target.defaults() {
                all.add_contract(&target, summary);
            }
            all.add_subscribers(&target);
            all.add_hosts(&target);
            // The limit on subjects is for each target, so the fullest stands for all.
            most_subjects = most_subjects.max(target.overview.audited.saturating_sub(target.defaults().count()));
        }
        for SubjectSummary { audience, .. } in state.targets.unrouted() {
            all.add(Metric::Subscribers, &labels([("contract", "unknown"), ("ready", "false")]), audience.subscribers);
        }
        all.add_load(state, most_subjects);
        all.add(Metric::CredentialsOutdated, &Labels::new(), state.access.is_outdated());
        if let Some(expiry) = state.access.certificate_expiry() {
            all.add(Metric::CertificateExpiryTimestampSeconds, &Labels::new(), expiry.as_secs_f64());
        }
        all
    }

    /// Adds to a series, which starts at zero.
    fn add(&mut self, metric: Metric, labels: &Labels, value: impl Into<f64>) {
        *self.values.entry(metric).or_default().entry(labels.clone()).or_default() += value.into();
    }

    fn add_contract(&mut self, target: &Target, SubjectSummary { subject, status, .. }: &SubjectSummary) {
        let (now, id) = (Instant::now(), subject.contract.as_str());
        let (verdict, contract) = (status.verdict_at(now), target.labels([("contract", id)]));
        self.add(Metric::Ready, &contract, verdict.is_ready());
        let remaining = status.lease_at(now).map_or(0.0, |lease| (lease.ends - now).as_secs_f64());
        self.add(Metric::LeaseRemainingSeconds, &contract, remaining);

        let trouble = verdict.warnings.iter().filter(|warning| warning.class.is_none());
        let (blind_spots, warnings): (Vec<_>, Vec<_>) = trouble.partition(|warning| warning.kind.is_blind_spot());
        self.add(Metric::Warnings, &contract, warnings.len() as f64);
        self.add(Metric::BlindSpots, &contract, blind_spots.len() as f64);
        for (class, count) in [(Class::Safe, verdict.drift.safe), (Class::Risky, verdict.drift.risky)] {
            self.add(Metric::Drift, &target.labels([("contract", id), ("class", &class.to_string())]), count);
        }
        let roles = target.overview.subjects.iter().filter(|other| other.subject.contract == id);
        if let Some(expiry) = roles.filter_map(|role| role.status.audit().waived_until()).min() {
            self.add(Metric::WaiverExpiryTimestampSeconds, &contract, expiry.as_second() as f64);
        }

        // Each series starts at zero, so that its first transition shows as an increase.
        let meters = target.meters.contract(subject);
        for code in Check::VARIANTS.iter().map(|check| check.code().to_string()).chain(["ready".to_owned()]) {
            let series = target.labels([("contract", id), ("code", &code)]);
            self.add(Metric::Verdict, &series, verdict.standing() == code);
            self.add(Metric::Transitions, &series, meters.transitions(&code) as f64);
            if code != "ready" {
                self.add(Metric::ClosedSeconds, &series, meters.time_closed(&code, now).as_secs_f64());
            }
        }
    }

    /// Subscribers to contracts that are not loaded are counted together, since callers choose those names.
    fn add_subscribers(&mut self, target: &Target) {
        let now = Instant::now();
        for SubjectSummary { subject, status, audience, is_default, .. } in &target.overview.subjects {
            // A caller that only polls needs no credentials, and so must not be able to add a series.
            if audience.subscribers == 0 && !is_default {
                continue;
            }
            let contract = if status.contract.is_some() { &subject.contract } else { "unknown" };
            for ready in [true, false] {
                let count = if status.lease_at(now).is_some() == ready { audience.subscribers } else { 0 };
                self.add(
                    Metric::Subscribers,
                    &target.labels([("contract", contract), ("ready", &ready.to_string())]),
                    count,
                );
            }
        }
    }

    fn add_hosts(&mut self, target: &Target) {
        // A URL may list one address twice.
        for (name, host) in BTreeMap::from_iter(target.overview.hosts.iter().map(|host| (&host.name, host))) {
            let series = target.labels([("host", name)]);
            self.add(Metric::HostUp, &series, host.trouble.is_none());
            self.add(Metric::HostPrimary, &series, host.is_primary());
            if let Some(lag) = host.lag {
                self.add(Metric::StandbyLagSeconds, &series, lag.as_secs_f64());
            }
            if let Some(timeline) = host.timeline {
                self.add(Metric::HostTimeline, &series, timeline);
            }
        }
        for (host, meters) in target.meters.hosts() {
            let series = target.labels([("host", &host)]);
            self.add(Metric::MissedChanges, &series, meters.missed_changes.get() as f64);
            self.polls.push((series, meters.polls));
        }
    }

    fn add_load(&mut self, ServerState { quotas, requests, .. }: &ServerState, subjects: usize) {
        let resources = [&quotas.connections, &quotas.http_connections, &quotas.streams, &quotas.health_checks]
            .map(|quota| (quota.resource, quota.in_use(), quota.limit, &quota.refused));
        let mut refusals: Vec<(&str, &Counter)> =
            vec![("credentials", &quotas.credentials_refused), ("handshake", &quotas.handshakes_failed)];
        for (resource, used, limit, refused) in
            resources.into_iter().chain([("subjects", subjects, MAX_SUBJECTS, &quotas.subjects_refused)])
        {
            self.add(Metric::InUse, &labels([("resource", resource)]), used as f64);
            self.add(Metric::Limit, &labels([("resource", resource)]), limit as f64);
            refusals.push((resource, refused));
        }
        for (reason, refused) in refusals {
            self.add(Metric::Refusals, &labels([("reason", reason)]), refused.get() as f64);
        }
        for (method, calls) in requests.counts() {
            self.add(Metric::Requests, &labels([("method", method)]), calls as f64);
        }
    }
}
