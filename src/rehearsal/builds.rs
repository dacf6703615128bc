//! Audits every build of a rehearsal, as a server that had all their contracts would.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use crate::{
    audit::{Audit, Question, Terms, audit},
    contract::{Contract, RoleBindings, scope_of},
    model::verdict::{Audience, Check, FindingKind, Outcome},
    monitor::OneShot,
    postgres::Address,
};

/// How long a reading may stay incomplete, as one of many slow views does at first.
const READING_DEADLINE: Duration = Duration::from_secs(30);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// A build that the migration may concern.
pub struct Build {
    /// What it expects.
    pub contract: Arc<Contract>,
    /// Whether the migration is meant to open it.
    pub is_next: bool,
    /// Who relies on it in production, if the servers were asked.
    pub audience: Option<Audience>,
    /// Whether one of those servers says that it is ready.
    pub is_vouched_for: bool,
}

impl Build {
    /// Whether its closing matters. Replicas of the next build may be waiting to start.
    pub(super) fn counts(&self) -> bool {
        self.is_next || self.audience.is_none_or(|audience| !audience.is_empty())
    }
}

/// Looks at one database for all the builds.
pub(super) struct Auditor {
    observer: OneShot,
    questions: Vec<Question>,
}

impl Auditor {
    pub(super) fn new(addresses: &[Address], builds: &[Build], bindings: &RoleBindings) -> Self {
        let all: Vec<Arc<Contract>> = builds.iter().map(|build| build.contract.clone()).collect();
        let question =
            |own: &Arc<Contract>| Question::new(Terms::among(own, &own.digest(), &all, bindings).into(), None, None);
        let observer = OneShot::new(addresses, scope_of(all.iter().map(|contract| &**contract)));
        Self { observer, questions: all.iter().map(question).collect() }
    }

    /// An audit for each build, of a state that is taken to last.
    pub(super) async fn audit(&mut self) -> Vec<Audit> {
        let deadline = Instant::now() + READING_DEADLINE;
        loop {
            let snapshot = self.observer.snapshot().await;
            // A server is lenient for one poll after the history has moved, but the state may outlast that.
            let has_moved = snapshot.contents.as_ref().is_some_and(|contents| contents.ledgers.memory.has_moved);
            if has_moved && Instant::now() < deadline {
                continue;
            }
            let audits: Vec<Audit> = self.questions.iter().map(|question| audit(&snapshot, question)).collect();
            if !audits.iter().any(may_yet_be_read) || Instant::now() >= deadline {
                // This also ends the rechecks in the background, which could hold a lock that the command wants.
                self.observer.forget_readings();
                return audits;
            }
            sleep(RETRY_INTERVAL).await;
        }
    }
}

/// Whoever holds a lock in the copy is being held still, so waiting would not free it.
fn may_yet_be_read(audit: &Audit) -> bool {
    let mut connection = audit.checks().filter(|report| report.gate == Check::Connection);
    connection
        .any(|it| it.outcome == Outcome::Undecided && it.findings.iter().all(|it| it.kind != FindingKind::LockHeld))
}

/// Whether all that the audit needs could be read.
pub(super) fn is_complete(audit: &Audit) -> bool {
    have_passed(audit, &[Check::Connection])
}

/// Whether the database's contents suit the build, whatever the state of its hosts.
pub(super) fn has_fit_contents(audit: &Audit) -> bool {
    have_passed(audit, &[Check::History, Check::Capability, Check::Schema, Check::Role])
}

fn have_passed(audit: &Audit, checks: &[Check]) -> bool {
    audit.checks().filter(|report| checks.contains(&report.gate)).all(|report| report.outcome == Outcome::Passed)
}
