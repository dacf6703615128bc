//! A server's targets, and which of them a subject is asked of.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use tokio::time::Instant;

use super::{
    audience::{Callers, Interest},
    config::heartbeat,
    handle::Monitor,
    overview::SubjectSummary,
    registry::{MAX_NAME_BYTES, MAX_SUBJECTS, Publisher, SubscribeError},
    subscription::Subscription,
};
use crate::{
    audit::Audit,
    model::{
        Problem, Reference,
        lock::locked,
        verdict::{Audience, FindingKind, Subject},
    },
};

/// How many targets a finding names. A server may have a thousand.
const MOST_NAMED: usize = 10;

/// The monitors of one server. A server that is described by flags has one, with no name.
pub struct Targets {
    heartbeat: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    monitors: BTreeMap<Option<String>, Arc<Monitor>>,
    /// By contract, the callers that reached it without naming a target.
    untargeted: HashMap<String, Callers>,
    /// The streams that no target can take, each of which has been told why.
    unrouted: HashMap<Subject, Publisher>,
}

impl Targets {
    /// It has no target yet. `lease` is that of all the monitors.
    pub fn new(lease: Duration) -> Self {
        Self { heartbeat: heartbeat(lease), state: Mutex::default() }
    }

    /// How often a stream must repeat its verdict.
    pub fn heartbeat(&self) -> Duration {
        self.heartbeat
    }

    /// Starts to answer for this monitor's target.
    pub fn add(&self, monitor: Arc<Monitor>) {
        self.state().monitors.insert(monitor.target().map(str::to_owned), monitor);
    }

    /// Stops a target's monitor, unless a stream follows it. It says whether the target is gone.
    pub fn remove_if_unused(&self, target: &Option<String>) -> bool {
        let mut state = self.state();
        if state.monitors.get(target).is_some_and(|monitor| monitor.streams() > 0) {
            return false;
        }
        if let Some(monitor) = state.monitors.remove(target) {
            monitor.stop();
        }
        true
    }

    /// Each monitor, in the order of their names.
    pub fn all(&self) -> Vec<Arc<Monitor>> {
        self.state().monitors.values().cloned().collect()
    }

    /// How many targets there are.
    pub fn count(&self) -> usize {
        self.state().monitors.len()
    }

    /// The monitor that would be asked about this subject.
    pub fn monitor_of(&self, subject: &Subject) -> Option<Arc<Monitor>> {
        self.state().route(subject).ok().cloned()
    }

    /// Follows a subject on its target. With no such target, its one status says why. This causes no query.
    pub fn subscribe(&self, subject: Subject, interest: Interest) -> Result<Subscription, SubscribeError> {
        require_short(&subject)?;
        let mut state = self.state();
        let monitor = match state.route(&subject) {
            Ok(monitor) => monitor,
            Err(problem) => return state.refuse(subject, interest, *problem),
        };
        let is_untargeted = subject.target.is_none() && monitor.target().is_some();
        let contract = is_untargeted.then(|| subject.contract.clone());
        let mut subscription = monitor.subscribe(subject, interest)?;
        if let Some(contract) = contract {
            subscription.seats[1] = state.untargeted.entry(contract).or_default().add(interest, Instant::now());
        }
        Ok(subscription)
    }

    /// Whether some callers rely on this contract without naming a target. If a second target had it, they would be refused.
    pub fn is_asked_for_untargeted(&self, contract: &str) -> bool {
        self.state().untargeted.get(contract).is_some_and(|callers| !callers.at(Instant::now()).is_empty())
    }

    /// The subjects of the streams that no target can take.
    pub fn unrouted(&self) -> Vec<SubjectSummary> {
        let summary = |(subject, publisher): (&Subject, &Publisher)| {
            let subscribers = publisher.receiver_count().try_into().unwrap_or(u32::MAX);
            let (audience, status) = (Audience { subscribers, polled: false }, publisher.borrow().clone()?);
            Some(SubjectSummary { subject: subject.clone(), is_default: false, audience, dissent: None, status })
        };
        self.state().unrouted.iter().filter_map(summary).collect()
    }

    /// Ends the streams that a target can now take, so that their clients ask again. None of them was ready.
    pub fn review(&self) {
        let mut state = self.state();
        let mut unrouted = std::mem::take(&mut state.unrouted);
        unrouted.retain(|subject, publisher| !publisher.is_closed() && state.route(subject).is_err());
        state.unrouted = unrouted;
        state.untargeted.retain(|_, callers| !callers.at(Instant::now()).is_empty());
    }

    /// Stops every monitor, and ends every subscription.
    pub fn stop(&self) {
        let mut state = self.state();
        state.monitors.values().for_each(|monitor| monitor.stop());
        state.unrouted.clear();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }
}

impl State {
    fn route(&self, subject: &Subject) -> Result<&Arc<Monitor>, Box<Problem>> {
        if let Some(monitor) = self.monitors.get(&subject.target) {
            return Ok(monitor);
        }
        if let Some(target) = &subject.target {
            let problem = Problem::new(FindingKind::TargetUnknown, Reference::Target(target.clone()));
            return Err(problem.found(names(self.monitors.values())).into());
        }
        let about = |kind| Problem::new(kind, Reference::Contract(subject.contract.clone()));
        let holders = self.monitors.values().filter(|monitor| monitor.has_contract(&subject.contract));
        match holders.take(MOST_NAMED + 1).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            [] => Err(about(FindingKind::ContractNotLoaded).into()),
            ref several => Err(about(FindingKind::TargetAmbiguous).found(names(several.iter().copied())).into()),
        }
    }

    fn refuse(
        &mut self,
        subject: Subject,
        interest: Interest,
        problem: Problem,
    ) -> Result<Subscription, SubscribeError> {
        let mut audit = Audit::of_unknown_contract(&subject.contract, problem);
        audit.verdict.target.clone_from(&subject.target);
        let publisher = Publisher::new(Some(Arc::new(audit).into()));
        let statuses = if interest != Interest::Stream {
            publisher.subscribe()
        } else if self.unrouted.len() < MAX_SUBJECTS || self.unrouted.contains_key(&subject) {
            self.unrouted.entry(subject).or_insert(publisher).subscribe()
        } else {
            return Err(SubscribeError::TooMany);
        };
        Ok(Subscription { run: fastrand::u32(..), statuses, seats: [None, None], report: None })
    }
}

/// Refuses a subject that cannot be real, so that callers cannot have much kept for them.
fn require_short(subject: &Subject) -> Result<(), SubscribeError> {
    let mut names = [&subject.target, &subject.role, &subject.profile, &subject.digest]
        .into_iter()
        .flatten()
        .chain([&subject.contract]);
    if names.any(|name| name.len() > MAX_NAME_BYTES) { Err(SubscribeError::TooLong) } else { Ok(()) }
}

fn names<'a>(monitors: impl Iterator<Item = &'a Arc<Monitor>>) -> String {
    let mut names = monitors.filter_map(|monitor| monitor.target());
    let first = Vec::from_iter(names.by_ref().take(MOST_NAMED)).join(", ");
    if names.next().is_some() { first + " and more" } else { first }
}
