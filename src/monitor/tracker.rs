//! Follows one subject: audits each new snapshot, steps its gate, and publishes the result.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::time::Instant;

use super::{
    Broadcast, Contracts, Loaded, Status,
    cluster::Observation,
    heartbeat,
    keeper::Keeper,
    registry::Publisher,
    trace::{Change, Trace},
};
use crate::{
    audit::{
        Audit, Conclusion, Judged, Question, audit_gate_by_gate,
        snapshot::{Scope, Snapshot},
        unknown_contract,
    },
    contract::RoleBindings,
    postgres::Report,
    verdict::{Finding, Subject, Transition, Verdict},
};

/// How many transitions `Explain` can show.
const REMEMBERED: usize = 20;

pub(super) struct Tracker {
    pub(super) subject: Subject,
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
    audited: Arc<Audited>,
    /// The look that brought the snapshot, and the latest.
    looks: [Arc<Report>; 2],
}

/// An audit, and when it was made.
pub(super) struct Audited {
    pub(super) audit: Arc<Audit>,
    pub(super) began: Instant,
    pub(super) gates_ended: Vec<Instant>,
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
    fn audit(&self, subject: &Subject, snapshot: &Snapshot, earlier: &mut Judged) -> Option<Audited> {
        let contents = snapshot.primary().and_then(|(_, primary)| primary.contents.as_ref());
        let (began, mut gates_ended) = (Instant::now(), Vec::new());
        let audit = match &self.loaded {
            _ if contents.is_some_and(|contents| !contents.scope.covers(&self.scope)) => return None,
            Ok(loaded) => audit_gate_by_gate(snapshot, &loaded.contract, &self.question, earlier, || {
                gates_ended.push(Instant::now())
            }),
            Err(finding) => unknown_contract(&subject.contract, (**finding).clone()),
        };
        Some(Audited { audit: Arc::new(audit), began, gates_ended })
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
            .audit(&self.subject, &gate.snapshot, &mut Judged::default())
            .is_none_or(|audited| audited.audit.conclusion != Conclusion::Ready)
            .then_some(lost)
    }

    pub(super) fn observe(&mut self, observation: &Observation, now: Instant) {
        let Observation { snapshot, began, look, .. } = observation;
        if let Some(gate) = self.gate.as_mut().filter(|gate| Arc::ptr_eq(&gate.snapshot, snapshot)) {
            gate.looks[1] = look.clone();
            return gate.keeper.observe(gate.audited.audit.clone(), *began, now);
        }
        let Some(audited) = self.terms.audit(&self.subject, snapshot, &mut observation.judged()).map(Arc::new) else {
            return;
        };
        let keeper = match self.gate.take() {
            None => Keeper::new(self.lease, audited.audit.clone(), *began, now),
            Some(Gate { mut keeper, .. }) => {
                keeper.observe(audited.audit.clone(), *began, now);
                keeper
            }
        };
        let (loaded, looks) = (self.terms.loaded.as_ref().ok().cloned(), [look.clone(), look.clone()]);
        self.gate = Some(Gate { keeper, snapshot: snapshot.clone(), loaded, audited, looks });
    }

    pub(super) fn lease_end(&self) -> Option<Instant> {
        Some(self.gate.as_ref()?.keeper.lease()?.ends)
    }

    /// Whether it has never been ready, and the snapshot has changed since it was audited.
    pub(super) fn is_refused_and_outdated(&self, observation: &Observation) -> bool {
        self.gate
            .as_ref()
            .is_some_and(|gate| !gate.keeper.has_opened() && !Arc::ptr_eq(&gate.snapshot, &observation.snapshot))
    }

    /// Whether the subject has been evicted, and nobody listens.
    pub(super) fn is_abandoned(&self) -> bool {
        self.publisher.sender_count() == 1 && self.publisher.is_closed()
    }

    /// Wakes subscribers for a transition, and gives its verdict. A routine renewal waits for their next heartbeat.
    pub(super) fn publish(&mut self, revision: &mut u64, trace: &mut Trace, now: Instant) -> Option<Verdict> {
        let Gate { keeper, audited, loaded, looks, .. } = self.gate.as_mut()?;
        keeper.expire(now);
        let (mut verdict, lease) = (keeper.verdict(), keeper.lease());
        let is_published = |status: &Status| Verdict { revision: 0, cause: None, ..status.verdict.clone() } == verdict;
        let is_news = !self.publisher.borrow().as_ref().is_some_and(is_published);
        let transition = is_news.then(|| {
            *revision += 1;
            verdict.revision = *revision;
            let broadcast = Arc::new(Broadcast::to(self.publisher.receiver_count(), now));
            let looks = looks.iter().filter(|look| now < look.ended + self.lease).cloned().collect();
            verdict.cause = trace.add(Change {
                verdict: verdict.clone(),
                audited: audited.clone(),
                looks,
                broadcast: broadcast.clone(),
            });
            (verdict, broadcast)
        });

        let heartbeat = heartbeat(self.lease);
        self.publisher.send_if_modified(|published| {
            let status = published.get_or_insert_with(|| audited.audit.clone().into());
            // After a spell of doubt, subscribers' leases may not last until the next heartbeat.
            let overdue_renewal = status.lease.zip(lease).is_some_and(|(old, new)| new.began > old.began + heartbeat);
            (status.lease, status.audit) = (lease, audited.audit.clone());
            status.loaded.clone_from(loaded);
            let Some(transition) = &transition else { return overdue_renewal };
            (status.verdict, status.broadcast) = transition.clone();
            remember(status);
            true
        });
        transition.map(|(verdict, _)| verdict)
    }
}

fn remember(status: &mut Status) {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let unix_micros = since_1970.as_micros().try_into().unwrap_or(i64::MAX);
    let transitions = Arc::make_mut(&mut status.transitions);
    if transitions.len() == REMEMBERED {
        transitions.remove(0);
    }
    transitions.push(Transition { unix_micros, verdict: status.verdict.clone() });
}
