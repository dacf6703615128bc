//! Tells which standbys have stopped following the primary, from WAL positions, which need no privilege.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tokio::time::Instant;

use super::lineage::ends_a_record;
use crate::{
    audit::snapshot::Following,
    postgres::{Position, Report},
};

/// How long a position must stand still, with more WAL waiting, to count as stuck.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Standbys {
    hosts: BTreeMap<String, Standby>,
    /// By the primary's sender, what its slot has confirmed.
    slots: BTreeMap<i32, Mark>,
    /// The primary's physical senders, at the latest look.
    senders: BTreeSet<i32>,
}

#[derive(Default)]
struct Standby {
    received: Mark,
    replayed: Mark,
    /// The primary's senders when this last kept up. If one of those has ended since, it may have been this standby's,
    /// though a frozen standby would not notice. It must then not be taken for one of the senders that are left.
    senders: BTreeSet<i32>,
}

/// One position that ought to follow the primary's.
#[derive(Default)]
struct Mark {
    position: Position,
    /// Since when it has stood here although there was more to get.
    behind_since: Option<Instant>,
    is_stuck: bool,
}

impl Mark {
    fn note(&mut self, position: Position, is_behind: bool, look: &Report) {
        if position != self.position || !is_behind {
            *self = Self { position, ..Self::default() };
        }
        if is_behind {
            self.is_stuck = look.began >= *self.behind_since.get_or_insert(look.ended) + PATIENCE;
        }
    }
}

impl Standbys {
    /// Notes a look at any host, beside the latest look at the primary.
    pub(super) fn note(&mut self, look: &Report, primary: Option<&Report>) {
        let Some((primary, goal)) = primary.and_then(|primary| Some((primary, primary.positions.flushed?))) else {
            *self = Self::default();
            return;
        };
        if look.host.name == primary.host.name {
            return self.note_primary(look, goal);
        }
        let is_streaming = look.host.sighting.as_ref().is_ok_and(|it| it.server.in_recovery && it.server.is_receiving);
        let Some((received, replayed)) = look.positions.flushed.zip(look.positions.replayed).filter(|_| is_streaming)
        else {
            self.hosts.remove(&look.host.name);
            return;
        };
        // After a restart, a standby replays what it has before it receives any more.
        let received = received.max(replayed);
        let standby = self.hosts.entry(look.host.name.clone()).or_default();
        standby.received.note(received, received < goal, look);
        if !standby.received.is_stuck {
            standby.senders.clone_from(&self.senders);
        }
        // A transaction that is still open can leave half a record flushed, and no standby can replay that.
        standby.replayed.note(replayed, replayed < goal && ends_a_record(goal), look);
    }

    fn note_primary(&mut self, look: &Report, goal: Position) {
        self.hosts.remove(&look.host.name);
        self.slots.retain(|pid, _| look.positions.confirmed.contains_key(pid));
        for (pid, confirmed) in &look.positions.confirmed {
            self.slots.entry(*pid).or_default().note(*confirmed, *confirmed < goal, look);
        }
        let all = look.host.sighting.iter().flat_map(|sighting| &sighting.server.senders);
        self.senders = all.filter(|sender| !sender.is_logical).map(|sender| sender.pid).collect();
    }

    pub(super) fn by_host(&self) -> BTreeMap<String, Following> {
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
        let following = |mark: &Mark| if mark.is_stuck { Following::NotReceiving } else { Following::Advancing };
        self.slots.iter().map(|(pid, mark)| (*pid, following(mark))).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{
        audit::snapshot::{Host, Server, Sighting},
        postgres::Positions,
    };

    /// How a standby is judged after these looks, which are 600 ms apart. Each has the primary's flushed position,
    /// and the standby's received and replayed ones.
    fn after(looks: &[[Position; 3]]) -> Following {
        let (mut standbys, mut now) = (Standbys::default(), Instant::now());
        for [goal, received, replayed] in looks {
            let report = |name: &str, flushed| {
                let server = Server { in_recovery: name == "standby", is_receiving: true, ..Server::default() };
                let sighting = Ok(Arc::new(Sighting { server, contents: None, login_trouble: None }));
                let positions = Positions { flushed: Some(flushed), replayed: Some(*replayed), ..Positions::default() };
                Report { positions, ..Report::instant(Host { name: name.to_owned(), sighting }, now) }
            };
            standbys.note(&report("standby", *received), Some(&report("primary", *goal)));
            now += Duration::from_millis(600);
        }
        standbys.by_host()["standby"]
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
