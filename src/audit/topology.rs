//! One primary only, which has lost no WAL that was seen before, and enough synchronous standbys to commit.

use super::{
    report::Judgement,
    settings::Settings,
    snapshot::{Host, Loss, Server, Snapshot},
    synchronous::{Commits, commits},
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
        let finding = acceptable(FindingKind::TimelineBehind, host, &server.epoch);
        findings.push(finding.expected(format!("timeline {newest} or later")).found(&summary));
    } else if snapshot.wal.rewound.contains(&host.name) {
        findings.push(acceptable(FindingKind::WalRewound, host, &server.epoch));
    }

    // A standby that restarts within a lease must not close the fleet, so its absence is only doubt.
    match commits(snapshot, host, server, settings.map(Settings::commit_wait).unwrap_or_default()) {
        Commits::Hang(doubt) if findings.is_empty() => Judgement::undecided(vec![doubt], summary),
        _ => Judgement::of(findings, summary),
    }
}

/// A finding whose remedy ends with the lines that accept this primary. Their reason holds the start time, so that
/// the lines for a second restore make a new acceptance.
fn acceptable(kind: FindingKind, host: &Host, epoch: &Epoch) -> Finding {
    let (occasion, what) = match kind {
        FindingKind::CommitsLost => ("Once that is dealt with", "the primary was replaced"),
        _ => ("If it is a backup restored on purpose", "a backup was restored"),
    };
    let mut finding = Finding::new(kind, host.label());
    let Some((system_identifier, timeline)) = epoch.system_identifier.clone().zip(epoch.timeline) else {
        return finding;
    };
    let reason = format!("{what}, and started at {}", epoch.started_unix_micros / 1_000_000);
    let accepted_timeline = Some(Acceptance { system_identifier, timeline, reason });
    if let Ok(lines) = toml::to_string(&Overrides { accepted_timeline, ..Overrides::default() }) {
        finding.remedy +=
            &format!("\n{occasion}, put this in the file given to `serve --overrides`:\n{}", lines.trim_end());
    }
    finding
}

pub(super) fn acceptance(snapshot: &Snapshot, server: &Server) -> Option<AcceptedTimeline> {
    let acceptance = snapshot.overrides.accepted_timeline.as_ref()?;
    (server.epoch.system_identifier.as_ref() == Some(&acceptance.system_identifier)).then(|| acceptance.accepted())
}

pub(super) fn warnings(snapshot: &Snapshot, host: &Host, server: &Server, settings: Option<&Settings>) -> Vec<Finding> {
    let mut warnings = Vec::new();
    if server.epoch.timeline.is_none() || server.epoch.system_identifier.is_none() {
        warnings.push(Finding::new(FindingKind::TimelineUnknown, host.label()));
    }
    if let Some(loss) = snapshot.wal.loss {
        warnings.push(acceptable(FindingKind::CommitsLost, host, &server.epoch).found(match loss {
            Loss::ForkedEarly { timeline } => format!("a fork from before WAL that was seen on timeline {timeline}"),
            Loss::ClusterReturned => "a cluster that another had replaced".to_owned(),
        }));
    }
    if let Some(settings) = settings
        && let Commits::CannotBeTold(warning) = commits(snapshot, host, server, settings.commit_wait())
    {
        warnings.push(warning);
    }
    warnings
}

fn timeline(server: &Server) -> String {
    server.epoch.timeline.map_or("timeline unknown".to_owned(), |timeline| format!("timeline {timeline}"))
}
