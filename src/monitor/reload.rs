//! Tries a new set of contracts before it is put in force. A set that drops a contract on which a ready subscriber
//! depends is held back until that subscriber leaves.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    contracts::Contracts,
    inquiry::{ContentsStatus, Inquiry, Task},
    observation::Observation,
    tracker::Tracker,
};
use crate::{audit::Conclusion, model::verdict::Subject};

/// A new set of contracts, and the subjects that might be ready only because of something that it lacks.
pub(super) struct Trial {
    pub(super) contracts: Contracts,
    observation: Option<Arc<Observation>>,
    /// Each subject's question under the new set, with the id of the contract that it would lose.
    at_risk: BTreeMap<Subject, (String, Inquiry)>,
}

/// How a trial stands.
pub(super) enum TrialOutcome {
    Pending,
    Passed,
    /// Subscribers are ready only because of the contract with this id.
    Needed(String),
}

impl Trial {
    /// The set is tried against this observation.
    pub(super) fn new(contracts: Contracts, observation: Option<Arc<Observation>>) -> Self {
        Self { contracts, observation, at_risk: BTreeMap::new() }
    }

    /// Queues the audits that it lacks.
    pub(super) fn ask(&mut self, queue: &mut Vec<Arc<Task>>) {
        let auditor = Vec::from_iter(self.observation.as_ref().and_then(|observation| observation.auditor.as_ref()));
        for (_, inquiry) in self.at_risk.values_mut() {
            inquiry.ask(&auditor, queue);
        }
    }

    /// It looks for subjects at risk each time, since subscribers can arrive while it waits for audits.
    pub(super) fn judge(&mut self, trackers: &[Tracker]) -> TrialOutcome {
        for tracker in trackers.iter().filter(|tracker| tracker.is_relied_on()) {
            if let Some(id) = lost(tracker, &self.contracts) {
                let inquiry = || (id, Inquiry::new(&tracker.subject, &self.contracts));
                self.at_risk.entry(tracker.subject.clone()).or_insert_with(inquiry);
            }
        }
        let Some(observation) = &self.observation else { return TrialOutcome::Passed };
        if self.at_risk.values().any(|(_, inquiry)| inquiry.status(observation) == ContentsStatus::Awaited) {
            return TrialOutcome::Pending;
        }
        let closed = self.at_risk.values().find(|(_, it)| it.audit(observation).audit.conclusion != Conclusion::Ready);
        closed.map_or(TrialOutcome::Passed, |(id, _)| TrialOutcome::Needed(id.clone()))
    }
}

/// The id of the subject's own contract if the new set lacks it, or else of one that no longer serves it.
fn lost(tracker: &Tracker, contracts: &Contracts) -> Option<String> {
    let old = tracker.inquiry.contract()?;
    match contracts.get(&tracker.subject.contract) {
        None => Some(tracker.subject.contract.clone()),
        // A change to the subject's own contract is meant for it, whatever comes of that.
        Some(new) if new != old => None,
        Some(new) => {
            let kept: Vec<String> = new.terms.successors.iter().map(|successor| successor.id()).collect();
            old.terms.successors.iter().map(|successor| successor.id()).find(|id| !kept.contains(id))
        }
    }
}
