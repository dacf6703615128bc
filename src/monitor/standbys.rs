//! Tells which standbys have stopped following the primary, from WAL positions, which need no privilege.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tokio::time::Instant;

use super::lineage::ends_a_record;
use crate::{
    model::{Following, HostName},
    postgres::{HostReport, Position},
};

/// How long a position must stand still, with more WAL waiting, to count as stuck.
pub(super) const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Standbys {
    hosts: BTreeMap<HostName, Standby>,
    /// By the primary's sender, what its slot has confirmed.
    slots: BTreeMap<i32, Marker>,
    /// The primary's physical senders, at the latest poll.
    senders: BTreeSet<i32>,
}

#[derive(Default)]
struct Standby {
    received: Marker,
    replayed: Marker,
    /// The primary's senders when this last kept up. If one of those has ended since, it may have been this standby's,
    /// though a frozen standby would not notice. It must then not be taken for one of the senders that are left.
    senders: BTreeSet<i32>,
}

/// One position that ought to follow the primary's.
#[derive(Default)]
struct Marker {
    position: Position,
    /// Since when it has stood here although there was more to get.
    behind_since: Option<Instant>,
    is_stuck: bool,
}

impl Marker {
    fn note(&mut self, position: Position, is_behind: bool, report: &HostReport) {
        if position != self.position || !is_behind {
            *self = Self { position, ..Self::default() };
        }
        if is_behind {
            self.is_stuck = report.began >= *self.behind_since.get_or_insert(report.ended) + PATIENCE;
        }
    }
}

impl Standbys {
    /// Notes the report of any host, beside the latest report of the primary.
    pub(super) fn note(&mut self, report: &HostReport, primary: Option<&HostReport>) {
        let Some((primary, goal)) = primary.and_then(|primary| Some((primary, primary.positions.flushed?))) else {
            *self = Self::default();
            return;
        };
        if report.host.name == primary.host.name {
            return self.note_primary(report, goal);
        }
        let is_streaming = report.host.server.as_ref().is_ok_and(|it| it.in_recovery && it.is_receiving);
        let Some((received, replayed)) =
            report.positions.flushed.zip(report.positions.replayed).filter(|_| is_streaming)
        else {
            self.hosts.remove(&report.host.name);
            return;
        };
        // After a restart, a standby replays what it has before it receives any more.
        let received = received.max(replayed);
        let standby = self.hosts.entry(report.host.name.clone()).or_default();
        standby.received.note(received, received < goal, report);
        if !standby.received.is_stuck {
            standby.senders.clone_from(&self.senders);
        }
        // A transaction that is still open can leave half a record flushed, and no standby can replay that.
        standby.replayed.note(replayed, replayed < goal && ends_a_record(goal), report);
    }

    fn note_primary(&mut self, report: &HostReport, goal: Position) {
        self.hosts.remove(&report.host.name);
        self.slots.retain(|pid, _| report.positions.confirmed.contains_key(pid));
        for (pid, confirmed) in &report.positions.confirmed {
            self.slots.entry(*pid).or_default().note(*confirmed, *confirmed < goal, report);
        }
        let all = report.host.server.iter().flat_map(|server| &server.senders);
        self.senders = all.filter(|sender| !sender.is_logical).map(|sender| sender.pid).collect();
    }

    pub(super) fn by_host(&self) -> BTreeMap<HostName, Following> {
        let following = |standby: &Standby| match (standby.received.is_stuck, standby.replayed.is_stuck) {
            (true, _) => Following::NotReceiving,
            (false, true) => Following::NotReplaying,
            (false, false) => Following::Advancing,
        };
        let connected =
            self.hosts.iter().filter(|(_, it)| !it.received.is_stuck || it.senders.is_subset(&self.senders));
        connected.map(|(host, standby)| (host.clone(), following(standby))).collect()
    }

    pub(super) fn by_slot(&self) -> BTreeMap<i32, Following> {
        let following = |mark: &Marker| if mark.is_stuck { Following::NotReceiving } else { Following::Advancing };
        self.slots.iter().map(|(pid, mark)| (*pid, following(mark))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{audit::testing::host, model::Server, postgres::Positions};

    /// How a standby is judged after these polls, which are 600 ms apart. Each has the primary's flushed position,
    /// and the standby's received and replayed ones.
    fn after(polls: &[[Position; 3]]) -> Following {
        let (mut standbys, mut now) = (Standbys::default(), Instant::now());
        for [goal, received, replayed] in polls {
            let report = |name: &str, flushed| {
                let server = Server { in_recovery: name == "standby", is_receiving: true, ..Server::default() };
                let positions = Positions { flushed: Some(flushed), replayed: Some(*replayed), ..Positions::default() };
                HostReport { positions, ..HostReport::of(host(name, server), now) }
            };
            standbys.note(&report("standby", *received), Some(&report("primary", *goal)));
            now += Duration::from_millis(600);
        }
        standbys.by_host().into_values().next().unwrap()
    }

    #[test]
    fn a_standby_is_stuck_only_if_it_stands_still_for_a_second_with_more_to_get() {
        assert_eq!(after(&[[9, 9, 9]; 5]), Following::Advancing, "the primary is idle");
        assert_eq!(after(&[[90, 1, 1], [90, 2, 2], [90, 3, 3], [90, 4, 4]]), Following::Advancing, "far behind");
        assert_eq!(after(&[[9, 9, 9], [9, 9, 9], [20, 9, 9], [20, 9, 9]]), Following::Advancing, "not for long");
        assert_eq!(after(&[[20, 9, 9]; 3]), Following::NotReceiving);
        assert_eq!(after(&[[20, 9, 9], [20, 9, 9], [20, 9, 9], [20, 10, 10]]), Following::Advancing, "it moved again");
        assert_eq!(after(&[[20, 20, 9]; 3]), Following::NotReplaying);
    }

    #[test]
    fn half_a_record_is_not_expected_to_be_replayed() {
        assert_eq!(after(&[[8192, 8192, 8000]; 5]), Following::Advancing);
    }
}
