//! Has a host's own state read once for all the databases on it, so that a hundred ask no more often than one does.
//!
//! An address does not name a server: behind a pooler, two databases at one address can be on different ones. So each
//! database's session still says which server it is on, and takes only what was read of that very server.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::Instant;

use super::host_state::HostState;
use crate::model::{HostName, ReadError, Server, lock::locked};

/// It is the shortest interval between polls. A lease that rests on a shared reading is shorter by the reading's age.
const LONGEST_USE: Duration = Duration::from_millis(100);

/// The latest readings of the hosts that one process polls.
#[derive(Clone, Default)]
pub struct SharedStates(Arc<Mutex<HashMap<(HostName, Viewpoint), HostState>>>);

/// All that decides what a session at some address would read of its host.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Viewpoint {
    server_started: i64,
    in_recovery: bool,
    synchronous_standby_names: String,
    /// A login with `pg_read_all_stats` sees more of replication.
    login: String,
    /// More is read where standbys are audited.
    on_standbys: bool,
}

impl Viewpoint {
    pub(super) fn of(server: &Server, on_standbys: bool) -> Self {
        Self {
            server_started: server.epoch.started_unix_micros,
            in_recovery: server.in_recovery,
            synchronous_standby_names: server.synchronous_standby_names.clone(),
            login: server.login.clone(),
            on_standbys,
        }
    }
}

/// One database's use of the shared readings of one host.
pub(super) struct StateShare {
    shared: SharedStates,
    host: HostName,
    /// From where and when it last had a whole reading. A database that cannot make one takes no other's, since its
    /// epoch would then seem to change whenever it had to read for itself.
    last: Option<(Viewpoint, Instant)>,
}

impl StateShare {
    pub(super) fn new(shared: SharedStates, host: HostName) -> Self {
        Self { shared, host, last: None }
    }

    /// Another database's reading if one is recent, and otherwise the result of `read`. It never waits for another
    /// database, which may be stuck.
    pub(super) async fn recent_or(
        &mut self,
        viewpoint: Viewpoint,
        read: impl Future<Output = Result<HostState, ReadError>>,
    ) -> Result<HostState, ReadError> {
        let key = (self.host.clone(), viewpoint);
        let last_read = self.last.take().and_then(|(earlier, at)| (earlier == key.1).then_some(at));
        // A reading that overlaps the last one may be the older of the two, and the WAL would seem to have gone back.
        let is_usable = |state: &&HostState| is_recent(state) && last_read.is_some_and(|at| state.began > at);
        let usable = locked(&self.shared.0).get(&key).filter(is_usable).cloned();
        let state = match usable {
            Some(state) => state,
            None => {
                let state = read.await?;
                self.offer(&key, &state);
                state
            }
        };
        self.last = state.is_whole.then(|| (key.1, Instant::now()));
        Ok(state)
    }

    fn offer(&self, key: &(HostName, Viewpoint), state: &HostState) {
        let mut shared = locked(&self.shared.0);
        shared.retain(|_, other| is_recent(other));
        if state.is_whole && shared.get(key).is_none_or(|other| other.began < state.began) {
            shared.insert(key.clone(), state.clone());
        }
    }
}

fn is_recent(state: &HostState) -> bool {
    state.began.elapsed() < LONGEST_USE
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::future::join_all;
    use tokio::time::sleep;

    use super::*;
    use crate::{model::verdict::Epoch, postgres::Positions};

    const MILLISECOND: Duration = Duration::from_millis(1);

    /// A host whose WAL has moved on at each reading, so that a position tells which reading it is from.
    #[derive(Default)]
    struct Host {
        shared: SharedStates,
        readings: Cell<u64>,
    }

    impl Host {
        fn database(&self) -> StateShare {
            StateShare::new(self.shared.clone(), HostName { host: "db".to_owned(), port: 5432 })
        }

        /// The request and its reply are each on the way for their `delays`, in milliseconds.
        async fn poll(
            &self,
            database: &mut StateShare,
            server: &Server,
            is_whole: bool,
            delays: [u32; 2],
        ) -> HostState {
            let read = async {
                let began = Instant::now();
                sleep(MILLISECOND * delays[0]).await;
                self.readings.set(self.readings.get() + 1);
                let positions = Positions { flushed: Some(self.readings.get()), ..Positions::default() };
                sleep(MILLISECOND * delays[1]).await;
                Ok(HostState { server: server.clone(), positions, began, is_whole })
            };
            database.recent_or(Viewpoint::of(server, false), read).await.unwrap()
        }

        /// Whether a database that sees `ours` takes what another has just read, when each has polled before.
        async fn is_taken(ours: (&Server, bool), theirs: (&Server, bool)) -> bool {
            let host = Self::default();
            let (mut we, mut they) = (host.database(), host.database());
            host.poll(&mut we, ours.0, ours.1, [1, 1]).await;
            sleep(MILLISECOND).await;
            host.poll(&mut they, theirs.0, theirs.1, [1, 1]).await;
            host.poll(&mut we, ours.0, ours.1, [1, 1]).await;
            host.readings.get() == 2
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_reading_is_taken_only_of_the_same_server_in_the_same_role_by_the_same_login() {
        let usual = Server::default();
        assert!(Host::is_taken((&usual, true), (&usual, true)).await);
        for other in [
            Server { epoch: Epoch { started_unix_micros: 1, ..Epoch::default() }, ..Server::default() },
            Server { in_recovery: true, ..Server::default() },
            Server { login: "other".to_owned(), ..Server::default() },
            Server { synchronous_standby_names: "*".to_owned(), ..Server::default() },
        ] {
            assert!(!Host::is_taken((&usual, true), (&other, true)).await, "{other:?}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_database_that_may_not_call_the_wal_functions_neither_gives_nor_takes() {
        let server = Server::default();
        assert!(!Host::is_taken((&server, true), (&server, false)).await);
        assert!(!Host::is_taken((&server, false), (&server, true)).await);
    }

    #[tokio::test(start_paused = true)]
    async fn however_polls_overlap_each_database_gets_recent_readings_in_order_and_few_are_made() {
        let (host, server) = (Host::default(), Server::default());
        let polls = async |seed| {
            let (mut random, mut database, mut last) = (fastrand::Rng::with_seed(seed), host.database(), None);
            for _ in 0..200 {
                sleep(MILLISECOND * random.u32(1..400)).await;
                let (asked, delays) = (Instant::now(), [random.u32(..20), random.u32(..20)]);
                let state = host.poll(&mut database, &server, true, delays).await;
                assert!(state.positions.flushed > last && state.began + LONGEST_USE > asked, "seed {seed}");
                last = state.positions.flushed;
            }
        };
        join_all((0..50).map(polls)).await;
        assert!(host.readings.get() < 50 * 200 / 2, "{} readings", host.readings.get());
    }
}
