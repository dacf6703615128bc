//! Remembers how far each primary had got, to tell when a later one lacks some of that.

use std::collections::{BTreeMap, BTreeSet};

use tokio::time::Instant;

use crate::{
    contract::Acceptance,
    model::{Loss, verdict::Epoch},
    postgres::{Position, Positions},
};

/// A cluster's system identifier, and one of its timelines.
type Timeline = (String, u32);

#[derive(Default)]
pub(super) struct Lineage {
    timelines: BTreeMap<Timeline, TimelineProgress>,
    /// The cluster of the latest primary.
    cluster: Option<String>,
    /// The clusters of earlier primaries.
    replaced_clusters: BTreeSet<String>,
    cluster_returned: bool,
}

/// What has been seen of one timeline.
struct TimelineProgress {
    /// The furthest flushed position, when the poll that saw it ended, and the start time of the server that had it.
    flushed: Position,
    seen_by: Instant,
    server_started: i64,
    /// The furthest that is sure to be the end of a record.
    last_record: Position,
    /// The timeline began no later than this.
    forked_by: Position,
    /// Whether the timeline is in the hands of a server that has shown less than was seen before. More WAL does not
    /// undo that, since it is other WAL. Only the return of the server that had the furthest position does.
    is_rewound: bool,
    /// The start times of the servers that have shown less.
    copies: BTreeSet<i64>,
}

impl TimelineProgress {
    fn is_copy(&self, server_started: i64) -> bool {
        self.copies.contains(&server_started) || (self.is_rewound && server_started != self.server_started)
    }
}

/// Whether a primary's flushed position is sure to be the end of a record. Only at a page boundary can it be inside
/// one, and pages are a multiple of this size.
pub(super) fn ends_a_record(flushed: Position) -> bool {
    !flushed.is_multiple_of(1024)
}

fn timeline_of(epoch: &Epoch) -> Option<Timeline> {
    Some((epoch.system_identifier.clone()?, epoch.timeline?))
}

impl Lineage {
    /// Notes a poll of a primary.
    pub(super) fn note(&mut self, epoch: &Epoch, positions: &Positions, began: Instant, ended: Instant) {
        let Some((timeline, flushed)) = timeline_of(epoch).zip(positions.flushed) else { return };
        let server_started = epoch.started_unix_micros;
        let first = TimelineProgress {
            flushed,
            seen_by: ended,
            server_started,
            last_record: 0,
            forked_by: flushed,
            is_rewound: false,
            copies: BTreeSet::new(),
        };
        let progress = self.timelines.entry(timeline).or_insert(first);
        if progress.is_copy(server_started) {
            progress.copies.insert(server_started);
            return;
        }
        progress.forked_by = progress.forked_by.min(positions.replayed.unwrap_or(flushed));
        if flushed >= progress.flushed {
            progress.is_rewound = false;
            if flushed > progress.flushed || server_started != progress.server_started {
                progress.seen_by = ended;
            }
            progress.flushed = flushed;
            progress.server_started = server_started;
            if ends_a_record(flushed) {
                progress.last_record = flushed;
            }
        } else if began >= progress.seen_by {
            // Polls that overlap, as at one server under two names, can end in either order.
            progress.is_rewound = true;
            progress.copies.insert(server_started);
        }
    }

    /// Notes the cluster of the only primary in sight.
    pub(super) fn note_cluster(&mut self, cluster: &str) {
        if self.cluster.as_deref() != Some(cluster) {
            self.cluster_returned = self.replaced_clusters.contains(cluster);
            self.replaced_clusters.extend(self.cluster.replace(cluster.to_owned()));
        }
    }

    /// Takes the cluster as it now is for the true one.
    pub(super) fn accept(&mut self, acceptance: &Acceptance) {
        self.timelines.retain(|(cluster, _), _| *cluster != acceptance.system_identifier);
        if self.cluster.as_ref() == Some(&acceptance.system_identifier) {
            self.cluster_returned = false;
        }
    }

    /// Whether this primary has lacked WAL that was seen on its own timeline.
    pub(super) fn is_rewound(&self, epoch: &Epoch) -> bool {
        let progress = timeline_of(epoch).and_then(|timeline| self.timelines.get(&timeline));
        progress.is_some_and(|progress| progress.is_copy(epoch.started_unix_micros))
    }

    /// Why this primary may lack commits that were seen on an earlier one.
    pub(super) fn loss(&self, epoch: &Epoch) -> Option<Loss> {
        if self.cluster_returned && self.cluster == epoch.system_identifier {
            return Some(Loss::ClusterReturned);
        }
        let own = timeline_of(epoch)?;
        let forked_by = self.timelines.get(&own)?.forked_by;
        let mut earlier = self.timelines.range((own.0.clone(), 0)..own);
        let ((_, timeline), _) = earlier.rfind(|(_, progress)| progress.last_record > forked_by)?;
        Some(Loss::ForkedEarly { timeline: *timeline })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    struct Bench {
        lineage: Lineage,
        now: Instant,
    }

    fn epoch(timeline: u32, started: i64) -> Epoch {
        Epoch { system_identifier: Some("7".to_owned()), timeline: Some(timeline), started_unix_micros: started }
    }

    impl Bench {
        fn new() -> Self {
            Self { lineage: Lineage::default(), now: Instant::now() }
        }

        fn see(&mut self, epoch: &Epoch, flushed: Position, replayed: Option<Position>) {
            let (began, positions) = (self.now, Positions { flushed: Some(flushed), replayed, ..Positions::default() });
            self.now += Duration::from_millis(10);
            self.lineage.note(epoch, &positions, began, self.now);
        }

        fn accept(&mut self, timeline: u32) {
            self.lineage.accept(&Acceptance { system_identifier: "7".to_owned(), timeline, reason: String::new() });
        }
    }

    #[test]
    fn a_rewind_outlasts_catching_up_and_a_restart_until_it_is_accepted() {
        let mut bench = Bench::new();
        bench.see(&epoch(1, 1), 500, None);
        for (started, flushed) in [(2, 300), (2, 900), (3, 950)] {
            bench.see(&epoch(1, started), flushed, None);
            assert!(bench.lineage.is_rewound(&epoch(1, started)));
        }
        assert!(!bench.lineage.is_rewound(&epoch(1, 1)), "the original has lost nothing");
        bench.accept(1);
        bench.see(&epoch(1, 3), 960, None);
        assert!(!bench.lineage.is_rewound(&epoch(1, 3)));
    }

    #[test]
    fn the_original_may_restart_once_it_is_back_and_the_copy_stays_refused() {
        let mut bench = Bench::new();
        for (started, flushed, is_rewound) in
            [(1, 500, false), (2, 300, true), (1, 600, false), (4, 700, false), (2, 900, true)]
        {
            bench.see(&epoch(1, started), flushed, None);
            assert_eq!(bench.lineage.is_rewound(&epoch(1, started)), is_rewound, "{started} at {flushed}");
        }
    }

    #[test]
    fn a_snapshot_with_its_memory_is_rewound_though_it_never_restarted() {
        let mut bench = Bench::new();
        bench.see(&epoch(1, 1), 500, None);
        bench.see(&epoch(1, 1), 300, None);
        assert!(bench.lineage.is_rewound(&epoch(1, 1)));
    }

    #[test]
    fn a_slow_poll_that_brings_an_old_position_is_no_rewind() {
        let mut bench = Bench::new();
        let began = bench.now;
        bench.see(&epoch(1, 1), 500, None);
        bench.lineage.note(&epoch(1, 1), &Positions { flushed: Some(300), ..Positions::default() }, began, bench.now);
        assert!(!bench.lineage.is_rewound(&epoch(1, 1)));
    }

    #[test]
    fn a_fork_loses_commits_only_if_it_is_before_a_whole_record_that_was_seen() {
        for (seen, forked, lost) in [(500, 500, false), (500, 400, true), (8192, 500, false), (600, 500, true)] {
            let mut bench = Bench::new();
            bench.see(&epoch(1, 1), 500, None);
            bench.see(&epoch(1, 1), seen, None);
            bench.see(&epoch(2, 2), 9000, Some(forked));
            assert_eq!(
                bench.lineage.loss(&epoch(2, 2)),
                lost.then_some(Loss::ForkedEarly { timeline: 1 }),
                "{seen} {forked}"
            );
            bench.accept(2);
            bench.see(&epoch(2, 2), 9000, Some(forked));
            assert_eq!(bench.lineage.loss(&epoch(2, 2)), None);
        }
    }

    #[test]
    fn a_new_cluster_loses_nothing_but_the_return_of_one_that_it_replaced_does() {
        let mut lineage = Lineage::default();
        for (cluster, loss) in [("7", None), ("8", None), ("7", Some(Loss::ClusterReturned)), ("9", None)] {
            lineage.note_cluster(cluster);
            assert_eq!(lineage.loss(&Epoch { system_identifier: Some(cluster.to_owned()), ..epoch(1, 1) }), loss);
        }
    }
}
