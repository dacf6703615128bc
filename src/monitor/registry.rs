//! The subjects that are being audited, each once however many callers ask.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use tokio::sync::{mpsc, watch};

use super::{Contracts, Status};
use crate::verdict::Subject;

/// Most distinct subjects that callers may have audited at once.
pub const MAX_SUBJECTS: usize = 1024;

/// No real contract id, role, profile or digest is longer.
const MAX_NAME_BYTES: usize = 129;

/// Why a subject cannot be followed.
#[derive(Debug, thiserror::Error)]
pub enum SubscribeError {
    /// A field is too long to be real.
    #[error("a contract, role, profile or digest is longer than {MAX_NAME_BYTES} bytes")]
    TooLong,
    /// Too many others are being followed.
    #[error("this server already audits {MAX_SUBJECTS} combinations of contract, role and profile")]
    TooMany,
    /// The monitor has ended.
    #[error("the server is shutting down")]
    Stopped,
}

/// A `watch` holds only the newest value, so a slow reader skips ahead and holds nobody back.
pub(super) type Publisher = watch::Sender<Option<Status>>;

pub(super) struct Registry {
    /// To the monitor's thread.
    pub(super) newcomers: mpsc::Sender<(Subject, Publisher)>,
    pub(super) in_force: watch::Sender<Contracts>,
    subjects: Mutex<HashMap<Subject, Publisher>>,
}

impl Registry {
    pub(super) fn new(contracts: Contracts) -> (Self, mpsc::Receiver<(Subject, Publisher)>) {
        let (newcomers, queue) = mpsc::channel(2 * MAX_SUBJECTS);
        (Self { newcomers, in_force: watch::Sender::new(contracts), subjects: Mutex::default() }, queue)
    }

    pub(super) fn subscribe(&self, subject: Subject) -> Result<watch::Receiver<Option<Status>>, SubscribeError> {
        let optional = [&subject.role, &subject.profile, &subject.digest];
        if optional.into_iter().flatten().chain([&subject.contract]).any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(SubscribeError::TooLong);
        }
        let mut subjects = self.subjects.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(publisher) = subjects.get(&subject) {
            return Ok(publisher.subscribe());
        }
        let contracts = self.in_force.borrow().clone();
        let limit = MAX_SUBJECTS + contracts.iter().count();
        if subjects.len() >= limit {
            let is_standing =
                |subject: &Subject| contracts.has(&subject.contract) && *subject == Subject::new(&subject.contract);
            subjects.retain(|subject, publisher| !publisher.is_closed() || is_standing(subject));
        }
        let (publisher, statuses) = watch::channel(None);
        if subjects.len() >= limit || self.newcomers.try_send((subject.clone(), publisher.clone())).is_err() {
            return Err(SubscribeError::TooMany);
        }
        subjects.insert(subject, publisher);
        Ok(statuses)
    }

    /// Puts these contracts in force. Each is audited with its recorded roles, whether or not anyone asks.
    pub(super) fn enforce(&self, contracts: &Contracts) {
        self.in_force.send_replace(contracts.clone());
        for id in contracts.ids() {
            // With no room now, it is audited from when it is first asked about.
            let _ = self.subscribe(Subject::new(id));
        }
    }
}
