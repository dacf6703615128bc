//! What the targets on one host have in common, so that a hundred databases do not cost it a hundred times one.
//!
//! A fresh login is most of that cost, since its backend starts with cold caches. What it can reveal, such as a switched
//! proxy or a shutdown, is nearly always true of the whole host. So on a crowded host the targets take turns to make one,
//! and whichever finds something has all the others log in too.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use tokio::{
    sync::Semaphore,
    time::{Instant, timeout},
};

use crate::{
    model::{Host, HostName, ReadErrorKind, lock::locked},
    postgres::{LOGIN_INTERVAL, SharedStates},
};

/// How many targets may read a catalog from nothing at once, as all must after a failover. More would only make each
/// miss its deadline.
const COLD_POLLS: usize = 2;
/// A cold poll that takes longer is probably stuck, and makes way for the next.
const LONGEST_COLD_TURN: Duration = Duration::from_millis(500);

/// The hosts that the monitors of one process poll.
#[derive(Default)]
pub struct SharedHosts {
    hosts: Mutex<BTreeMap<HostName, Weak<SharedHost>>>,
    pub(super) states: SharedStates,
}

struct SharedHost {
    logins: Mutex<Logins>,
    cold_polls: Semaphore,
}

struct Logins {
    /// When some target should next log in afresh.
    due: Instant,
    /// How often a target has found the host changed.
    alarms: u64,
}

/// One target's part in a host.
pub(super) struct Share {
    host: Arc<SharedHost>,
    alarms_heard: u64,
    last_seen: Option<Reached>,
}

/// What a login reaches at an address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reached {
    /// The server that started at this time.
    Server(i64),
    Nothing,
}

impl SharedHosts {
    pub(super) fn join(&self, name: &HostName) -> Share {
        let mut all = locked(&self.hosts);
        all.retain(|_, host| host.strong_count() > 0);
        let logins = Logins { due: Instant::now(), alarms: 0 };
        let new = || Arc::new(SharedHost { logins: logins.into(), cold_polls: Semaphore::new(COLD_POLLS) });
        let host = all.get(name).and_then(Weak::upgrade).unwrap_or_else(new);
        all.insert(name.clone(), Arc::downgrade(&host));
        Share { host, alarms_heard: 0, last_seen: None }
    }
}

impl Share {
    pub(super) fn targets(&self) -> u32 {
        u32::try_from(Arc::strong_count(&self.host)).unwrap_or(u32::MAX)
    }

    /// Whether this target should log in afresh now: it is its turn, or another has found the host changed.
    pub(super) fn must_log_in(&mut self, now: Instant) -> bool {
        let mut logins = locked(&self.host.logins);
        let is_due = now >= logins.due;
        if is_due {
            logins.due = now + LOGIN_INTERVAL;
        }
        std::mem::replace(&mut self.alarms_heard, logins.alarms) != logins.alarms || is_due
    }

    /// Alarms the others if this poll reached something else than the one before.
    pub(super) fn note(&mut self, Host { server, login_error, .. }: &Host) {
        use ReadErrorKind::{HostNotAccepting, HostSilent, HostUnreachable};
        let reached = match (server, login_error.as_ref().map(|error| error.kind)) {
            (Ok(_), Some(HostSilent)) => Reached::Nothing,
            (Ok(server), _) => Reached::Server(server.epoch.started_unix_micros),
            (Err(error), _) if matches!(error.kind, HostNotAccepting | HostUnreachable) => Reached::Nothing,
            // Any other trouble is one database's, or may come of load, which more logins would add to.
            (Err(_), _) => return,
        };
        if self.last_seen.replace(reached).is_some_and(|earlier| earlier != reached) {
            locked(&self.host.logins).alarms += 1;
        }
    }

    /// Runs a poll that may have to read a whole catalog, when few others are doing so.
    pub(super) async fn in_turn<T>(&self, poll: impl Future<Output = T>) -> T {
        let (turn, mut poll) = (self.host.cold_polls.acquire().await, std::pin::pin!(poll));
        let in_time = timeout(LONGEST_COLD_TURN, &mut poll).await;
        drop(turn);
        match in_time {
            Ok(report) => report,
            Err(_) => poll.await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        audit::testing::host,
        model::{Server, verdict::Epoch},
    };

    #[tokio::test(start_paused = true)]
    async fn targets_take_turns_to_log_in_until_one_reaches_another_server() {
        let (hosts, name) = (SharedHosts::default(), |port| HostName { host: "db".to_owned(), port });
        let started = |at| {
            host("db", Server { epoch: Epoch { started_unix_micros: at, ..Epoch::default() }, ..Server::default() })
        };
        let (mut shares, _elsewhere) = ([1; 4].map(|port| hosts.join(&name(port))), hosts.join(&name(2)));
        assert_eq!(shares[0].targets(), 4);
        let logins = |shares: &mut [Share; 4]| shares.each_mut().map(|share| share.must_log_in(Instant::now()));
        assert_eq!(logins(&mut shares), [true, false, false, false]);
        shares.iter_mut().for_each(|share| share.note(&started(1)));
        assert_eq!(logins(&mut shares), [false; 4]);
        tokio::time::advance(LOGIN_INTERVAL).await;
        assert_eq!(logins(&mut shares), [true, false, false, false]);
        shares[0].note(&started(2));
        assert_eq!([logins(&mut shares), logins(&mut shares)], [[true; 4], [false; 4]]);
    }
}
