//! The subjects that are being audited, each once however many callers ask.

use std::{
    collections::HashMap,
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use opentelemetry::global;
use tokio::{
    sync::{mpsc, watch},
    time::Instant,
};

use super::{
    audience::{Callers, Interest, POLL_MEMORY, Reliance, Seat},
    contracts::Contracts,
    incidents::Incidents,
    meters::Meters,
    overview::{HostSummary, Overview, SubjectSummary},
    status::{Change, Status},
};
use crate::{
    audit::Conclusion,
    model::{
        lock::locked,
        verdict::{Audience, IncidentLog, Subject},
    },
};

/// Most distinct subjects that callers may have audited at once, on one target.
pub const MAX_SUBJECTS: usize = 1024;

/// No real contract id, role, profile or digest is longer.
pub(super) const MAX_NAME_BYTES: usize = 129;

/// Why a subject cannot be followed.
#[derive(Debug, thiserror::Error)]
pub enum SubscribeError {
    /// A field is too long to be real.
    #[error("a target, contract, role, profile or digest is longer than {MAX_NAME_BYTES} bytes")]
    TooLong,
    /// Too many others are being followed.
    #[error("this server already audits {MAX_SUBJECTS} combinations of contract, role and profile for the target")]
    TooMany,
    /// The monitor has ended.
    #[error("the server is shutting down, or its targets have changed")]
    Stopped,
}

/// A `watch` holds only the newest value, so a slow reader skips ahead and holds nobody back.
pub(super) type Publisher = watch::Sender<Option<Status>>;

/// What the monitor's thread and the server's share.
pub(super) struct Registry {
    /// Takes new subjects to the monitor's thread.
    pub(super) newcomers: mpsc::Sender<(Subject, Publisher)>,
    pub(super) in_force: watch::Sender<Contracts>,
    pub(super) hosts: watch::Sender<Vec<HostSummary>>,
    pub(super) meters: Meters,
    /// Whoever needs both takes this lock before borrowing `in_force`.
    subjects: Mutex<HashMap<Subject, Entry>>,
    /// Whoever needs both locks takes this one before that of `subjects`.
    incidents: Mutex<Incidents>,
    has_observed: AtomicBool,
}

struct Entry {
    publisher: Publisher,
    /// When it was last asked about, or seen to have subscribers.
    wanted: Instant,
    callers: Callers,
}

impl Entry {
    fn admit(&mut self, interest: Interest, now: Instant) -> (watch::Receiver<Option<Status>>, Option<Seat>) {
        self.wanted = now;
        (self.publisher.subscribe(), self.callers.add(interest, now))
    }
}

impl Registry {
    pub(super) fn new(contracts: Contracts, lease: Duration) -> (Self, mpsc::Receiver<(Subject, Publisher)>) {
        let (newcomers, queue) = mpsc::channel(2 * MAX_SUBJECTS);
        let (in_force, hosts) = (watch::Sender::new(contracts), watch::Sender::default());
        let (subjects, has_observed) = Default::default();
        let meters = Meters::new(&global::meter("readygate"));
        let incidents = Incidents::new(lease, Instant::now()).into();
        (Self { newcomers, in_force, hosts, meters, subjects, incidents, has_observed }, queue)
    }

    pub(super) fn subscribe(&self, subject: Subject) -> Result<watch::Receiver<Option<Status>>, SubscribeError> {
        self.admit(subject, Interest::Look).map(|(statuses, _)| statuses)
    }

    /// Follows a subject for a caller, and notes the caller in its audience.
    pub(super) fn admit(
        &self,
        subject: Subject,
        interest: Interest,
    ) -> Result<(watch::Receiver<Option<Status>>, Option<Seat>), SubscribeError> {
        let (mut subjects, now) = (self.subjects(), Instant::now());
        if let Some(entry) = subjects.get_mut(&subject) {
            return Ok(entry.admit(interest, now));
        }
        let contracts = self.in_force.borrow().clone();
        let limit = MAX_SUBJECTS + contracts.iter().count();
        if subjects.len() >= limit {
            subjects.retain(|subject, entry| !entry.publisher.is_closed() || contracts.is_default(subject));
        }
        if subjects.len() >= limit && !contracts.is_default(&subject) {
            return Err(SubscribeError::TooMany);
        }
        let mut entry = Entry { publisher: Publisher::new(None), wanted: now, callers: Callers::default() };
        let admitted = entry.admit(interest, now);
        self.newcomers.try_send((subject.clone(), entry.publisher.clone())).map_err(|error| match error {
            mpsc::error::TrySendError::Full(_) => SubscribeError::TooMany,
            mpsc::error::TrySendError::Closed(_) => SubscribeError::Stopped,
        })?;
        subjects.insert(subject, entry);
        Ok(admitted)
    }

    /// Who relies on this contract, under any role, profile or digest.
    pub(super) fn audience(&self, contract: &str, now: Instant) -> Audience {
        let subjects = self.subjects();
        subjects.iter().filter(|(subject, _)| subject.contract == contract).map(|(_, it)| it.callers.at(now)).sum()
    }

    /// Counts a transition, and adds it to the incidents.
    pub(super) fn note_change(&self, subject: &Subject, change: &Change) {
        let subject = Subject { target: None, ..subject.clone() };
        let is_default = self.in_force.borrow().is_default(&subject);
        self.meters.count_transition(&subject, change, is_default);
        let audience = self.audience_of(&subject, change.at).unwrap_or_default();
        let is_unused_build = is_default && self.audience(&subject.contract, change.at).is_empty();
        locked(&self.incidents).note(&subject, change, Reliance { audience, is_default, is_unused_build });
    }

    pub(super) fn review_incidents(&self, now: Instant) {
        locked(&self.incidents).review(|subject| self.audience_of(subject, now), now);
    }

    pub(super) fn incidents(&self) -> IncidentLog {
        locked(&self.incidents).log()
    }

    /// Notes, for good, when the database has been read in full, whatever was found. A contract whose table this server
    /// may not read holds nothing up if another's was read, but one that waits for a lock does.
    pub(super) fn note_first_observation(&self) {
        if self.has_observed() {
            return;
        }
        let ids = self.in_force.borrow().ids();
        let subjects = self.subjects();
        let audit_of = |id| Some(subjects.get(&Subject::new(id))?.publisher.borrow().as_ref()?.audit.clone());
        let Some(audits) = ids.into_iter().map(audit_of).collect::<Option<Vec<_>>>() else { return };
        let (complete, others): (Vec<_>, Vec<_>) = audits.iter().partition(|audit| audit.is_complete());
        let has_observed = !complete.is_empty() && others.iter().all(|audit| audit.conclusion == Conclusion::Refused);
        self.has_observed.store(has_observed, Relaxed);
    }

    pub(super) fn has_observed(&self) -> bool {
        self.has_observed.load(Relaxed)
    }

    /// How many streams follow its subjects.
    pub(super) fn streams(&self, now: Instant) -> usize {
        self.subjects().values().map(|entry| entry.callers.at(now).subscribers as usize).sum()
    }

    /// Puts these contracts in force. Each is audited with its recorded roles, whether or not anyone asks.
    pub(super) fn enforce(&self, contracts: &Contracts) {
        self.in_force.send_replace(contracts.clone());
        for id in contracts.ids() {
            // If there is no room now, the contract is audited from when it is first asked about.
            let _ = self.subscribe(Subject::new(id));
        }
    }

    /// Forgets the subjects that nobody has wanted for a while, so that a typing mistake, or the role of a replica that
    /// has gone, is not audited and logged for ever.
    pub(super) fn forget_unwanted(&self, now: Instant) {
        let contracts = self.in_force.borrow().clone();
        self.subjects().retain(|subject, entry| {
            if !entry.publisher.is_closed() {
                entry.wanted = now;
            }
            now < entry.wanted + POLL_MEMORY || contracts.is_default(subject)
        });
    }

    /// Stops auditing this subject, unless it is a contract's default or someone is watching it.
    pub(super) fn forget(&self, subject: &Subject) {
        let is_default = self.in_force.borrow().is_default(subject);
        let mut subjects = self.subjects();
        if !is_default && subjects.get(subject).is_some_and(|entry| entry.publisher.is_closed()) {
            subjects.remove(subject);
        }
    }

    /// Forgets every subject. Once the monitor's thread has gone too, this ends every subscription.
    pub(super) fn forget_all(&self) {
        self.subjects().clear();
    }

    pub(super) fn overview(&self) -> Overview {
        let (contracts, hosts) = (self.in_force.borrow().clone(), self.hosts.borrow().clone());
        let (all, now) = (self.subjects(), Instant::now());
        let state = |(subject, Entry { publisher, callers, .. }): (&Subject, &Entry)| {
            let (is_default, audience) = (contracts.is_default(subject), callers.at(now));
            let status = publisher.borrow().as_ref().filter(|_| is_default || !audience.is_empty())?.clone();
            let dissent = callers.dissent_from(&status.verdict);
            Some(SubjectSummary { subject: subject.clone(), is_default, audience, dissent, status })
        };
        Overview { hosts, subjects: all.iter().filter_map(state).collect(), audited: all.len() }
    }

    /// `None` if the subject has been forgotten.
    fn audience_of(&self, subject: &Subject, now: Instant) -> Option<Audience> {
        Some(self.subjects().get(subject)?.callers.at(now))
    }

    fn subjects(&self) -> MutexGuard<'_, HashMap<Subject, Entry>> {
        locked(&self.subjects)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_audience_has_the_open_streams_of_every_role_and_recent_polls_but_no_onlookers() {
        let (registry, _newcomers) = Registry::new(Contracts::default(), Duration::from_secs(5));
        let admit = |subject, interest| registry.admit(subject, interest).unwrap();
        let audience = || registry.audience("a@1", Instant::now());
        let _others = [admit(Subject::new("a@1"), Interest::Look), admit(Subject::new("a@2"), Interest::Stream)];
        assert!(audience().is_empty());
        let streams = [Subject::new("a@1"), Subject::new("a@1").role("app")].map(|it| admit(it, Interest::Stream));
        admit(Subject::new("a@1").role("web"), Interest::Poll);
        assert_eq!(audience(), Audience { subscribers: 2, polled: true });
        drop(streams);
        tokio::time::advance(POLL_MEMORY).await;
        assert!(audience().is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn a_subject_is_forgotten_once_nobody_has_followed_or_asked_about_it_for_a_while() {
        let (registry, _newcomers) = Registry::new(Contracts::default(), Duration::from_secs(5));
        let [_followed, ..] = ["followed@1", "polled@1", "mistyped@1"]
            .map(|id| registry.subscribe(Subject::new(id)).ok().filter(|_| id == "followed@1"));
        tokio::time::advance(POLL_MEMORY / 2).await;
        registry.subscribe(Subject::new("polled@1")).unwrap();
        tokio::time::advance(POLL_MEMORY / 2).await;
        registry.forget_unwanted(Instant::now());
        let mut kept: Vec<String> = registry.subjects().keys().map(|subject| subject.contract.clone()).collect();
        kept.sort();
        assert_eq!(kept, ["followed@1", "polled@1"]);
    }
}
