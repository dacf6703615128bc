//! One subject's question under one set of contracts, and the audits of contents that are made for it on other threads.

use std::{
    mem,
    ops::Range,
    sync::{Arc, OnceLock},
};

use tokio::time::Instant;

use super::{
    contracts::{Contracts, LoadedContract},
    observation::Observation,
};
use crate::{
    audit::{Audit, ContentsAudit, ContentsAuditor, Question, unread},
    contract::scope_of,
    model::{
        Contents, Scope,
        verdict::{Check, Subject},
    },
};

/// What one subject asks.
pub(super) enum Inquiry {
    /// Its contract is not loaded, so it gets this audit whatever is observed.
    Unknown(Arc<Audit>),
    Loaded {
        contract: LoadedContract,
        question: Arc<Question>,
        scope: Scope,
        tasks: Vec<Arc<Task>>,
    },
}

/// The costly half of one audit. An audit thread runs it, and the monitor's thread picks up the result.
pub(super) struct Task {
    question: Arc<Question>,
    auditor: Arc<ContentsAuditor>,
    result: OnceLock<(ContentsAudit, Timings)>,
}

/// When each check began and ended.
pub(super) type Timings = Vec<(Check, Range<Instant>)>;

/// An audit, and when its checks ran.
pub(super) struct TimedAudit {
    pub(super) audit: Arc<Audit>,
    pub(super) timings: Timings,
}

/// What an inquiry has of the contents of one observation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ContentsStatus {
    /// There are no contents, or the audit does not depend on them.
    NotNeeded,
    /// They were read before its contract was loaded, and lack what that needs.
    OutOfScope,
    Awaited,
    Audited,
}

impl Task {
    pub(super) fn run(&self) {
        self.result.get_or_init(|| {
            let mut timings = Timings::new();
            (self.auditor.audit(&self.question, stopwatch(&mut timings)), timings)
        });
    }
}

/// A callback for the end of each check, which notes its times.
fn stopwatch(timings: &mut Timings) -> impl FnMut(Check) {
    let mut began = Instant::now();
    move |check| {
        let ended = Instant::now();
        timings.push((check, mem::replace(&mut began, ended)..ended));
    }
}

impl Inquiry {
    pub(super) fn new(subject: &Subject, contracts: &Contracts) -> Self {
        match contracts.of(subject) {
            Ok(contract) => Self::Loaded {
                question: Question::new(contract.terms.clone(), subject.role.as_deref(), subject.profile.as_deref())
                    .into(),
                scope: scope_of([&*contract.terms.contract]),
                contract: contract.clone(),
                tasks: Vec::new(),
            },
            Err(problem) => Self::Unknown(Audit::of_unknown_contract(&subject.contract, *problem).into()),
        }
    }

    pub(super) fn contract(&self) -> Option<&LoadedContract> {
        match self {
            Self::Loaded { contract, .. } => Some(contract),
            Self::Unknown(_) => None,
        }
    }

    pub(super) fn status(&self, observation: &Observation) -> ContentsStatus {
        match (self, &observation.auditor) {
            (Self::Unknown(_), _) | (_, None) => ContentsStatus::NotNeeded,
            _ if self.result(observation).is_some() => ContentsStatus::Audited,
            (Self::Loaded { scope, .. }, Some(auditor)) if auditor.contents().scope.covers(scope) => {
                ContentsStatus::Awaited
            }
            _ => ContentsStatus::OutOfScope,
        }
    }

    /// Whether all that its contract needs of these contents could be read.
    pub(super) fn is_read_in_full(&self, contents: &Contents) -> bool {
        self.contract().is_some_and(|loaded| unread(contents, &loaded.terms.contract).is_empty())
    }

    /// Whether it has asked for audits, and has them all.
    pub(super) fn has_its_audits(&self) -> bool {
        matches!(self, Self::Loaded { tasks, .. } if !tasks.is_empty() && tasks.iter().all(|it| it.result.get().is_some()))
    }

    /// Asks for audits of these contents, and forgets those of any others. It adds the tasks that are new to `queue`.
    pub(super) fn ask(&mut self, auditors: &[&Arc<ContentsAuditor>], queue: &mut Vec<Arc<Task>>) {
        let Self::Loaded { question, scope, tasks, .. } = self else { return };
        tasks.retain(|task| auditors.iter().any(|auditor| Arc::ptr_eq(auditor, &task.auditor)));
        for &auditor in auditors {
            if !tasks.iter().any(|task| Arc::ptr_eq(auditor, &task.auditor)) && auditor.contents().scope.covers(scope) {
                let task =
                    Arc::new(Task { question: question.clone(), auditor: auditor.clone(), result: OnceLock::new() });
                tasks.push(task.clone());
                queue.push(task);
            }
        }
    }

    /// The audit of an observation. If its contents have not been audited, that can be a refusal but not "ready".
    pub(super) fn audit(&self, observation: &Observation) -> TimedAudit {
        let (of_contents, mut timings) = (self.result(observation), Timings::new());
        let audit = match self {
            Self::Unknown(audit) => audit.clone(),
            Self::Loaded { question, .. } => {
                let of_contents = of_contents.map(|(audit, _)| audit);
                Audit::new(&observation.snapshot, question, of_contents, stopwatch(&mut timings)).into()
            }
        };
        timings.extend(of_contents.into_iter().flat_map(|(_, timings)| timings.clone()));
        TimedAudit { audit, timings }
    }

    fn result(&self, observation: &Observation) -> Option<&(ContentsAudit, Timings)> {
        let (Self::Loaded { tasks, .. }, Some(auditor)) = (self, &observation.auditor) else { return None };
        tasks.iter().find(|task| Arc::ptr_eq(&task.auditor, auditor))?.result.get()
    }
}
