//! Gathers the closings of one target's subjects into incidents.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use tokio::time::Instant;

use super::{audience::Reliance, status::Change, wall_clock::unix_micros};
use crate::model::verdict::{Audience, ClosedBuild, Incident, IncidentCause, IncidentLog, Subject, Verdict};

const MOST_INCIDENTS: usize = 32;
/// The most findings of a cause, and roles of a build.
const MOST_LISTED: usize = 8;
const MOST_BUILDS: usize = 64;
/// Callers choose their subjects, so an incident that lasts could otherwise gather them without end.
const MOST_MEMBERS: usize = 2048;

pub(super) struct Incidents {
    since_unix_micros: i64,
    /// Gates that close within this long of the first have closed together.
    lease: Duration,
    /// By number, and so oldest first.
    records: BTreeMap<u64, IncidentRecord>,
    omitted: u32,
    next_number: u64,
    closed: HashMap<Subject, ClosedSubject>,
    /// When each loaded contract was first ready.
    first_ready: HashMap<String, Instant>,
}

struct IncidentRecord {
    incident: Incident,
    began: Instant,
    /// While it lasts, each subject that it has closed, with the most callers that the subject had.
    members: BTreeMap<Subject, Audience>,
    /// How many subjects are still closed.
    still_closed: usize,
}

/// A subject that is not ready now.
struct ClosedSubject {
    cause: IncidentCause,
    /// When it closed, if it was ready before and its closing mattered. It is then in an incident even with no callers.
    closed_at: Option<Instant>,
    /// The number of its incident. It is in none while its being closed harms nobody.
    incident: Option<u64>,
}

impl Incidents {
    pub(super) fn new(lease: Duration, now: Instant) -> Self {
        let (records, omitted, next_number, closed, first_ready) = Default::default();
        Self { since_unix_micros: unix_micros(now), lease, records, omitted, next_number, closed, first_ready }
    }

    /// Takes in a subject's transition.
    pub(super) fn note(&mut self, subject: &Subject, Change { verdict, at }: &Change, reliance: Reliance) {
        let earlier = self.closed.remove(subject);
        if verdict.is_ready() {
            if reliance.is_default {
                self.first_ready.entry(subject.contract.clone()).or_insert(*at);
            }
            return self.leave(earlier.and_then(|closed| closed.incident), *at);
        }
        let cause = cause_of(verdict, *at);
        let mut closed = match earlier {
            Some(earlier) => ClosedSubject { cause, ..earlier },
            // A loaded contract counts though nobody relies on it, since it shows what gating would have done.
            None if verdict.closings > 0 && (!reliance.audience.is_empty() || reliance.is_unused_build) => {
                ClosedSubject { incident: Some(self.join(&cause, true, *at)), closed_at: Some(*at), cause }
            }
            None => ClosedSubject { cause, closed_at: None, incident: None },
        };
        // One that came during an outage, and is refused for a reason of its own, must not keep that outage open.
        let is_stray = |record: &IncidentRecord| !record.incident.found_closed && !record.has_cause(&closed.cause);
        if closed.closed_at.is_none() && closed.incident.and_then(|it| self.records.get(&it)).is_some_and(is_stray) {
            self.leave(closed.incident.take(), *at);
        }
        self.follow(subject, &mut closed, reliance.audience, *at);
        self.closed.insert(subject.clone(), closed);
    }

    /// Follows the callers of the closed subjects, who come and go with no transition. `audience_of` gives `None` for a
    /// subject that has been forgotten.
    pub(super) fn review(&mut self, audience_of: impl Fn(&Subject) -> Option<Audience>, now: Instant) {
        let mut all_closed = std::mem::take(&mut self.closed);
        all_closed.retain(|subject, closed| {
            let Some(audience) = audience_of(subject) else {
                self.leave(closed.incident, now);
                return false;
            };
            if audience.is_empty() && closed.closed_at.is_some_and(|at| self.is_replaced(&subject.contract, at)) {
                closed.closed_at = None;
            }
            self.follow(subject, closed, audience, now);
            true
        });
        self.closed = all_closed;
    }

    pub(super) fn log(&self) -> IncidentLog {
        let incidents = self.records.values().map(IncidentRecord::incident).collect();
        IncidentLog { since_unix_micros: self.since_unix_micros, incidents, omitted: self.omitted }
    }

    /// Keeps a closed subject in an incident for as long as it counts, and that incident up to date.
    fn follow(&mut self, subject: &Subject, closed: &mut ClosedSubject, audience: Audience, now: Instant) {
        if audience.is_empty() && closed.closed_at.is_none() {
            return self.leave(closed.incident.take(), now);
        }
        let number = *closed.incident.get_or_insert_with(|| self.join(&closed.cause, false, now));
        if let Some(record) = self.records.get_mut(&number) {
            record.add_cause(&closed.cause);
            record.add_member(subject, audience);
        }
    }

    /// Whether another build has first been ready since this one closed, as in a release. This one is then not to reopen.
    fn is_replaced(&self, contract: &str, closed_at: Instant) -> bool {
        self.first_ready.iter().any(|(other, first)| other != contract && *first + self.lease > closed_at)
    }

    /// Finds or starts the incident of one more subject, and gives its number. A gate that has just closed joins only
    /// those that closed with it, or an old build that stays closed for days would swallow every later outage.
    fn join(&mut self, cause: &IncidentCause, has_just_closed: bool, at: Instant) -> u64 {
        let is_same = |record: &IncidentRecord| {
            if has_just_closed {
                !record.incident.found_closed && at < record.began + self.lease
            } else {
                record.has_cause(cause)
            }
        };
        let mut lasting = self.records.iter_mut().rev().filter(|(_, record)| record.still_closed > 0);
        if let Some((number, record)) = lasting.find(|(_, record)| is_same(record)) {
            record.still_closed += 1;
            return *number;
        }
        self.make_room();
        let incident = Incident {
            began_unix_micros: unix_micros(at),
            ended_unix_micros: None,
            found_closed: !has_just_closed,
            causes: Vec::new(),
            builds: Vec::new(),
            builds_omitted: 0,
        };
        self.next_number += 1;
        self.records.insert(
            self.next_number,
            IncidentRecord { incident, began: at, members: BTreeMap::new(), still_closed: 1 },
        );
        self.next_number
    }

    fn leave(&mut self, incident: Option<u64>, at: Instant) {
        let Some(record) = incident.and_then(|number| self.records.get_mut(&number)) else { return };
        record.still_closed -= 1;
        if record.still_closed == 0 {
            record.incident = Incident { ended_unix_micros: Some(unix_micros(at)), ..record.incident() };
            record.members.clear();
        }
    }

    /// Forgets incidents that have ended. Those that closed no open gate go first, since anyone can cause one by asking
    /// `/readyz` about a role that does not exist.
    fn make_room(&mut self) {
        while self.records.len() >= MOST_INCIDENTS {
            let ended = self.records.iter().filter(|(_, record)| record.still_closed == 0);
            let Some((&number, _)) = ended.min_by_key(|(_, record)| !record.incident.found_closed) else { return };
            self.records.remove(&number);
            self.omitted = self.omitted.saturating_add(1);
        }
    }
}

impl IncidentRecord {
    fn has_cause(&self, cause: &IncidentCause) -> bool {
        self.incident.causes.iter().any(|known| known.is_like(cause))
    }

    fn add_cause(&mut self, cause: &IncidentCause) {
        let Some(known) = self.incident.causes.iter_mut().find(|known| known.is_like(cause)) else {
            return self.incident.causes.push(cause.clone());
        };
        known.has_more_findings |= cause.has_more_findings;
        for finding in &cause.findings {
            match (known.findings.contains(finding), known.findings.len() < MOST_LISTED) {
                (true, _) => {}
                (false, true) => known.findings.push(finding.clone()),
                (false, false) => known.has_more_findings = true,
            }
        }
    }

    fn add_member(&mut self, subject: &Subject, audience: Audience) {
        if let Some(most) = self.members.get_mut(subject) {
            most.subscribers = most.subscribers.max(audience.subscribers);
            most.polled |= audience.polled;
        } else if self.members.len() < MOST_MEMBERS {
            self.members.insert(subject.clone(), audience);
        }
    }

    fn incident(&self) -> Incident {
        if self.incident.ended_unix_micros.is_some() {
            return self.incident.clone();
        }
        let members = Vec::from_iter(&self.members);
        let build = |members: &[(&Subject, &Audience)]| {
            let roles: BTreeSet<&String> = members.iter().filter_map(|(subject, _)| subject.role.as_ref()).collect();
            let (roles, roles_omitted) = first(MOST_LISTED, roles.into_iter().cloned().collect());
            let audience = members.iter().map(|(_, audience)| **audience).sum();
            ClosedBuild { contract: members[0].0.contract.clone(), roles, roles_omitted, audience }
        };
        let mut builds: Vec<ClosedBuild> =
            members.chunk_by(|(one, _), (other, _)| one.contract == other.contract).map(build).collect();
        builds.sort_by_key(|build| std::cmp::Reverse(build.audience.subscribers));
        let (builds, builds_omitted) = first(MOST_BUILDS, builds);
        Incident { builds, builds_omitted, ..self.incident.clone() }
    }
}

fn cause_of(verdict: &Verdict, at: Instant) -> IncidentCause {
    let (findings, omitted) = first(MOST_LISTED, verdict.findings.clone());
    IncidentCause {
        unix_micros: unix_micros(at),
        code: verdict.code_text().to_owned(),
        findings,
        has_more_findings: omitted > 0,
        trace_id: verdict.cause.as_ref().map(|cause| cause.trace_id.clone()),
    }
}

/// Those that there is room for, and how many others there are.
fn first<T>(room: usize, mut all: Vec<T>) -> (Vec<T>, u32) {
    let omitted = all.len().saturating_sub(room);
    all.truncate(room);
    (all, omitted.try_into().unwrap_or(u32::MAX))
}

#[cfg(test)]
mod tests;
