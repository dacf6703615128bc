//! Tries a new set of contracts before it is put in force. A set that would close somebody's gate by what it lacks
//! waits until they have gone.

use std::sync::Arc;

use super::{
    contracts::Contracts,
    inquiry::{ContentsStatus, Inquiry, Task},
    observation::Observation,
    tracker::Tracker,
};
use crate::audit::Conclusion;

/// A new set of contracts, and the subjects that might be ready only because of something that it lacks.
pub(super) struct Trial {
    pub(super) contracts: Contracts,
    observation: Option<Arc<Observation>>,
    /// Each subject's question under the new set, with the id of the contract that it would lose.
    at_risk: Vec<(String, Inquiry)>,
}

/// How a trial stands.
pub(super) enum TrialOutcome {
    Pending,
    Passed,
    /// Subscribers are ready only because of the contract with this id.
    Needed(String),
}

impl Trial {
    pub(super) fn new(contracts: Contracts, trackers: &[Tracker], observation: Option<Arc<Observation>>) -> Self {
        let at_risk =
            |tracker: &Tracker| Some((lost(tracker, &contracts)?, Inquiry::new(&tracker.subject, &contracts)));
        let at_risk = trackers.iter().filter(|tracker| tracker.is_relied_on()).filter_map(at_risk).collect();
        Self { contracts, observation, at_risk }
    }

    /// Queues the audits that it lacks.
    pub(super) fn ask(&mut self, queue: &mut Vec<Arc<Task>>) {
        let auditor = Vec::from_iter(self.observation.as_ref().and_then(|observation| observation.auditor.as_ref()));
        for (_, inquiry) in &mut self.at_risk {
            inquiry.ask(&auditor, queue);
        }
    }

    pub(super) fn outcome(&self) -> TrialOutcome {
        let Some(observation) = &self.observation else { return TrialOutcome::Passed };
        if self.at_risk.iter().any(|(_, inquiry)| inquiry.status(observation) == ContentsStatus::Awaited) {
            return TrialOutcome::Pending;
        }
        let closed = self.at_risk.iter().find(|(_, it)| it.audit(observation).audit.conclusion != Conclusion::Ready);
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
