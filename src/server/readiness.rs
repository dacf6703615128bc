//! `readygate.v1.Readiness`.

use tokio::time::Instant;
use tonic::{Request, Response, Status};

use super::{Shared, updates::Replies};
use crate::{
    monitor::{self, Subscription},
    verdict::Subject,
    wire::v1::{self, readiness_server::Readiness},
};

impl Shared {
    fn subscribe_named(&self, subject: Subject) -> Result<Subscription, Status> {
        if subject.contract.is_empty() {
            let loaded = self.monitor.contracts().join(", ");
            return Err(Status::invalid_argument(format!("name a contract; this server has {loaded}")));
        }
        Ok(self.monitor.subscribe(subject)?)
    }
}

fn contract_of(status: &monitor::Status) -> Option<v1::Contract> {
    status.loaded.as_ref().map(|loaded| (&loaded.summary).into())
}

#[tonic::async_trait]
impl Readiness for Shared {
    async fn check(&self, request: Request<v1::CheckRequest>) -> Result<Response<v1::CheckResponse>, Status> {
        let mut subscription = self.subscribe_named(request.into_inner().into())?;
        let reply = subscription.read(|status| v1::CheckResponse {
            verdict: Some((&*status.verdict_at(Instant::now())).into()),
            contract: contract_of(status),
        });
        Ok(Response::new(reply.await?))
    }

    type WatchStream = Replies<v1::WatchResponse>;

    async fn watch(&self, request: Request<v1::WatchRequest>) -> Result<Response<Self::WatchStream>, Status> {
        let (origin, server_run) = (self.origin, self.run);
        let micros = move |instant: Instant| u64::try_from((instant - origin).as_micros()).unwrap_or(u64::MAX);
        let request_micros = micros(Instant::now());
        let transitions_only = request.get_ref().transitions_only;
        let subscription = self.subscribe_named(request.into_inner().into())?;

        let (mut sent, mut described) = (None, None);
        Ok(Response::new(self.updates(subscription, move |status, now| {
            let verdict = status.verdict_at(now);
            let state = Some((verdict.revision, verdict.is_ready()));
            if std::mem::replace(&mut sent, state) == state && transitions_only {
                return None;
            }
            let lease = status.lease_at(now);
            let is_news = std::mem::replace(&mut described, status.loaded.clone()) != status.loaded;
            Some(v1::WatchResponse {
                verdict: Some((&*verdict).into()),
                lease: lease.map(|lease| v1::Lease {
                    request_micros,
                    began_micros: micros(lease.began),
                    ends_micros: micros(lease.ends),
                }),
                contract: is_news.then(|| contract_of(status)).flatten(),
                server_run,
            })
        })))
    }

    async fn explain(&self, request: Request<v1::ExplainRequest>) -> Result<Response<v1::ExplainResponse>, Status> {
        let asked = Subject::from(request.into_inner());
        let contracts = if asked.contract.is_empty() { self.monitor.contracts() } else { vec![asked.contract.clone()] };
        let mut explanations = Vec::new();
        for contract in contracts {
            let mut subscription = self.monitor.subscribe(Subject { contract, ..asked.clone() })?;
            explanations.push(subscription.read(|status| (&status.explain_at(Instant::now())).into()).await?);
        }
        Ok(Response::new(v1::ExplainResponse { explanations }))
    }
}
