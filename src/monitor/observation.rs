//! Joins the hosts' separate reports into observations, and remembers what no single report shows.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{commits::WaitingCommits, histories::Histories, lag::LagMeter, lineage::Lineage, standbys::Standbys};
use crate::{
    audit::ContentsAuditor,
    contract::{Acceptance, Overrides},
    model::{
        Cluster, Contents, HostName, Reader, Snapshot, WalEvidence,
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
    /// When the poll of the audited host began, or with none, the latest poll. News of another host renews no lease.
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

/// The host that is audited for reading.
struct Focus {
    host: HostName,
    max_lag: Duration,
    meter: LagMeter,
}

/// Makes an observation from each report. What has not changed keeps its `Arc`, so that it is not audited again.
#[derive(Default)]
pub(super) struct Observations {
    /// The latest report of each host.
    reports: Vec<Option<Arc<HostReport>>>,
    /// With none, the primary is audited.
    focus: Option<Focus>,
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

impl Focus {
    fn note(&mut self, report: &HostReport, cluster: &Cluster) -> Reader {
        // A primary that a promotion has left behind is no measure of anything.
        let is_newest =
            |epoch: &Epoch| epoch.timeline.as_ref() >= cluster.newest_timelines.get(&epoch.system_identifier);
        if cluster.primary().is_some_and(|(host, server)| host.name == report.host.name && is_newest(&server.epoch)) {
            self.meter.note_primary(report, self.max_lag);
        }
        if report.host.name == self.host {
            self.meter.note_standby(report);
        }
        Reader { host: self.host.clone(), lag: self.meter.judge(self.max_lag, report.ended) }
    }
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

    /// Has this host audited for reading, in place of the primary.
    pub(super) fn focus_on(&mut self, host: &HostName, max_lag: Duration) {
        self.focus.get_or_insert_with(|| Focus { host: host.clone(), max_lag, meter: LagMeter::default() }).max_lag =
            max_lag;
    }

    /// At most how far behind the host that is audited for reading is, if that is known.
    pub(super) fn lag(&self, now: Instant) -> Option<Duration> {
        self.focus.as_ref()?.meter.at_most(now)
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
        report.contents.take_if(|_| self.focus.as_ref().is_some_and(|focus| focus.host != report.host.name));
        if let (Ok(server), Some(contents)) = (&report.host.server, &mut report.contents) {
            self.histories.add_to(server, contents);
            // A lease's worth of observations is kept, and each would otherwise hold its own copy of a long history.
            let earlier = self.reports[host].as_ref().and_then(|earlier| earlier.contents.as_ref());
            if let Some(earlier) = earlier.filter(|earlier| can_stand_for(earlier, contents)) {
                *contents = earlier.clone();
            }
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
        let mut audited = primary;
        if let Some(focus) = &mut self.focus {
            cluster.reader = Some(focus.note(&report, &cluster));
            audited = reports.iter().find(|report| report.host.name == focus.host);
        }
        if cluster != *self.cluster {
            self.cluster = Arc::new(cluster);
        }

        let contents = audited.and_then(|report| report.contents.clone());
        self.made += 1;
        Some(Observation {
            number: self.made,
            auditor: contents.as_ref().map(|contents| self.auditor_of(contents)),
            snapshot: Snapshot { cluster: self.cluster.clone(), contents },
            began: audited.map_or(report.began, |report| report.began),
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

/// Equal contents with another copy of the catalog cannot, since every later comparison would then go through all of it.
fn can_stand_for(earlier: &Contents, newer: &Contents) -> bool {
    let catalog = |contents: &Contents| contents.catalog.as_ref().map(Arc::as_ptr).ok();
    catalog(earlier) == catalog(newer) && earlier == newer
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        audit::testing::{TestDatabase, host},
        model::Server,
    };

    #[test]
    fn polls_that_find_the_same_share_one_copy_of_the_contents() {
        let mut observations = Observations::new(1);
        let mut observe = |contents: &Contents| {
            let report = HostReport::of(host("a", Server::default()), Instant::now());
            let observation = observations.record(0, HostReport { contents: Some(contents.clone().into()), ..report });
            observation.and_then(|observation| observation.snapshot.contents).unwrap()
        };
        let contents = TestDatabase::new().contents();
        let (first, second) = (observe(&contents), observe(&contents));
        assert!(Arc::ptr_eq(&first, &second));

        let read_again = TestDatabase::new().contents();
        assert!(!Arc::ptr_eq(&second, &observe(&read_again)));
        let changed = Contents { login: "another".to_owned(), ..read_again };
        assert_eq!(*observe(&changed), changed);
    }
}
