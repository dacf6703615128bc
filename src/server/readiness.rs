//! `Readiness.Check` and `Readiness.Explain`. `Watch` is left a stub here: `grpc.rs` routes it to `watch.rs`.

use tokio::time::Instant;
use tonic::{Request, Response, Status};

use super::Shared;
use crate::{
    monitor::Subscription,
    verdict::Subject,
    wire::v1::{self, readiness_server::Readiness},
};

impl Shared {
    pub(super) fn subscribe_named(&self, subject: Subject) -> Result<Subscription, Status> {
        if subject.contract.is_empty() {
            let loaded = self.monitor.contracts().join(", ");
            return Err(Status::invalid_argument(format!("name a contract; this server has {loaded}")));
        }
        Ok(self.subscribe(subject)?)
    }
}

#[tonic::async_trait]
impl Readiness for Shared {
    async fn check(&self, request: Request<v1::CheckRequest>) -> Result<Response<v1::CheckResponse>, Status> {
        let mut subscription = self.subscribe_named(request.into_inner().into())?;
        let reply = subscription.read(|status| v1::CheckResponse {
            verdict: Some((&*status.verdict_at(Instant::now())).into()),
            contract: status.loaded.as_ref().map(|loaded| (&loaded.summary).into()),
        });
        Ok(Response::new(reply.await?))
    }

    async fn explain(&self, request: Request<v1::ExplainRequest>) -> Result<Response<v1::ExplainResponse>, Status> {
        let asked = Subject::from(request.into_inner());
        let contracts = if asked.contract.is_empty() { self.monitor.contracts() } else { vec![asked.contract.clone()] };
        let mut explanations = Vec::new();
        for contract in contracts {
            let mut subscription = self.subscribe(Subject { contract, ..asked.clone() })?;
            explanations.push(subscription.read(|status| (&status.explain_at(Instant::now())).into()).await?);
        }
        Ok(Response::new(v1::ExplainResponse { explanations }))
    }
}
