//! How far one standby is behind: how long ago the primary passed the position that the standby has replayed.
//!
//! It goes by WAL positions and this process's clock alone, so an idle primary causes no lag, and the hosts' clocks do not matter.

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

use super::lineage::ends_a_record;
use crate::{
    model::{Lag, verdict::Epoch},
    postgres::{HostReport, Position},
};

#[derive(Default)]
pub(super) struct LagMeter {
    /// The run of the primary that the samples are of.
    primary: Option<Epoch>,
    /// Where the primary has been, oldest first, for as far back as the standby lacks it and it matters.
    samples: VecDeque<Sample>,
    /// The standby, when it last answered as one.
    standby: Option<(Epoch, Replay)>,
    /// The latest time at which the primary is known to have had nothing that the standby lacks.
    level_at: Option<Instant>,
    has_diverged: bool,
}

struct Sample {
    flushed: Position,
    transactions_ended: Option<i64>,
    began: Instant,
    ended: Instant,
}

struct Replay {
    received: Position,
    replayed: Position,
    transactions_ended: Option<i64>,
    timeline: Option<u32>,
    began: Instant,
    ended: Instant,
}

impl Replay {
    fn has(&self, sample: &Sample) -> bool {
        // An open transaction can leave half a record flushed, which no standby can replay. It holds no commit.
        let lacks_only_half_a_record = !ends_a_record(sample.flushed)
            && self.received >= sample.flushed
            && self.transactions_ended >= sample.transactions_ended;
        self.replayed >= sample.flushed || lacks_only_half_a_record
    }
}

impl LagMeter {
    /// Notes a new report of the primary.
    pub(super) fn note_primary(&mut self, report: &HostReport, max_lag: Duration) {
        let (Ok(server), Some(flushed)) = (&report.host.server, report.positions.flushed) else { return };
        if self.primary.as_ref() != Some(&server.epoch) {
            // Past a fork, the old primary's positions say nothing of the new one's.
            self.samples.clear();
            self.has_diverged = false;
            self.primary = Some(server.epoch.clone());
        }
        // A primary sends only what it has flushed, so a standby of its own is never ahead of a later look at it.
        let is_ahead = |(_, standby): &(Epoch, Replay)| standby.ended <= report.began && standby.replayed > flushed;
        self.has_diverged |= self.standby.as_ref().is_some_and(is_ahead);

        let HostReport { began, ended, positions, .. } = report;
        self.samples.push_back(Sample {
            flushed,
            transactions_ended: positions.transactions_ended,
            began: *began,
            ended: *ended,
        });
        // Of those that are older than twice the limit, one is enough to show that it has been exceeded.
        while self.samples.get(1).is_some_and(|next| next.ended + max_lag * 2 < *began) {
            self.samples.pop_front();
        }
        self.catch_up();
    }

    /// Notes a new report of the standby's host.
    pub(super) fn note_standby(&mut self, HostReport { host, positions, began, ended, .. }: &HostReport) {
        // A host that does not answer still has what it had.
        let Ok(server) = &host.server else { return };
        if self.standby.as_ref().is_some_and(|(epoch, _)| *epoch != server.epoch) {
            // A restart may have followed a rewind, or a restore from an old backup.
            self.level_at = None;
            self.has_diverged = false;
        }
        let progress = positions.replayed.filter(|_| server.in_recovery).map(|replayed| Replay {
            received: positions.flushed.unwrap_or(replayed),
            replayed,
            transactions_ended: positions.transactions_ended,
            timeline: positions.timeline_received,
            began: *began,
            ended: *ended,
        });
        self.standby = progress.map(|progress| (server.epoch.clone(), progress));
        self.catch_up();
    }

    fn catch_up(&mut self) {
        let Some((_, standby)) = self.standby.as_ref().filter(|_| self.fault().is_none()) else { return };
        while let Some(sample) = self.samples.pop_front_if(|sample| standby.has(sample)) {
            self.level_at = Some(sample.began);
        }
    }

    /// Why the standby's positions cannot be compared with the primary's, if they cannot.
    fn fault(&self) -> Option<Lag> {
        let (primary, (epoch, standby)) = self.primary.as_ref().zip(self.standby.as_ref())?;
        if epoch.system_identifier != primary.system_identifier {
            Some(Lag::Stranger)
        } else if self.has_diverged {
            Some(Lag::Diverged)
        } else {
            // It may be about to follow a promotion, so it only ceases to count as level.
            standby.timeline.zip(primary.timeline).filter(|(its, right)| its != right).map(|_| Lag::Unknown)
        }
    }

    /// At most how far behind the standby is.
    pub(super) fn at_most(&self, now: Instant) -> Option<Duration> {
        self.level_at.filter(|_| self.standby.is_some()).map(|level_at| now - level_at)
    }

    pub(super) fn judge(&self, max_lag: Duration, now: Instant) -> Lag {
        let oldest_lacking = self.samples.front().zip(self.standby.as_ref());
        match self.fault() {
            Some(fault @ (Lag::Stranger | Lag::Diverged)) => fault,
            _ if self.at_most(now).is_some_and(|lag| lag <= max_lag) => Lag::Within,
            None if oldest_lacking.is_some_and(|(sample, (_, it))| sample.ended + max_lag <= it.began) => Lag::Exceeded,
            _ => Lag::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::{audit::testing::host, model::Server, postgres::Positions};

    const MAX_LAG: Duration = Duration::from_secs(3);

    /// A meter that is given a report every half second.
    struct Rig {
        meter: LagMeter,
        now: Instant,
    }

    impl Rig {
        fn new() -> Self {
            Self { meter: LagMeter::default(), now: Instant::now() }
        }

        fn report(&mut self, timeline: Option<u32>, positions: Positions) -> HostReport {
            self.now += Duration::from_millis(500);
            let epoch = Epoch { system_identifier: Some("7".to_owned()), timeline, started_unix_micros: 1 };
            let server = Server { in_recovery: timeline.is_none(), epoch, ..Server::default() };
            HostReport { positions, ..HostReport::of(host("host", server), self.now) }
        }

        fn primary(&mut self, timeline: u32, flushed: Position, transactions: i64) {
            let positions =
                Positions { flushed: Some(flushed), transactions_ended: Some(transactions), ..Positions::default() };
            let report = self.report(Some(timeline), positions);
            self.meter.note_primary(&report, MAX_LAG);
        }

        fn standby(&mut self, received: Position, replayed: Position, transactions: i64) -> Lag {
            let (flushed, replayed, transactions_ended) = (Some(received), Some(replayed), Some(transactions));
            let report = self.report(None, Positions { flushed, replayed, transactions_ended, ..Positions::default() });
            self.meter.note_standby(&report);
            self.meter.judge(MAX_LAG, self.now)
        }

        /// How the standby is judged after this many seconds in which neither moves.
        fn after(
            &mut self,
            seconds: u32,
            (timeline, flushed, ended): (u32, Position, i64),
            standby: (Position, Position, i64),
        ) -> Lag {
            let mut second = |_| {
                self.primary(timeline, flushed, ended);
                self.standby(standby.0, standby.1, standby.2)
            };
            (0..seconds).map(&mut second).last().unwrap()
        }
    }

    #[test]
    fn an_idle_primary_causes_no_lag_and_a_paused_standby_exceeds_it_only_once_there_is_more() {
        let mut rig = Rig::new();
        assert_eq!(rig.after(60, (1, 100, 1), (100, 100, 1)), Lag::Within);
        assert_eq!(rig.after(2, (1, 200, 2), (200, 100, 1)), Lag::Within);
        assert_eq!(rig.after(2, (1, 200, 2), (200, 100, 1)), Lag::Exceeded);
        assert_eq!(rig.after(600, (1, 200, 2), (200, 100, 1)), Lag::Exceeded);
        assert!(rig.meter.samples.len() < 10);
        assert_eq!(rig.standby(200, 200, 2), Lag::Within);
    }

    #[test]
    fn with_the_primary_out_of_sight_it_counts_from_when_the_standby_was_last_level() {
        let mut rig = Rig::new();
        assert_eq!(rig.standby(100, 100, 1), Lag::Unknown);
        rig.after(1, (1, 100, 1), (100, 100, 1));
        let judged: Vec<Lag> = (0..6).map(|_| rig.standby(100, 100, 1)).collect();
        assert_eq!(judged[4..], [Lag::Within, Lag::Unknown]);
    }

    #[test]
    fn half_a_record_is_no_lag_unless_a_commit_is_missing_too() {
        assert_eq!(Rig::new().after(60, (1, 8192, 5), (8192, 8000, 5)), Lag::Within);
        assert_eq!(Rig::new().after(60, (1, 8192, 6), (8192, 8000, 5)), Lag::Exceeded);
        assert_eq!(Rig::new().after(60, (1, 8192, 5), (8000, 8000, 5)), Lag::Exceeded);
    }

    #[test]
    fn a_standby_that_went_past_the_fork_stays_out_when_the_new_primary_passes_it() {
        let mut rig = Rig::new();
        rig.after(2, (1, 300, 3), (300, 300, 3));
        assert_eq!(rig.after(1, (2, 200, 2), (300, 300, 3)), Lag::Diverged);
        assert_eq!(rig.after(1, (2, 300, 3), (300, 300, 3)), Lag::Diverged);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Default::default() })]

        /// At each step the primary may write, the standby may replay some of that, and either is polled.
        #[test]
        fn it_is_never_wrong_about_either_side_of_the_limit(steps in vec((0..2_u64, 0..3_u64, any::<bool>()), 1..80)) {
            let (mut rig, mut flushed, mut replayed) = (Rig::new(), 1, 1);
            // When the primary first had each position.
            let mut reached = vec![rig.now; 2];
            for (written, applied, polls_primary) in steps {
                flushed += written;
                reached.resize(flushed as usize + 1, rig.now);
                replayed = (replayed + applied / 2).min(flushed);
                if polls_primary {
                    rig.primary(1, flushed, 0);
                    continue;
                }
                let judged = rig.standby(replayed, replayed, 0);
                let truth = reached.get(replayed as usize + 1).map_or(Duration::ZERO, |passed| rig.now - *passed);
                prop_assert!(judged != Lag::Diverged && (judged != Lag::Within || truth <= MAX_LAG), "{judged:?} at {truth:?}");
                prop_assert!(judged != Lag::Exceeded || truth >= MAX_LAG, "{judged:?} at {truth:?}");
            }
        }
    }
}
