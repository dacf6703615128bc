//! Follows one subject: audits each new snapshot, steps its gate, and publishes the result.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::time::Instant;

use super::{Contracts, Loaded, Status, cluster::Observation, heartbeat, keeper::Keeper, registry::Publisher};
use crate::{
    audit::{
        Audit, Conclusion, Question, audit,
        snapshot::{Scope, Snapshot},
        unknown_contract,
    },
    contract::RoleBindings,
    verdict::{Finding, Subject, Transition, Verdict},
};

/// How many transitions `Explain` can show.
const REMEMBERED: usize = 20;

pub(super) struct Tracker {
    subject: Subject,
    terms: Terms,
    lease: Duration,
    /// `None` until the first observation.
    gate: Option<Gate>,
    publisher: Publisher,
}

/// What a subject is judged by, under one set of contracts.
struct Terms {
    loaded: Result<Arc<Loaded>, Box<Finding>>,
    question: Question,
    scope: Scope,
}

struct Gate {
    keeper: Keeper,
    /// What was last audited, and how that came out.
    snapshot: Arc<Snapshot>,
    loaded: Option<Arc<Loaded>>,
    audit: Arc<Audit>,
}

impl Terms {
    fn new(subject: &Subject, contracts: &Contracts, bindings: &RoleBindings) -> Self {
        let loaded = contracts.of(subject).cloned();
        let successors = loaded.as_ref().map(|loaded| contracts.successors_of(loaded)).unwrap_or_default();
        let Subject { role, profile, .. } = subject.clone();
        let question = Question { role, profile, bindings: bindings.clone(), successors, unprivileged_login: true };
        Self { scope: Scope::of(loaded.iter().map(|loaded| &*loaded.contract)), loaded, question }
    }

    /// `None` for a snapshot that was taken before its contract was loaded, and lacks what that needs.
    fn audit(&self, subject: &Subject, snapshot: &Snapshot) -> Option<Audit> {
        let contents = snapshot.primary().and_then(|(_, primary)| primary.contents.as_ref());
        match &self.loaded {
            _ if contents.is_some_and(|contents| !contents.scope.covers(&self.scope)) => None,
            Ok(loaded) => Some(audit(snapshot, &loaded.contract, &self.question)),
            Err(finding) => Some(unknown_contract(&subject.contract, (**finding).clone())),
        }
    }
}

impl Tracker {
    pub(super) fn new(
        subject: Subject,
        contracts: &Contracts,
        bindings: &RoleBindings,
        lease: Duration,
        publisher: Publisher,
    ) -> Self {
        Self { terms: Terms::new(&subject, contracts, bindings), subject, lease, gate: None, publisher }
    }

    /// Judges by these contracts, from the next snapshot on.
    pub(super) fn reload(&mut self, contracts: &Contracts) {
        self.terms = Terms::new(&self.subject, contracts, &self.terms.question.bindings);
    }

    /// A contract that these lack, or that no longer serves the subject, and that somebody's open gate rests on.
    pub(super) fn would_lose(&self, contracts: &Contracts) -> Option<String> {
        let gate = self.gate.as_ref().filter(|gate| gate.keeper.lease().is_some() && !self.publisher.is_closed())?;
        let terms = Terms::new(&self.subject, contracts, &self.terms.question.bindings);
        let still_serves = |id: &String| terms.question.successors.iter().any(|successor| successor.id() == *id);
        let own = Some(self.subject.contract.clone()).filter(|id| !contracts.has(id));
        // A change to the subject's own contract is meant for it, whatever comes of that.
        let mut successors = self
            .terms
            .question
            .successors
            .iter()
            .map(|successor| successor.id())
            .filter(|_| terms.loaded == self.terms.loaded);
        let lost = own.or_else(|| successors.find(|id| !still_serves(id)))?;
        terms
            .audit(&self.subject, &gate.snapshot)
            .is_none_or(|audit| audit.conclusion != Conclusion::Ready)
            .then_some(lost)
    }

    pub(super) fn observe(&mut self, Observation { snapshot, began }: &Observation, now: Instant) {
        let unchanged =
            self.gate.as_ref().filter(|gate| Arc::ptr_eq(&gate.snapshot, snapshot)).map(|gate| gate.audit.clone());
        let Some(audit) = unchanged.or_else(|| self.terms.audit(&self.subject, snapshot).map(Arc::new)) else { return };
        let keeper = match self.gate.take() {
            None => Keeper::new(self.lease, audit.clone(), *began, now),
            Some(Gate { mut keeper, .. }) => {
                keeper.observe(audit.clone(), *began, now);
                keeper
            }
        };
        self.gate =
            Some(Gate { keeper, snapshot: snapshot.clone(), loaded: self.terms.loaded.as_ref().ok().cloned(), audit });
    }

    pub(super) fn lease_end(&self) -> Option<Instant> {
        Some(self.gate.as_ref()?.keeper.lease()?.ends)
    }

    /// Whether the subject has been evicted, and nobody listens.
    pub(super) fn is_abandoned(&self) -> bool {
        self.publisher.sender_count() == 1 && self.publisher.is_closed()
    }

    /// Wakes subscribers for a transition. A routine renewal waits for their next heartbeat.
    pub(super) fn publish(&mut self, revision: &mut u64, now: Instant) {
        let Some(Gate { keeper, audit, loaded, .. }) = &mut self.gate else { return };
        keeper.expire(now);
        let (verdict, lease) = (keeper.verdict(), keeper.lease());
        let heartbeat = heartbeat(self.lease);
        self.publisher.send_if_modified(|published| {
            let first = published.is_none();
            let status = published.get_or_insert_with(|| Status::from((**audit).clone()));
            // After a spell of doubt, subscribers' leases may not last until the next heartbeat.
            let overdue_renewal = status.lease.zip(lease).is_some_and(|(old, new)| new.began > old.began + heartbeat);
            (status.lease, status.audit) = (lease, audit.clone());
            status.loaded.clone_from(loaded);
            if !first && (Verdict { revision: 0, ..status.verdict.clone() }) == verdict {
                return overdue_renewal;
            }
            *revision += 1;
            status.verdict = Verdict { revision: *revision, ..verdict };
            remember(status);
            true
        });
    }
}

fn remember(status: &mut Status) {
    let verdict = &status.verdict;
    let first = verdict.findings.first().map(|finding| format!("{} {}", finding.kind, finding.object));
    tracing::info!(
        contract = verdict.contract,
        roles = ?verdict.roles,
        code = verdict.code.as_ref().map(AsRef::as_ref),
        finding = first,
        timeline = verdict.epoch.as_ref().and_then(|epoch| epoch.timeline),
        revision = verdict.revision,
        "{}",
        if verdict.is_ready() { "ready" } else { "not ready" },
    );
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let transition =
        Transition { unix_micros: since_1970.as_micros().try_into().unwrap_or(i64::MAX), verdict: verdict.clone() };
    if status.transitions.len() == REMEMBERED {
        status.transitions.remove(0);
    }
    status.transitions.push(transition);
}
