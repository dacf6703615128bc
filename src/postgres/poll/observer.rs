//! Polls one host, as a state machine. A poll runs [`Observer::step`] until there is something to report.
//!
//! ```text
//!              logs in            a primary
//! LoggingIn ------------> Probing ---------> Reading
//!           <------------         <---------
//!            session gone         the catalog had changed
//!            or silent
//! ```

use std::{mem, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{access::HostAccess, probe::Probe, report::HostReport};
use crate::{
    model::{Catalog, Contents, Host, ReadError, ReadErrorKind, Scope, Server, verdict::Epoch},
    postgres::{
        catalog::{Moment, Origin, Thrift},
        journal,
    },
};

/// Long enough to replace a session that was ended alone, and short enough to add little to a real outage.
const RECONNECT_DEADLINE: Duration = Duration::from_millis(250);
/// An old session outlives a switched proxy or a smart shutdown, so it is replaced this often.
pub const LOGIN_INTERVAL: Duration = Duration::from_secs(2);
/// A target with a pool holds up to four sessions, and PostgreSQL allows 100 in all by default.
const MOST_TARGETS_WITH_POOLS: u32 = 3;
/// An observer that spares its host is told when to log in, and otherwise does so this seldom.
const SPARING_LOGIN_INTERVAL: Duration = Duration::from_secs(55);

/// Polls one host, again and again.
pub struct Observer<H: HostAccess> {
    access: H,
    /// The name of the target that it polls for, which its log lines carry.
    target: Option<String>,
    scope: Arc<Scope>,
    state: State<H::Session>,
    /// Whether the last rest was cut short by the end of the session.
    woken_early: bool,
    /// How many targets poll the host, this one included.
    targets: u32,
    /// The host's condition when it was last logged.
    logged: Option<Condition>,
}

/// Between polls, the state is `LoggingIn` or `Probing`, and holds no catalog.
enum State<S> {
    /// There is no session that is known to answer.
    LoggingIn { last: LastSession<S>, catalog: Option<CatalogRead> },
    /// There is a session, on which to ask what the server is.
    Probing {
        connection: Connection<S>,
        /// Whether the session was made in this poll, so that another would fare no better.
        is_new: bool,
        catalog: Option<CatalogRead>,
    },
    /// A probe has found a primary, whose catalog is to be brought up to this moment.
    Reading { connection: Connection<S>, probe: Box<Probe>, moment: Moment },
}

/// What became of the session before a login.
enum LastSession<S> {
    /// There was none, or it was given up.
    None,
    /// It ended with this error, in this poll.
    Lost(ReadError),
    /// It did not answer in time. It is kept, since with every slot taken it would be the only way back in.
    Silent(S),
}

/// The probe's session, and the login that is to replace it.
struct Connection<S> {
    session: S,
    next_login: AbortOnDropHandle<Result<S, ReadError>>,
    /// When that login begins.
    login_due: Instant,
    login_error: Option<ReadError>,
}

/// The catalog that this poll has read, and the database that it is of.
struct CatalogRead {
    epoch: Epoch,
    origin: Origin,
    result: Result<Arc<Catalog>, ReadError>,
}

/// Where a step leads.
enum Next<S> {
    Continue(State<S>),
    Answered(Connection<S>, Box<Probe>, Option<CatalogRead>),
    /// The poll ends, and the next starts from this state.
    Failed(State<S>, ReadError),
}

/// What an operator would want to be told of, when it changes.
#[derive(PartialEq)]
enum Condition {
    Answering { in_recovery: bool, login_error: Option<ReadErrorKind> },
    Unreadable(ReadErrorKind),
}

impl<S> State<S> {
    fn connected(connection: Connection<S>) -> Self {
        Self::Probing { connection, is_new: false, catalog: None }
    }

    fn disconnected(last: LastSession<S>) -> Self {
        Self::LoggingIn { last, catalog: None }
    }
}

impl<H: HostAccess> Observer<H> {
    /// It connects at the first poll.
    pub fn new(access: H, scope: Arc<Scope>) -> Self {
        Self {
            access,
            target: None,
            scope,
            state: State::disconnected(LastSession::None),
            woken_early: false,
            targets: 1,
            logged: None,
        }
    }

    /// The same, for the target with this name.
    pub fn of_target(self, target: Option<String>) -> Self {
        Self { target, ..self }
    }

    /// Changes what is read, from the next poll on. What has been read is kept.
    pub fn set_scope(&mut self, scope: Arc<Scope>) {
        self.scope = scope;
    }

    /// Whether so many targets poll the host that this keeps one session and no pool, and seldom replaces it.
    pub fn is_sparing(&self) -> bool {
        self.targets > MOST_TARGETS_WITH_POOLS
    }

    /// Has it share the host with this many targets, its own included, from the next poll on.
    pub fn set_targets(&mut self, targets: u32) {
        let was_sparing = self.is_sparing();
        self.targets = targets;
        match (was_sparing, self.is_sparing()) {
            (false, true) => self.access.close_pool(),
            (true, false) => self.log_in_soon(),
            _ => {}
        }
    }

    /// Starts the fresh login now. One that has already begun is left to finish.
    pub fn log_in_soon(&mut self) {
        let State::Probing { connection, .. } = &self.state else { return };
        if connection.login_due > Instant::now() {
            let (next_login, login_due) = self.log_in_after(Duration::ZERO);
            if let State::Probing { connection, .. } = &mut self.state {
                connection.next_login = next_login;
                connection.login_due = login_due;
            }
        }
    }

    /// Polls once.
    pub async fn poll(&mut self) -> HostReport {
        let polled_at = Instant::now();
        let (report, queries) = journal::keep(self.run_steps()).await;
        self.log(&report.host);
        HostReport { began: report.began.min(polled_at), polled_at, queries, ..report }
    }

    /// Waits for `interval`, or until the session ends. That cuts no two rests in a row short, because a pooler that
    /// closes every session must not cause a storm of logins.
    pub async fn rest(&mut self, interval: Duration) {
        match &self.state {
            State::Probing { connection, .. } if !self.woken_early => {
                self.woken_early = timeout(interval, H::ended(&connection.session)).await.is_ok();
            }
            _ => {
                sleep(interval).await;
                self.woken_early = false;
            }
        }
    }

    async fn run_steps(&mut self) -> HostReport {
        let mut state = mem::replace(&mut self.state, State::disconnected(LastSession::None));
        loop {
            match self.step(state).await {
                Next::Continue(next) => state = next,
                Next::Answered(connection, probe, catalog) => {
                    let report = self.answer(*probe, catalog, connection.login_error.clone());
                    self.state = State::connected(connection);
                    return report;
                }
                Next::Failed(next, error) => {
                    // An open connection would hold up a smart shutdown.
                    if matches!(next, State::LoggingIn { last: LastSession::None, .. }) {
                        self.access.close_pool();
                    }
                    self.state = next;
                    return self.report(Err(error), None);
                }
            }
        }
    }

    async fn step(&mut self, state: State<H::Session>) -> Next<H::Session> {
        use ReadErrorKind::{AuditorGrantMissing, CatalogChanging, ConnectionLost, HostSilent, LockHeld, QueryFailed};
        match state {
            // LoggingIn -> Probing, on a new session or else on the silent one, or the poll fails.
            State::LoggingIn { last, catalog } => {
                let login = match &last {
                    LastSession::Lost(lost) => {
                        timeout(RECONNECT_DEADLINE, self.access.log_in()).await.unwrap_or_else(|_| Err(lost.clone()))
                    }
                    LastSession::None | LastSession::Silent(_) => self.access.log_in().await,
                };
                match (login, last) {
                    (Ok(session), last) => {
                        // Whatever silenced one connection may have cut the pool's too, and there is room for new ones.
                        if matches!(last, LastSession::Silent(_)) {
                            self.access.close_pool();
                        }
                        Next::Continue(State::Probing { connection: self.connection(session), is_new: true, catalog })
                    }
                    (Err(error), last @ LastSession::Silent(_)) if error.kind == HostSilent => {
                        Next::Failed(State::disconnected(last), error)
                    }
                    (Err(error), LastSession::Silent(session)) if error.kind.spares_old_session() => {
                        Next::Continue(State::connected(self.spared(session, error)))
                    }
                    (Err(error), _) => Next::Failed(State::disconnected(LastSession::None), error),
                }
            }
            // Probing -> Reading on a primary, -> LoggingIn if the session is gone or left behind, or the poll ends.
            State::Probing { connection, is_new, catalog } => {
                let Some(connection) = self.take_fresh_login(connection) else {
                    return Next::Continue(State::LoggingIn { last: LastSession::None, catalog });
                };
                match self.access.probe(&connection.session, &self.scope).await.map(Box::new) {
                    Ok(_) if self.is_left_behind(&connection).await => {
                        tracing::info!(target = self.target, host = %self.access.name(), "the address leads elsewhere, so the old session is given up");
                        Next::Continue(State::LoggingIn { last: LastSession::None, catalog })
                    }
                    Ok(probe) => {
                        match probe.database.as_ref().filter(|_| catalog.is_none()).map(|it| it.moment.clone()) {
                            Some(moment) => Next::Continue(State::Reading { connection, probe, moment }),
                            None => Next::Answered(connection, probe, catalog),
                        }
                    }
                    Err(error) => match error.kind {
                        // The server may still be up, with only this session ended, so log in again before reporting.
                        ConnectionLost if !is_new => {
                            tracing::info!(target = self.target, host = %self.access.name(), "the session has ended; logging in again");
                            Next::Continue(State::LoggingIn { last: LastSession::Lost(self.loss(error)), catalog })
                        }
                        ConnectionLost => Next::Failed(State::disconnected(LastSession::None), self.loss(error)),
                        HostSilent => Next::Failed(State::disconnected(LastSession::Silent(connection.session)), error),
                        // A query that fails does not harm the session.
                        LockHeld | QueryFailed | CatalogChanging | AuditorGrantMissing => {
                            Next::Failed(State::connected(connection), error)
                        }
                        _ => Next::Failed(State::disconnected(LastSession::None), error),
                    },
                }
            }
            // Reading -> Probing if anything had to be read, so that the ledgers are no older than the catalog.
            State::Reading { connection, probe, moment } => {
                let avoids_logins = self.is_sparing() || connection.login_error.is_some();
                let thrift = Thrift { avoids_logins, targets: self.targets };
                let seen =
                    self.access.catalog(&connection.session, thrift, &self.scope, &probe.server.epoch, &moment).await;
                let is_unchanged = seen.as_ref().is_ok_and(|seen| !seen.is_new);
                let result = seen.map(|seen| seen.catalog);
                let catalog = Some(CatalogRead { epoch: probe.server.epoch.clone(), origin: moment.origin, result });
                if is_unchanged {
                    Next::Answered(connection, probe, catalog)
                } else {
                    Next::Continue(State::Probing { connection, is_new: false, catalog })
                }
            }
        }
    }

    /// What the end of a session shows. A healthy standby can end one after another, and the error that says why is often
    /// lost with the connection. So where standbys are audited, only a login that fails shows that a host is gone.
    fn loss(&self, error: ReadError) -> ReadError {
        if self.scope.on_standbys { ReadError { kind: ReadErrorKind::RecoveryConflict, ..error } } else { error }
    }

    fn connection(&self, session: H::Session) -> Connection<H::Session> {
        let (next_login, login_due) = self.log_in_after(self.login_interval());
        Connection { session, next_login, login_due, login_error: None }
    }

    /// Targets that start together must not all log in together ever after, so a sparing one's is drawn at random.
    fn login_interval(&self) -> Duration {
        if self.is_sparing() { SPARING_LOGIN_INTERVAL.mul_f64(0.5 + fastrand::f64() / 2.0) } else { LOGIN_INTERVAL }
    }

    /// The connection of an old session, which stays in use because a fresh login has failed.
    fn spared(&self, session: H::Session, error: ReadError) -> Connection<H::Session> {
        // A silent login puts the lease in doubt, and has already taken a deadline, so it is retried at once.
        let delay = if error.kind == ReadErrorKind::HostSilent { Duration::ZERO } else { LOGIN_INTERVAL };
        let (next_login, login_due) = self.log_in_after(delay);
        Connection { session, next_login, login_due, login_error: Some(error) }
    }

    /// Whether the fresh login that failed must have reached another server than the old session's.
    async fn is_left_behind(&mut self, Connection { session, login_error, .. }: &Connection<H::Session>) -> bool {
        let Some(error) = login_error else { return false };
        self.access.leads_elsewhere(session)
            || (error.kind == ReadErrorKind::RoleRefused && H::may_log_in(session).await)
    }

    fn log_in_after(&self, delay: Duration) -> (AbortOnDropHandle<Result<H::Session, ReadError>>, Instant) {
        let login = self.access.log_in();
        let task = tokio::spawn(async move {
            sleep(delay).await;
            login.await
        });
        (AbortOnDropHandle::new(task), Instant::now() + delay)
    }

    /// The connection after any fresh login that has ended, or `None` if the old session no longer speaks for the address.
    fn take_fresh_login(&self, mut connection: Connection<H::Session>) -> Option<Connection<H::Session>> {
        match (&mut connection.next_login).now_or_never() {
            None => Some(connection),
            Some(Ok(Ok(session))) => Some(self.connection(session)),
            Some(Ok(Err(error))) if error.kind.spares_old_session() => Some(self.spared(connection.session, error)),
            Some(_) => {
                tracing::info!(target = self.target, host = %self.access.name(), "a fresh login failed, so the old session is given up");
                None
            }
        }
    }

    /// The report of a poll that ended with this probe.
    fn answer(&mut self, probe: Probe, catalog: Option<CatalogRead>, login_error: Option<ReadError>) -> HostReport {
        let Probe { server, settings, positions, host_read_at, database } = probe;
        let mut report = HostReport { positions, began: host_read_at, ..self.report(Ok(server.clone()), login_error) };
        if let Some((database, read)) = database.zip(catalog) {
            let is_of_this_database = read.epoch == server.epoch && read.origin == database.moment.origin;
            let catalog = if is_of_this_database { read.result } else { Err(ReadErrorKind::CatalogChanging.into()) };
            let (scope, ledgers, installation) = (self.scope.clone(), database.ledgers, database.installation);
            let Server { major, login, .. } = server;
            report.contents =
                Some(Arc::new(Contents { scope, major, login, settings, installation, ledgers, catalog }));
            report.work.checking += database.cost;
        }
        report
    }

    fn report(&mut self, server: Result<Server, ReadError>, login_error: Option<ReadError>) -> HostReport {
        let host = Host { name: self.access.name().clone(), server, login_error };
        HostReport { work: self.access.take_work(), ..HostReport::of(host, Instant::now()) }
    }

    fn log(&mut self, Host { name, server, login_error }: &Host) {
        let login_error = login_error.as_ref().map(|error| error.kind);
        let condition = match server {
            Ok(server) => Condition::Answering { in_recovery: server.in_recovery, login_error },
            Err(error) => Condition::Unreadable(error.kind),
        };
        match condition {
            _ if self.logged.as_ref() == Some(&condition) => {}
            Condition::Answering { in_recovery, login_error: None } => {
                tracing::info!(target = self.target, host = %name, "connected to a {}", if in_recovery { "standby" } else { "primary" });
            }
            Condition::Answering { login_error: Some(kind), .. } => {
                tracing::warn!(target = self.target, host = %name, reason = %kind.finding(), "a fresh login failed, so the old session is kept");
            }
            Condition::Unreadable(kind) => {
                tracing::warn!(target = self.target, host = %name, reason = %kind.finding(), "the host cannot be read")
            }
        }
        self.logged = Some(condition);
    }
}
