//! Joins the hosts' separate reports into observations, and remembers what no single report shows.

use std::{collections::BTreeMap, sync::Arc};

use tokio::time::Instant;

use super::{commits::WaitingCommits, histories::Histories, lineage::Lineage, standbys::Standbys};
use crate::{
    audit::ContentsAuditor,
    contract::{Acceptance, Overrides},
    model::{
        Cluster, Contents, Snapshot, WalEvidence,
        verdict::{Epoch, Finding},
    },
    postgres::HostReport,
};

/// All that was known after one report.
pub(super) struct Observation {
    /// Observations are numbered in order.
    pub(super) number: u64,
    pub(super) snapshot: Snapshot,
    /// The auditor of the snapshot's contents. It stays the same until they or the waivers change.
    pub(super) auditor: Option<Arc<ContentsAuditor>>,
    /// When the poll of the primary began, or with no primary, the latest poll. News of a standby renews no lease.
    pub(super) began: Instant,
    /// The report that has just come in.
    pub(super) report: Arc<HostReport>,
}

impl Observation {
    pub(super) fn has_same_hosts(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.snapshot.cluster, &other.snapshot.cluster)
    }

    /// Whether every audit of it must come out as that of the other did.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        self.has_same_hosts(other) && self.auditor.as_ref().map(Arc::as_ptr) == other.auditor.as_ref().map(Arc::as_ptr)
    }
}

/// Makes an observation from each report. What has not changed keeps its `Arc`, so that it is not audited again.
#[derive(Default)]
pub(super) struct Observations {
    /// The latest report of each host.
    reports: Vec<Option<Arc<HostReport>>>,
    made: u64,
    cluster: Arc<Cluster>,
    /// The latest contents, and the auditor of those or of earlier ones that were equal.
    auditor: Option<(Arc<Contents>, Arc<ContentsAuditor>)>,
    overrides: Overrides,
    notices: Vec<Finding>,
    applied_acceptances: Vec<Acceptance>,
    newest_timelines: BTreeMap<Option<String>, u32>,
    lineage: Lineage,
    standbys: Standbys,
    commits: WaitingCommits,
    histories: Histories,
}

impl Observations {
    pub(super) fn new(hosts: usize) -> Self {
        Self { reports: vec![None; hosts], ..Self::default() }
    }

    /// Starts again with another list of hosts. What is remembered of timelines and histories still holds.
    pub(super) fn expect_hosts(&mut self, hosts: usize) {
        self.reports = vec![None; hosts];
        self.standbys = Standbys::default();
    }

    /// Sets the overrides and the server's own warnings, from the next report on. An acceptance takes effect only
    /// once: left in the file, it must not excuse an old primary after the next failover.
    pub(super) fn overrule(&mut self, overrides: Overrides, notices: Vec<Finding>) {
        if let Some(new) = overrides.accepted_timeline.as_ref().filter(|it| !self.applied_acceptances.contains(it)) {
            self.newest_timelines.insert(Some(new.system_identifier.clone()), new.timeline);
            self.lineage.accept(new);
            self.applied_acceptances.push(new.clone());
        }
        self.overrides = overrides;
        self.notices = notices;
    }

    /// `None` until every host has been tried once, since any of them may be a second primary.
    pub(super) fn record(&mut self, host: usize, mut report: HostReport) -> Option<Observation> {
        if let (Ok(server), Some(contents)) = (&report.host.server, &mut report.contents) {
            *contents = self.histories.add_to(server, contents);
        }
        let report = Arc::new(report);
        self.reports[host] = Some(report.clone());
        if let Some(primary) = report.host.server.as_ref().ok().filter(|server| !server.in_recovery) {
            self.lineage.note(&primary.epoch, &report.positions, report.began, report.ended);
        }
        let reports: Vec<Arc<HostReport>> = self.reports.iter().cloned().collect::<Option<_>>()?;

        let hosts = reports.iter().map(|report| report.host.clone()).collect();
        let mut cluster = Cluster { hosts, notices: self.notices.clone(), ..Cluster::default() };
        let primary = cluster.primary().and_then(|(host, _)| reports.iter().find(|it| it.host.name == host.name));
        self.standbys.note(&report, primary.map(|report| &**report));
        self.commits.note(primary.map(|report| &**report));
        cluster.last_primary = primary.map(|it| it.host.name.clone()).or_else(|| self.cluster.last_primary.clone());
        self.add_memory(&mut cluster);
        if cluster != *self.cluster {
            self.cluster = Arc::new(cluster);
        }

        let contents = primary.and_then(|report| report.contents.clone());
        self.made += 1;
        Some(Observation {
            number: self.made,
            auditor: contents.as_ref().map(|contents| self.auditor_of(contents)),
            snapshot: Snapshot { cluster: self.cluster.clone(), contents },
            began: primary.map_or(report.began, |report| report.began),
            report,
        })
    }

    pub(super) fn waiting_commits(&self) -> &WaitingCommits {
        &self.commits
    }

    /// WAL positions move at every poll, so only what follows from them goes into the cluster's state.
    fn add_memory(&mut self, cluster: &mut Cluster) {
        let epochs: Vec<Epoch> = cluster.primaries().iter().map(|(_, server)| server.epoch.clone()).collect();
        for Epoch { system_identifier, timeline, .. } in &epochs {
            if let Some(timeline) = timeline {
                let newest = self.newest_timelines.entry(system_identifier.clone()).or_default();
                *newest = *timeline.max(newest);
            }
        }
        let identifier = epochs.first().and_then(|epoch| epoch.system_identifier.as_ref());
        if let Some(only) =
            identifier.filter(|it| epochs.iter().all(|epoch| epoch.system_identifier.as_ref() == Some(it)))
        {
            self.lineage.note_cluster(only);
        }
        let rewound = cluster.servers().filter(|(_, it)| !it.in_recovery && self.lineage.is_rewound(&it.epoch));
        cluster.wal = WalEvidence {
            rewound: rewound.map(|(host, _)| host.name.clone()).collect(),
            loss: epochs.first().and_then(|epoch| self.lineage.loss(epoch)),
            standbys: self.standbys.by_host(),
            slots: self.standbys.by_slot(),
            commits_stalled: self.commits.is_stalled(),
        };
        cluster.newest_timelines.clone_from(&self.newest_timelines);
        let acceptance = self.overrides.accepted_timeline.as_ref();
        cluster.accepted_timeline =
            acceptance.filter(|it| Some(&it.system_identifier) == identifier).map(Acceptance::accepted);
    }

    fn auditor_of(&mut self, contents: &Arc<Contents>) -> Arc<ContentsAuditor> {
        let waivers = &self.overrides.waivers;
        let auditor = match self.auditor.take() {
            Some((latest, auditor)) if latest == *contents && auditor.waivers() == waivers => auditor,
            _ => ContentsAuditor::new(contents.clone(), waivers.clone()).into(),
        };
        // Even equal contents are kept in place of the old, so that the next comparison of catalogs is one of pointers.
        self.auditor = Some((contents.clone(), auditor.clone()));
        auditor
    }
}
