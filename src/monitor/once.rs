//! Observation for the one-shot commands, which have no lease to ride out doubt on.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use super::observation::Observations;
use crate::{
    audit::{Audit, Conclusion, Question, audit},
    model::{Scope, Snapshot},
    postgres::{Address, Observer, PostgresHost, STEP_DEADLINE},
};

const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// Polls every host when asked to.
pub struct OneShot {
    addresses: Vec<Address>,
    scope: Arc<Scope>,
    observers: Vec<Observer<PostgresHost>>,
    observations: Observations,
    /// What a poll found that was made ahead of the next audit.
    ahead: Option<Snapshot>,
}

impl OneShot {
    /// It connects at the first poll.
    pub fn new(addresses: &[Address], scope: Scope) -> Self {
        let observations = Observations::new(addresses.len());
        let mut once = Self {
            addresses: addresses.to_vec(),
            scope: scope.into(),
            observers: Vec::new(),
            observations,
            ahead: None,
        };
        once.forget_readings();
        once
    }

    /// Has the next poll read everything afresh, since a cache may lag by up to a lease. What only memory can tell, such
    /// as the order of Alembic's heads, is kept.
    pub fn forget_readings(&mut self) {
        let observer = |address: &Address| Observer::new(PostgresHost::new(address.clone()), self.scope.clone());
        self.observers = self.addresses.iter().map(observer).collect();
        self.ahead = None;
    }

    /// Makes the next audit's first poll now, while its question is still being prepared.
    pub async fn poll_ahead(mut self) -> Self {
        self.ahead = Some(self.snapshot().await);
        self
    }

    /// Polls every host once.
    pub async fn snapshot(&mut self) -> Snapshot {
        let mut latest = None;
        for (host, report) in join_all(self.observers.iter_mut().map(Observer::poll)).await.into_iter().enumerate() {
            latest = self.observations.record(host, report);
        }
        latest.map(|observation| observation.snapshot).unwrap_or_default()
    }

    /// The audit now. Doubt gets one deadline's time to clear, and so does a commit that is seen to wait.
    pub async fn audit(&mut self, question: &Question) -> Audit {
        let deadline = Instant::now() + STEP_DEADLINE;
        let mut snapshot = match self.ahead.take() {
            Some(snapshot) => snapshot,
            None => self.snapshot().await,
        };
        let first_waits = self.observations.waiting_commits().clone();
        loop {
            let audit = audit(&snapshot, question);
            let is_decided = match audit.conclusion {
                Conclusion::Ready => !self.observations.waiting_commits().has_one_unmoved_since(&first_waits),
                Conclusion::Refused => true,
                Conclusion::Suspected | Conclusion::Doubt => false,
            };
            if is_decided || Instant::now() >= deadline {
                return audit;
            }
            sleep(RETRY_INTERVAL).await;
            snapshot = self.snapshot().await;
        }
    }
}
