//! One unbroken spell of "ready", and the check of the replica's own connections during it.

use std::sync::{Arc, LazyLock, Weak};

use tokio_util::sync::CancellationToken;

use crate::model::verdict::{ContractSummary, Verdict};

/// One unbroken spell of "ready" in one epoch. Build pools and timers inside it; it never resumes.
#[derive(Clone)]
pub struct Activation {
    gate: Weak<dyn LeaseKeeper>,
    token: CancellationToken,
    verdict: Arc<Verdict>,
    contract: Arc<ContractSummary>,
}

/// All that an activation needs of the gate that it belongs to.
pub(super) trait LeaseKeeper: Send + Sync {
    /// Ends the activation if its last lease has run out.
    fn check_clock(self: Arc<Self>);
}

/// A connection that is not to the database, server or role that was vouched for.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("this connection's {what} is {found:?}, but readygate vouched for {expected:?}")]
pub struct WrongConnection {
    what: &'static str,
    expected: String,
    found: String,
}

impl Activation {
    pub(super) fn new(gate: Weak<dyn LeaseKeeper>, verdict: Verdict, contract: Arc<ContractSummary>) -> Self {
        Self { gate, token: CancellationToken::new(), verdict: Arc::new(verdict), contract }
    }

    pub(super) fn end(&self) {
        self.token.cancel();
    }

    /// Whether it still holds, checked against the clock, with no I/O.
    pub fn is_live(&self) -> bool {
        let Some(gate) = self.gate.upgrade() else { return false };
        gate.check_clock();
        !self.token.is_cancelled()
    }

    /// Resolves when it ends.
    pub async fn ended(&self) {
        self.token.cancelled().await;
    }

    /// A token that is cancelled when it ends.
    pub fn token(&self) -> CancellationToken {
        self.token.child_token()
    }

    /// Runs `work`, and drops it if the activation ends first. The clock is checked each time that
    /// the work wakes, so a process that was frozen takes no further step.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = std::pin::pin!(work);
        let checked =
            std::future::poll_fn(
                |context| if self.is_live() { work.as_mut().poll(context).map(Some) } else { None.into() },
            );
        self.token.run_until_cancelled(checked).await.flatten()
    }

    /// The verdict that began it.
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    /// The contract that it was judged by.
    pub fn contract(&self) -> &ContractSummary {
        &self.contract
    }

    /// The query to run on each new connection. Give its one row of five texts to [`Activation::verify`].
    pub fn connection_query(&self) -> String {
        self.static_connection_query().to_owned()
    }

    /// The same, for [`sqlx_check`](crate::sqlx_check), since sqlx takes no other text without being assured of it.
    #[doc(hidden)]
    pub fn static_connection_query(&self) -> &'static str {
        static QUERIES: LazyLock<[[String; 2]; 2]> =
            LazyLock::new(|| [false, true].map(|system| [false, true].map(|timeline| query(system, timeline))));
        let epoch = self.verdict.epoch.clone().unwrap_or_default();
        &QUERIES[usize::from(epoch.system_identifier.is_some())][usize::from(epoch.timeline.is_some())]
    }

    /// Checks that a connection reaches what was vouched for, as the role that was audited.
    pub fn verify(&self, [database, role, started, system, timeline]: [&str; 5]) -> Result<(), WrongConnection> {
        let (verdict, epoch) = (&self.verdict, self.verdict.epoch.clone().unwrap_or_default());
        let (right_timeline, right_starts) = if verdict.standbys.is_empty() {
            (
                epoch.timeline.map(|timeline| format!("{timeline:08X}")).unwrap_or_default(),
                vec![epoch.started_unix_micros],
            )
        } else {
            ("standby".to_owned(), verdict.standbys.iter().map(|standby| standby.started_unix_micros).collect())
        };
        let one_of = |allowed: &[String], found: &str| {
            if allowed.is_empty() || allowed.iter().any(|it| it == found) {
                found.to_owned()
            } else {
                allowed.join(" or ")
            }
        };
        let facts = [
            ("database", verdict.database.clone(), database),
            ("role", one_of(&verdict.roles, role), role),
            ("system identifier", epoch.system_identifier.unwrap_or_default(), system),
            ("timeline", right_timeline, timeline),
            ("server start time", one_of(&Vec::from_iter(right_starts.iter().map(i64::to_string)), started), started),
        ];
        let wrong = facts.into_iter().find(|(_, expected, found)| expected != found);
        wrong.map_or(Ok(()), |(what, expected, found)| Err(WrongConnection { what, expected, found: found.to_owned() }))
    }
}

/// Where readygate could not call a function, the replica probably cannot either, so the query leaves it out.
fn query(has_system: bool, has_timeline: bool) -> String {
    let system = if has_system { "(SELECT system_identifier::text FROM pg_catalog.pg_control_system())" } else { "''" };
    let timeline = if has_timeline {
        "pg_catalog.left(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn()), 8)"
    } else {
        "''"
    };
    format!(
        "SELECT pg_catalog.current_database()::text AS database, session_user::text AS role, \
         (extract(epoch FROM pg_catalog.pg_postmaster_start_time()) * 1e6)::int8::text AS started, \
         {system} AS system_identifier, \
         CASE WHEN pg_catalog.pg_is_in_recovery() THEN 'standby' ELSE {timeline} END AS timeline"
    )
}

/// Makes the callback for sqlx's `after_connect`, which holds each new connection to an [`Activation`]. It is a macro so
/// that it uses the application's own sqlx, on which this crate does not depend.
#[macro_export]
macro_rules! sqlx_check {
    ($activation:expr) => {{
        let activation = $crate::client::Activation::clone(&$activation);
        move |connection, _| {
            let activation = activation.clone();
            ::std::boxed::Box::pin(async move {
                let (database, role, started, system, timeline): (String, String, String, String, String) =
                    ::sqlx::query_as(activation.static_connection_query())
                        .persistent(false)
                        .fetch_one(connection)
                        .await?;
                let checked = activation.verify([&database, &role, &started, &system, &timeline]);
                checked.map_err(|wrong| ::sqlx::Error::Configuration(wrong.into()))
            })
        }
    }};
}
