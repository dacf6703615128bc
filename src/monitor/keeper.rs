//! One subject's gate, as a state machine with time passed in.
//!
//! One rule keeps out both a false "ready" and a false "not ready": only a complete observation
//! renews the lease, and doubt changes nothing until the lease has run out. Even then the server only abstains, with
//! the code `unavailable`, since a refusal would close clients that another server vouches for.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use crate::{
    audit::{Audit, Conclusion},
    model::verdict::{Code, Finding, FindingKind, Verdict},
};

/// A gate that closes again within this long of reopening is flapping.
const CALM: Duration = Duration::from_secs(30);
/// How long a flapping gate must stay good before it reopens. It doubles with each flap.
const FIRST_HOLD: Duration = Duration::from_millis(200);
/// Longer than the time between fresh logins, so that an address that alternates between a
/// primary and a standby ends up closed.
const LONGEST_HOLD: Duration = Duration::from_millis(3200);

/// How long "ready" holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lease {
    /// When the last complete observation began.
    pub began: Instant,
    /// When it stops being good.
    pub ends: Instant,
}

#[derive(Debug, Clone, Copy)]
enum State {
    /// Nothing has been observed.
    Starting,
    Open {
        lease: Lease,
        /// `None` if it has never been closed.
        reopened: Option<Instant>,
    },
    Closed {
        /// Only an observation begun after this can count towards reopening.
        refused: Instant,
        /// Until then, doubt leaves the verdict as it is.
        stands_until: Instant,
        /// When the first of an unbroken run of good observations began.
        good_since: Option<Instant>,
    },
}

pub(super) struct Keeper {
    lease: Duration,
    state: State,
    /// How long the gate must stay good to reopen, beyond the two observations that it always takes.
    hold: Duration,
    closings: u64,
    basis: Basis,
    latest: Arc<Audit>,
    suspicion: Option<Suspicion>,
}

/// An unbroken run of observations that saw commits hang.
#[derive(Clone, Copy)]
struct Suspicion {
    since: Instant,
    last_seen: Instant,
}

/// What the verdict in force rests on.
enum Basis {
    /// This audit's verdict stands as it is.
    Audit(Arc<Audit>),
    /// The server abstains, for the reason that this audit gives.
    Abstention(Arc<Audit>),
    /// The lease has lapsed with no reason given.
    Overdue,
}

impl Keeper {
    /// Starts from the first observation. One good observation opens a new gate, though reopening takes two.
    pub(super) fn new(lease: Duration, audit: Arc<Audit>, began: Instant, now: Instant) -> Self {
        let mut keeper = Self {
            lease,
            state: State::Starting,
            hold: Duration::ZERO,
            closings: 0,
            basis: Basis::Overdue,
            latest: audit.clone(),
            suspicion: None,
        };
        keeper.observe(audit, began, now);
        keeper
    }

    pub(super) fn observe(&mut self, audit: Arc<Audit>, began: Instant, now: Instant) {
        self.expire(now);
        self.note_suspicion(&audit, began, now);
        self.latest = audit.clone();
        let lease = Lease { began, ends: began + self.lease };
        match (audit.conclusion, self.state) {
            // Any state -> Closed. What was found wrong closes the gate at once.
            (Conclusion::Refused, _) => self.close(Basis::Audit(audit), now, now + self.lease),

            // Open stays open, but its lease is not renewed.
            (Conclusion::Doubt | Conclusion::Suspected, State::Open { .. }) => {}
            // Closed -> Closed. A suspicion that has lasted a lease is a refusal.
            (Conclusion::Suspected, _) if self.is_suspicion_confirmed(now) => {
                self.close(Basis::Audit(audit), now, now + self.lease)
            }
            // Closed keeps its reason for a lease, unless that was a database out of reach, which has since answered.
            (Conclusion::Doubt | Conclusion::Suspected, State::Closed { stands_until, .. })
                if now < stands_until && self.verdict().code != Some(Code::Unavailable) => {}
            // Starting or Closed -> Closed, with the doubt as its reason.
            (Conclusion::Doubt | Conclusion::Suspected, _) => self.close(Basis::Abstention(audit), now, now),

            // A slow first reading leaves too little of its lease for the next poll, so the gate would open only to close.
            (Conclusion::Ready, State::Starting) if !self.is_recent(began, now) => self.close(Basis::Overdue, now, now),
            // An observation that is older than a lease vouches for nothing.
            (Conclusion::Ready, _) if lease.ends <= now => {}
            // Starting or Open -> Open, on a new lease.
            (Conclusion::Ready, State::Starting) => self.open(audit, lease, None),
            (Conclusion::Ready, State::Open { reopened, .. }) => self.open(audit, lease, reopened),
            // Closed -> Open takes two good observations, both begun after the closing and a hold apart.
            (Conclusion::Ready, State::Closed { refused, .. }) if began < refused => {}
            (Conclusion::Ready, State::Closed { good_since: Some(since), .. })
                if began > since && began >= since + self.hold =>
            {
                self.open(audit, lease, Some(now));
            }
            (Conclusion::Ready, State::Closed { refused, good_since, .. }) => {
                self.state =
                    State::Closed { refused, stands_until: lease.ends, good_since: good_since.or(Some(began)) };
            }
        }
    }

    /// Closes the gate if its lease has run out.
    pub(super) fn expire(&mut self, now: Instant) {
        if self.lease().is_some_and(|lease| lease.ends <= now) {
            let basis = match self.latest.conclusion {
                Conclusion::Suspected if self.is_suspicion_confirmed(now) => Basis::Audit(self.latest.clone()),
                Conclusion::Suspected | Conclusion::Doubt => Basis::Abstention(self.latest.clone()),
                Conclusion::Ready | Conclusion::Refused => Basis::Overdue,
            };
            self.close(basis, now, now);
        }
    }

    /// A hang is dated from the good observation just before it, so that a server which has seen all of it refuses as
    /// its lease ends. With none just before, nothing is known of its start.
    fn note_suspicion(&mut self, audit: &Audit, began: Instant, now: Instant) {
        if audit.conclusion != Conclusion::Suspected {
            self.suspicion = None;
            return;
        }
        let last_good = self.lease().map(|lease| lease.began).filter(|_| self.latest.conclusion == Conclusion::Ready);
        let first = last_good.filter(|at| self.is_recent(*at, began)).unwrap_or(now);
        self.suspicion = Some(Suspicion { since: self.suspicion.map_or(first, |it| it.since), last_seen: began });
    }

    fn is_suspicion_confirmed(&self, now: Instant) -> bool {
        self.suspicion.is_some_and(|it| it.since + self.lease <= now && self.is_recent(it.last_seen, now))
    }

    /// Half a lease is more than any rest between polls.
    fn is_recent(&self, earlier: Instant, later: Instant) -> bool {
        later < earlier + self.lease / 2
    }

    fn open(&mut self, audit: Arc<Audit>, lease: Lease, reopened: Option<Instant>) {
        self.basis = Basis::Audit(audit);
        self.state = State::Open { lease, reopened };
    }

    fn close(&mut self, basis: Basis, now: Instant, stands_until: Instant) {
        if let State::Open { reopened, .. } = self.state {
            let flapping = reopened.is_some_and(|reopened| now < reopened + CALM);
            self.hold = if flapping { (self.hold * 2).clamp(FIRST_HOLD, LONGEST_HOLD) } else { Duration::ZERO };
            self.closings += 1;
        }
        self.basis = basis;
        self.state = State::Closed { refused: now, stands_until, good_since: None };
    }

    pub(super) fn has_opened(&self) -> bool {
        self.closings > 0 || self.lease().is_some()
    }

    pub(super) fn lease(&self) -> Option<Lease> {
        match self.state {
            State::Open { lease, .. } => Some(lease),
            State::Starting | State::Closed { .. } => None,
        }
    }

    /// The verdict in force, without a revision.
    pub(super) fn verdict(&self) -> Verdict {
        let verdict = match &self.basis {
            Basis::Audit(audit) => audit.verdict.clone(),
            Basis::Abstention(audit) => abstention(audit),
            Basis::Overdue => abstention(&self.latest),
        };
        Verdict { closings: self.closings, ..verdict }
    }
}

/// The verdict of a server that has no lease and no refusal to give, after this audit.
pub(super) fn abstention(latest: &Audit) -> Verdict {
    if matches!(latest.conclusion, Conclusion::Doubt | Conclusion::Suspected) {
        return Verdict { code: Some(Code::Unavailable), ..latest.verdict.clone() };
    }
    let findings = vec![Finding::new(FindingKind::ObservationOverdue, "the monitor").brief()];
    Verdict { code: Some(Code::Unavailable), findings, findings_omitted: 0, ..latest.verdict.clone() }
}

#[cfg(test)]
mod tests;
