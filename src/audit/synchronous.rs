//! Whether enough synchronous standbys answer for a commit to finish.

use std::collections::BTreeMap;

use super::{result::count, settings::CommitWait, standby_names::StandbyNames};
use crate::model::{Cluster, Following, Host, Problem, Server, WalSender, verdict::FindingKind};

/// What becomes of a commit that waits for standbys.
pub(super) enum Commits {
    Finish,
    Hang(Problem),
    /// A standby could be stuck, and readygate's login would not see it.
    CannotBeTold(Problem),
}

pub(super) fn commits(cluster: &Cluster, host: &Host, server: &Server, wait: CommitWait) -> Commits {
    let names = StandbyNames::parse(&server.synchronous_standby_names);
    let Some(names) = names.filter(|_| wait != CommitWait::Nothing) else { return Commits::Finish };
    let about = |kind| Problem::new(kind, host.reference());
    let candidates: Vec<&WalSender> = server.senders.iter().filter(|sender| names.accepts(&sender.name)).collect();
    if candidates.len() < names.required {
        let expected = count(names.required, "synchronous standby connection");
        let missing = about(FindingKind::SynchronousStandbyMissing);
        return Commits::Hang(missing.expected(expected).found(candidates.len().to_string()));
    }
    let by_slots = Tally::of_slots(cluster, &candidates, wait);
    let stalled = |advancing: usize| {
        let expected = format!("{} advancing", count(names.required, "synchronous standby"));
        Commits::Hang(about(FindingKind::SynchronousCommitStalled).expected(expected).found(advancing.to_string()))
    };
    if by_slots.most_that_advance() < names.required {
        return stalled(by_slots.most_that_advance());
    }
    match cluster.wal.commits_stalled {
        Some(true) => return Commits::Hang(about(FindingKind::SynchronousCommitStalled)),
        Some(false) => return Commits::Finish,
        None => {}
    }

    // Under FIRST, commits wait for particular standbys, and only a privileged login is told which.
    let are_enough = |tally: &Tally, advancing| tally.all_advance() || (names.is_quorum && advancing >= names.required);
    let by_hosts = Tally::of_hosts(cluster, server, &names, wait);
    // Any of the hosts that advance could be one of the standbys that the setting does not name.
    let unnamed = by_hosts.total().saturating_sub(candidates.len());
    if are_enough(&by_slots, by_slots.advancing) {
        Commits::Finish
    } else if by_hosts.most_that_advance() < names.required {
        stalled(by_hosts.most_that_advance())
    } else if are_enough(&by_hosts, by_hosts.advancing.saturating_sub(unnamed)) {
        Commits::Finish
    } else {
        Commits::CannotBeTold(about(FindingKind::SynchronousStandbyUnseen))
    }
}

/// Some of the primary's standbys, by what is known of each.
#[derive(Default)]
struct Tally {
    advancing: usize,
    stuck: usize,
    unseen: usize,
}

impl Tally {
    /// All that could be a host of the URL or a synchronous standby. Which host is which sender cannot be told.
    fn of_hosts(cluster: &Cluster, primary: &Server, names: &StandbyNames, wait: CommitWait) -> Self {
        // One server may be listed under two names, which then show the same start time.
        let listed: BTreeMap<i64, (&Server, Following)> = cluster
            .servers()
            .filter_map(|(host, server)| Some((server, *cluster.wal.standbys.get(&host.name)?)))
            .map(|(server, following)| (server.epoch.started_unix_micros, (server, following)))
            .collect();
        let mut tally = Self::default();
        for (_, following) in listed.values() {
            tally.add(Some(*following), wait);
        }
        // A standby that streams from another standby is none of the primary's.
        let cascaded = listed.values().flat_map(|(server, _)| &server.senders).filter(|it| !it.is_logical).count();
        let (logical, physical): (Vec<_>, Vec<_>) = primary.senders.iter().partition(|sender| sender.is_logical);
        tally.unseen = physical.len().saturating_sub(listed.len().saturating_sub(cascaded))
            + logical.iter().filter(|sender| names.accepts(&sender.name)).count();
        tally
    }

    /// The candidates, each by its slot. A slot shows only what was received, so it cannot vouch for replay.
    fn of_slots(cluster: &Cluster, candidates: &[&WalSender], wait: CommitWait) -> Self {
        let mut tally = Self::default();
        for sender in candidates {
            let following = cluster.wal.slots.get(&sender.pid).copied();
            tally.add(following.filter(|it| wait != CommitWait::Replay || *it != Following::Advancing), wait);
        }
        tally
    }

    fn add(&mut self, following: Option<Following>, wait: CommitWait) {
        match following {
            None => self.unseen += 1,
            Some(Following::NotReceiving) => self.stuck += 1,
            Some(Following::NotReplaying) if wait == CommitWait::Replay => self.stuck += 1,
            Some(Following::Advancing | Following::NotReplaying) => self.advancing += 1,
        }
    }

    fn total(&self) -> usize {
        self.advancing + self.stuck + self.unseen
    }

    fn most_that_advance(&self) -> usize {
        self.advancing + self.unseen
    }

    fn all_advance(&self) -> bool {
        self.stuck + self.unseen == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{audit::testing::host, model::verdict::Epoch};

    /// `senders` are the primary's, by name: one in capitals is logical, and a sign gives the state of its slot.
    /// `listed` has a sign for each standby of the URL: `+` advances, `-` is stuck, `~` does not replay, and `>`
    /// advances and feeds another.
    fn outcome(names: &str, senders: &str, listed: &str, wait: CommitWait) -> &'static str {
        let following = |sign| match sign {
            '+' | '>' => Some(Following::Advancing),
            '~' => Some(Following::NotReplaying),
            '-' => Some(Following::NotReceiving),
            _ => None,
        };
        let sender = |pid, name: &str| WalSender { pid, name: name[..1].to_owned(), is_logical: name < "a" };
        let mut cluster = Cluster::default();
        let mut primary = Server { synchronous_standby_names: names.to_owned(), ..Server::default() };
        for (pid, name) in (0..).zip(senders.split(' ')) {
            primary.senders.push(sender(pid, name));
            cluster.wal.slots.extend(name.chars().last().and_then(following).map(|state| (pid, state)));
        }
        for (started, sign) in (1..).zip(listed.chars()) {
            let epoch = Epoch { started_unix_micros: started, ..Epoch::default() };
            let senders = if sign == '>' { vec![sender(0, "z")] } else { Vec::new() };
            let server = Server { in_recovery: true, epoch, senders, ..Server::default() };
            let standby = host(&started.to_string(), server);
            cluster.wal.standbys.insert(standby.name.clone(), following(sign).unwrap());
            cluster.hosts.push(standby);
        }
        match commits(&cluster, &host("primary", primary.clone()), &primary, wait) {
            Commits::Finish => "finish",
            Commits::Hang(_) => "hang",
            Commits::CannotBeTold(_) => "unknown",
        }
    }

    #[test]
    fn commits_are_said_to_hang_only_when_too_few_standbys_can_be_advancing() {
        for (names, senders, listed, expected) in [
            ("*", "a", "+", "finish"),
            ("*", "a", "-", "hang"),
            ("*", "a", "~", "finish"),
            ("*", "a", "", "unknown"),
            ("*", "a b", "-", "unknown"),
            ("*", "a b", "--", "hang"),
            ("a, b", "a b", "-+", "unknown"),
            ("ANY 1 (a, b)", "a b", "-+", "finish"),
            ("ANY 1 (a, b)", "a b", "+", "finish"),
            ("ANY 2 (a, b, c)", "a b c", "--", "hang"),
            ("ANY 1 (a)", "a b", "-+", "unknown"),
            ("a", "a D", "-", "hang"),
            ("*", "a D", "-", "unknown"),
            ("ANY 2 (*)", "a b", ">-", "unknown"),
            ("a", "a- b+", "", "hang"),
            ("a", "a+ b-", "+-", "finish"),
            ("a", "a+", "-", "finish"),
        ] {
            assert_eq!(outcome(names, senders, listed, CommitWait::Receipt), expected, "{names}: {senders}: {listed}");
        }
    }

    #[test]
    fn replay_matters_only_to_commits_that_wait_for_it() {
        assert_eq!(outcome("*", "a", "~", CommitWait::Replay), "hang");
        assert_eq!(outcome("*", "a+", "", CommitWait::Replay), "unknown");
        assert_eq!(outcome("*", "a-", "-", CommitWait::Nothing), "finish");
    }
}
