//! Observation for the one-shot commands, which have no lease to ride out doubt on.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use super::cluster::Cluster;
use crate::{
    audit::{
        Audit, Conclusion, Question, audit,
        snapshot::{Scope, Snapshot},
    },
    contract::Contract,
    postgres::{Address, Observer, STEP_DEADLINE},
};

const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// Looks at every host when asked to.
pub struct OneShot {
    observers: Vec<Observer>,
    cluster: Cluster,
}

impl OneShot {
    /// It connects at the first look.
    pub fn new(addresses: &[Address], scope: Scope) -> Self {
        let scope = Arc::new(scope);
        let observers = addresses.iter().map(|address| Observer::new(address.clone(), scope.clone())).collect();
        Self { observers, cluster: Cluster::new(addresses.len()) }
    }

    /// One look at every host.
    pub async fn snapshot(&mut self) -> Arc<Snapshot> {
        let reports = join_all(self.observers.iter_mut().map(Observer::observe)).await;
        let observations: Vec<_> =
            reports.into_iter().enumerate().map(|(host, report)| self.cluster.record(host, report)).collect();
        observations.into_iter().flatten().next_back().map(|observation| observation.snapshot).unwrap_or_default()
    }

    /// The audit now. Doubt gets one deadline's time to clear.
    pub async fn audit(&mut self, contract: &Contract, question: &Question) -> Audit {
        let deadline = Instant::now() + STEP_DEADLINE;
        loop {
            let audit = audit(&*self.snapshot().await, contract, question);
            if audit.conclusion != Conclusion::Doubt || Instant::now() >= deadline {
                return audit;
            }
            sleep(RETRY_INTERVAL).await;
        }
    }
}
