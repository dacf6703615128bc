//! Observation for the one-shot commands, which have no lease to ride out doubt on.

use std::{sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{OptionFuture, join_all},
};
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
    /// A look that the next audit can use, and when it began.
    ahead: Option<(Arc<Snapshot>, Instant)>,
}

impl OneShot {
    /// It connects at the first look.
    pub fn new(addresses: &[Address], scope: Scope) -> Self {
        let scope = Arc::new(scope);
        let observers = addresses.iter().map(|address| Observer::new(address.clone(), scope.clone())).collect();
        Self { observers, cluster: Cluster::new(addresses.len()), ahead: None }
    }

    /// Makes the first look while `contract` is still being parsed, which for a large one takes a good part as long.
    /// If the scope turns out to be other than was guessed, that look is made again.
    pub async fn beside<E>(
        addresses: &[Address],
        guess: Option<Scope>,
        contract: impl Future<Output = Result<Contract, E>>,
    ) -> Result<(Self, Contract), E> {
        let (mut early, began) = (guess.clone().map(|guess| Self::new(addresses, guess)), Instant::now());
        let look = OptionFuture::from(early.as_mut().map(Self::snapshot));
        let (contract, snapshot) = tokio::try_join!(contract, look.map(Ok))?;
        let scope = Scope::of([&contract]);
        let right = early
            .filter(|_| guess.as_ref() == Some(&scope))
            .map(|early| Self { ahead: snapshot.zip(Some(began)), ..early });
        Ok((right.unwrap_or_else(|| Self::new(addresses, scope)), contract))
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
        let (mut ahead, began) = self.ahead.take().unzip();
        let deadline = began.unwrap_or_else(Instant::now) + STEP_DEADLINE;
        loop {
            let snapshot = if let Some(ahead) = ahead.take() { ahead } else { self.snapshot().await };
            let audit = audit(&snapshot, contract, question);
            if audit.conclusion != Conclusion::Doubt || Instant::now() >= deadline {
                return audit;
            }
            sleep(RETRY_INTERVAL).await;
        }
    }
}
