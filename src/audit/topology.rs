//! One primary only, no older timeline than already seen, and enough synchronous standbys to commit.

use super::{
    report::Judgement,
    settings::Settings,
    snapshot::{Host, Server, Snapshot},
    standby_names::StandbyNames,
};
use crate::{
    contract::{Acceptance, Overrides},
    verdict::{AcceptedTimeline, Epoch, Finding, FindingKind},
};

pub(super) fn judge(snapshot: &Snapshot, host: &Host, server: &Server, settings: Option<&Settings>) -> Judgement {
    let summary = timeline(server);
    let mut findings = Vec::new();
    for (other_host, other) in snapshot.sightings().map(|(host, sighting)| (host, &sighting.server)) {
        let identifiers = other.epoch.system_identifier.as_ref().zip(server.epoch.system_identifier.as_ref());
        if identifiers.is_some_and(|(theirs, ours)| theirs != ours) {
            let expected = format!("the cluster of {}", host.name);
            findings.push(Finding::new(FindingKind::SeveralClusters, other_host.label()).expected(expected));
        } else if !other.in_recovery && other.epoch != server.epoch {
            // The same epoch is one server under two names.
            let finding = Finding::new(FindingKind::SeveralPrimaries, other_host.label());
            findings.push(
                finding
                    .expected(format!("a standby of {}", host.name))
                    .found(format!("a primary, {}", timeline(other))),
            );
        }
    }
    if let Some(newest) = snapshot.newest_timelines.get(&server.epoch.system_identifier)
        && server.epoch.timeline.is_some_and(|timeline| timeline < *newest)
    {
        let mut finding = Finding::new(FindingKind::TimelineBehind, host.label());
        finding.remedy += &lines_to_accept(&server.epoch).unwrap_or_default();
        findings.push(finding.expected(format!("timeline {newest} or later")).found(&summary));
    }

    // A standby that restarts within a lease must not close the fleet, so its absence is only doubt.
    match hanging_commits(host, server).filter(|_| settings.is_none_or(Settings::commits_wait)) {
        Some(doubt) if findings.is_empty() => Judgement::undecided(vec![doubt], summary),
        _ => Judgement::of(findings, summary),
    }
}

/// The reason holds the start time, so that the lines for a second restore make a new acceptance.
fn lines_to_accept(epoch: &Epoch) -> Option<String> {
    let reason = format!("a backup was restored, and started at {}", epoch.started_unix_micros / 1_000_000);
    let acceptance =
        Acceptance { system_identifier: epoch.system_identifier.clone()?, timeline: epoch.timeline?, reason };
    let lines = toml::to_string(&Overrides { accepted_timeline: Some(acceptance), ..Overrides::default() }).ok()?;
    Some(format!(
        "\nIf it is a backup restored on purpose, put this in the file given to `serve --overrides`:\n{}",
        lines.trim_end()
    ))
}

pub(super) fn acceptance(snapshot: &Snapshot, server: &Server) -> Option<AcceptedTimeline> {
    let acceptance = snapshot.overrides.accepted_timeline.as_ref()?;
    (server.epoch.system_identifier.as_ref() == Some(&acceptance.system_identifier)).then(|| acceptance.accepted())
}

fn hanging_commits(host: &Host, server: &Server) -> Option<Finding> {
    let names = StandbyNames::parse(&server.synchronous_standby_names)?;
    let connected = server.standbys.iter().filter(|standby| names.accepts(standby)).count();
    if connected < names.required {
        let finding = Finding::new(FindingKind::SynchronousStandbyMissing, host.label());
        Some(
            finding
                .expected(super::count(names.required, "synchronous standby connection"))
                .found(connected.to_string()),
        )
    } else {
        server.commits_stalled.then(|| Finding::new(FindingKind::SynchronousCommitStalled, host.label()))
    }
}

pub(super) fn warning(host: &Host, server: &Server) -> Option<Finding> {
    let unknown = server.epoch.timeline.is_none() || server.epoch.system_identifier.is_none();
    unknown.then(|| Finding::new(FindingKind::TimelineUnknown, host.label()))
}

fn timeline(server: &Server) -> String {
    server.epoch.timeline.map_or("timeline unknown".to_owned(), |timeline| format!("timeline {timeline}"))
}
