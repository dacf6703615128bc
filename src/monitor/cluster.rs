//! Joins the hosts' separate reports into snapshots, and remembers what no single report shows.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio::time::Instant;

use super::{lineage::Lineage, standbys::Standbys};
use crate::{
    audit::{
        Judged,
        snapshot::{Snapshot, WalEvidence},
    },
    contract::{Acceptance, Overrides},
    postgres::Report,
    verdict::Finding,
};

/// A snapshot, and its age.
#[derive(Debug, Clone)]
pub(super) struct Observation {
    pub(super) snapshot: Arc<Snapshot>,
    /// When the look at the primary began, or with no primary, the latest look. News of a standby renews nothing.
    pub(super) began: Instant,
    /// What subjects' audits of the snapshot share.
    judged: Arc<Mutex<Judged>>,
    /// The look that has just ended.
    pub(super) look: Arc<Report>,
}

impl Observation {
    pub(super) fn judged(&self) -> MutexGuard<'_, Judged> {
        self.judged.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Cluster {
    reports: Vec<Option<Arc<Report>>>,
    snapshot: Arc<Snapshot>,
    judged: Arc<Mutex<Judged>>,
    /// Whether the snapshot must be made again even if no host has changed.
    outdated: bool,
    applied_acceptances: Vec<Acceptance>,
    lineage: Lineage,
    standbys: Standbys,
}

impl Cluster {
    pub(super) fn new(hosts: usize) -> Self {
        Self {
            reports: vec![None; hosts],
            snapshot: Arc::default(),
            judged: Arc::default(),
            outdated: false,
            applied_acceptances: Vec::new(),
            lineage: Lineage::default(),
            standbys: Standbys::default(),
        }
    }

    /// Takes effect with the next report. An acceptance does so only once: left in the file, it
    /// must not excuse an old primary after the next failover.
    pub(super) fn overrule(&mut self, overrides: Overrides, notices: Vec<Finding>) {
        if (&overrides, &notices) == (&self.snapshot.overrides, &self.snapshot.notices) {
            return;
        }
        let snapshot = Arc::make_mut(&mut self.snapshot);
        if let Some(new) =
            overrides.accepted_timeline.as_ref().filter(|acceptance| !self.applied_acceptances.contains(acceptance))
        {
            snapshot.newest_timelines.insert(Some(new.system_identifier.clone()), new.timeline);
            self.lineage.accept(new);
            self.applied_acceptances.push(new.clone());
        }
        (snapshot.overrides, snapshot.notices) = (overrides, notices);
        self.outdated = true;
    }

    /// Has every subject audited again at the next report.
    pub(super) fn outdate(&mut self) {
        self.outdated = true;
    }

    /// `None` until every host has been tried once, since any of them may be a second primary.
    pub(super) fn record(&mut self, host: usize, report: Report) -> Option<Observation> {
        let look = Arc::new(report);
        self.outdated |= self.reports[host].as_ref().is_none_or(|earlier| earlier.host != look.host);
        self.reports[host] = Some(look.clone());
        if let Some(primary) = look.host.sighting.as_ref().ok().filter(|sighting| !sighting.server.in_recovery) {
            self.lineage.note(&primary.server.epoch, &look.positions, look.began, look.ended);
        }
        let reports: Vec<&Arc<Report>> = self.reports.iter().map(Option::as_ref).collect::<Option<_>>()?;

        // An unchanged snapshot keeps its allocation, by which subjects know not to audit it again.
        if std::mem::take(&mut self.outdated) {
            let hosts = reports.iter().map(|report| report.host.clone()).collect();
            let mut snapshot = Snapshot { hosts, ..(*self.snapshot).clone() };
            if let Some((host, _)) = snapshot.primary() {
                snapshot.last_primary = Some(host.name.clone());
            }
            let epochs: Vec<_> = snapshot.primaries().map(|(_, primary)| primary.server.epoch.clone()).collect();
            for (system, timeline) in
                epochs.into_iter().filter_map(|epoch| Some((epoch.system_identifier, epoch.timeline?)))
            {
                let newest = snapshot.newest_timelines.entry(system).or_default();
                *newest = timeline.max(*newest);
            }
            (self.snapshot, self.judged) = (Arc::new(snapshot), Arc::default());
        }
        let primary =
            self.snapshot.primary().and_then(|(host, _)| reports.iter().find(|report| report.host.name == host.name));
        let began = primary.map_or(look.began, |report| report.began);
        self.standbys.note(&look, primary.map(|report| &***report));
        self.weigh_wal();
        Some(Observation { snapshot: self.snapshot.clone(), judged: self.judged.clone(), began, look })
    }

    /// Positions move at every look, so only what follows from them goes into the snapshot.
    fn weigh_wal(&mut self) {
        let snapshot = &self.snapshot;
        let clusters: BTreeSet<_> = snapshot.primaries().map(|(_, it)| &it.server.epoch.system_identifier).collect();
        if let (Some(Some(only)), 1) = (clusters.first(), clusters.len()) {
            self.lineage.note_cluster(only);
        }
        let rewound = snapshot.primaries().filter(|(_, primary)| self.lineage.is_rewound(&primary.server.epoch));
        let wal = WalEvidence {
            rewound: rewound.map(|(host, _)| host.name.clone()).collect(),
            loss: snapshot.primary().and_then(|(_, primary)| self.lineage.loss(&primary.server.epoch)),
            standbys: self.standbys.by_host(),
            slots: self.standbys.by_slot(),
        };
        if wal != snapshot.wal {
            self.snapshot = Arc::new(Snapshot { wal, ..(**snapshot).clone() });
            self.judged = Arc::default();
        }
    }
}
