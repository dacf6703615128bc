//! Tells a commit that hangs from a stream of commits that each wait a little, as those of a backfill do.

use std::collections::HashMap;

use tokio::time::Instant;

use super::standbys::PATIENCE;
use crate::postgres::{HostReport, Position};

/// Follows each waiting commit from poll to poll of the primary.
#[derive(Clone, Default)]
pub(super) struct WaitingCommits {
    waits: HashMap<String, Wait>,
    /// `None` if readygate's login cannot see the waits.
    is_stalled: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Wait {
    /// What the primary had flushed when the wait was first seen. WAL beyond this brings the commit no nearer its end.
    goal: Position,
    /// The sum of the standbys' positions, each counted up to the goal.
    progress: u128,
    /// When that sum was first seen.
    since: Instant,
}

impl WaitingCommits {
    /// Notes the latest report of the primary, which may have been noted before.
    pub(super) fn note(&mut self, primary: Option<&HostReport>) {
        let Some((report, commits)) = primary.and_then(|it| Some((it, it.positions.waiting_commits.as_ref()?))) else {
            *self = Self::default();
            return;
        };
        let follow = |commit: &String| {
            let earlier = self.waits.get(commit).copied();
            let goal = earlier.map(|wait| wait.goal).or(report.positions.flushed).unwrap_or(Position::MAX);
            let progress = report.positions.acknowledged.iter().map(|at| u128::from(goal.min(*at))).sum();
            let unmoved = earlier.filter(|wait| wait.progress == progress);
            (commit.clone(), unmoved.unwrap_or(Wait { goal, progress, since: report.ended }))
        };
        self.waits = commits.iter().map(follow).collect();
        self.is_stalled = Some(self.waits.values().any(|wait| report.began >= wait.since + PATIENCE));
    }

    pub(super) fn is_stalled(&self) -> Option<bool> {
        self.is_stalled
    }

    /// Whether some commit that waited then is still waiting, and no nearer its end.
    pub(super) fn has_one_unmoved_since(&self, earlier: &Self) -> bool {
        earlier.waits.iter().any(|(commit, wait)| self.waits.get(commit) == Some(wait))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{audit::testing::host, model::Server, postgres::Positions};

    /// Whether commits are stalled after these polls, which are 600 ms apart. Each has the commits that wait, the
    /// primary's flushed position, and a standby's flushed and replayed ones.
    fn is_stalled_after(polls: &[(&str, [Position; 3])]) -> bool {
        let (mut commits, mut now) = (WaitingCommits::default(), Instant::now());
        for (commit, [flushed, acknowledged @ ..]) in polls {
            let positions = Positions {
                flushed: Some(*flushed),
                acknowledged: acknowledged.to_vec(),
                waiting_commits: Some(commit.split(' ').map(str::to_owned).collect()),
                ..Positions::default()
            };
            commits.note(Some(&HostReport { positions, ..HostReport::of(host("primary", Server::default()), now) }));
            now += Duration::from_millis(600);
        }
        commits.is_stalled().unwrap()
    }

    #[test]
    fn a_commit_is_stalled_only_if_it_waits_a_second_with_no_standby_getting_nearer() {
        assert!(is_stalled_after(&[("a", [9, 5, 5]); 3]));
        assert!(!is_stalled_after(&[("a", [9, 5, 5]); 2]), "not for long");
        assert!(!is_stalled_after(&[("a", [9, 5, 5]), ("b", [9, 5, 5]), ("c", [9, 5, 5])]), "each is released");
        assert!(!is_stalled_after(&[("a", [9, 5, 1]), ("a", [9, 6, 1]), ("a", [9, 7, 1])]), "far behind");
    }

    #[test]
    fn commits_that_their_clients_give_up_on_do_not_hide_the_ones_behind_them() {
        assert!(is_stalled_after(&["a b c", "b c d", "c d e"].map(|commits| (commits, [9, 5, 5]))));
    }

    #[test]
    fn wal_that_is_received_after_the_commit_does_not_hide_a_paused_replay() {
        assert!(is_stalled_after(&[("a", [9, 9, 5]), ("a", [20, 20, 5]), ("a", [30, 30, 5])]));
    }
}
