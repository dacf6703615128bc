//! `readygate.v1.Readiness`: `Check`, `Watch` and `Explain`.

use std::{collections::BTreeSet, sync::Arc};

use futures_util::{StreamExt, stream::BoxStream};
use tokio::time::Instant;
use tonic::{Request, Response, Status};

use super::{
    state::ServerState,
    updates::{StreamContext, updates},
};
use crate::{
    model::verdict::{ContractSummary, Explanation, Subject},
    monitor::{self, Interest, SeenTimelines, Subscription},
    wire::v1::{self, readiness_server::Readiness},
};

#[tonic::async_trait]
impl Readiness for ServerState {
    type WatchStream = BoxStream<'static, Result<v1::WatchResponse, Status>>;

    async fn check(&self, request: Request<v1::CheckRequest>) -> Result<Response<v1::CheckResponse>, Status> {
        let mut subscription = subscribe_named(self, request.into_inner().into(), Interest::Poll)?;
        let reply = subscription.read(|status| v1::CheckResponse {
            verdict: Some((&*status.verdict_at(Instant::now())).into()),
            contract: status.contract.as_deref().map(Into::into),
        });
        Ok(Response::new(reply.await?))
    }

    async fn watch(&self, request: Request<v1::WatchRequest>) -> Result<Response<Self::WatchStream>, Status> {
        let (requested, transitions_only) = (Instant::now(), request.get_ref().transitions_only);
        let (seen, subject) = (seen_timelines(request.get_ref()), request.into_inner().into());
        let place = self.place_for_stream(&subject)?;
        let mut subscription = subscribe_named(self, subject, Interest::Stream)?;
        subscription.report(seen);
        let mut watcher = Watcher {
            request_micros: micros_between(self.streams.origin, requested),
            server_run: subscription.run,
            transitions_only,
            sent: None,
            described: None,
        };
        let replies = updates(subscription, self.streams.clone(), place, move |context, status, now| {
            watcher.reply(context, status, now)
        });
        Ok(Response::new(replies.boxed()))
    }

    async fn explain(&self, request: Request<v1::ExplainRequest>) -> Result<Response<v1::ExplainResponse>, Status> {
        let asked = Subject::from(request.into_inner());
        let narrowed = |loaded: Subject| Subject { target: loaded.target, contract: loaded.contract, ..asked.clone() };
        let mut subjects = Vec::new();
        if asked.contract.is_empty() {
            subjects.extend(self.loaded(asked.target.as_deref()).into_iter().map(narrowed));
        }
        // Every target has a contract, so with none listed the request names a contract or an unknown target.
        if subjects.is_empty() {
            subjects.push(asked);
        }
        let mut explanations = Vec::new();
        for subject in subjects {
            let (monitor, contract) = (self.targets.monitor_of(&subject), subject.contract.clone());
            let mut subscription = self.subscribe(subject, Interest::Look)?;
            let explanation = subscription.read(|status| status.explain_at(Instant::now())).await?;
            let audience = monitor.as_ref().map(|monitor| monitor.audience(&contract));
            let incident_log = monitor.map(|monitor| monitor.incidents().of_contract(&contract));
            explanations.push((&Explanation { audience, incident_log, ..explanation }).into());
        }
        Ok(Response::new(v1::ExplainResponse { explanations }))
    }
}

/// The report only informs an operator, so whatever cannot be a real client's is dropped and the stream goes on.
fn seen_timelines(request: &v1::WatchRequest) -> SeenTimelines {
    const MOST_CLUSTERS: usize = 16;
    let seen = request.seen_timelines.iter().filter_map(|(system, timeline)| Some((system.parse().ok()?, *timeline)));
    seen.take(MOST_CLUSTERS).collect()
}

fn subscribe_named(state: &ServerState, subject: Subject, interest: Interest) -> Result<Subscription, Status> {
    if subject.contract.is_empty() {
        let loaded: BTreeSet<String> = state.loaded(None).into_iter().map(|subject| subject.contract).collect();
        let loaded = Vec::from_iter(loaded).join(", ");
        return Err(Status::invalid_argument(format!("name a contract; this server has {loaded}")));
    }
    Ok(state.subscribe(subject, interest)?)
}

fn micros_between(origin: Instant, later: Instant) -> u64 {
    u64::try_from((later - origin).as_micros()).unwrap_or(u64::MAX)
}

/// What one `Watch` stream asked for, and what it has been told.
struct Watcher {
    request_micros: u64,
    server_run: u32,
    transitions_only: bool,
    /// The last revision that was sent, and whether it was ready.
    sent: Option<(u64, bool)>,
    /// The contract that was last described. It lists every migration, so it is sent only when it changes.
    described: Option<Arc<ContractSummary>>,
}

impl Watcher {
    fn reply(&mut self, context: &StreamContext, status: &monitor::Status, now: Instant) -> Option<v1::WatchResponse> {
        let verdict = status.verdict_at(now);
        let state = (verdict.revision, verdict.is_ready());
        match (self.sent.replace(state), &status.traced) {
            (Some(earlier), _) if earlier == state && self.transitions_only => return None,
            (Some((revision, _)), Some(traced)) if revision != verdict.revision => {
                context.broadcasts.note_delivery(self.server_run, &verdict, traced, now);
            }
            _ => {}
        }
        let mut contract = None;
        if self.described != status.contract {
            contract = status.contract.as_deref().map(Into::into);
        }
        // Even an equal one is taken, so that the next comparison is one of pointers.
        self.described.clone_from(&status.contract);

        let lease = status.lease_at(now).map(|lease| v1::Lease {
            request_micros: self.request_micros,
            began_micros: micros_between(context.origin, lease.began),
            ends_micros: micros_between(context.origin, lease.ends),
        });
        Some(v1::WatchResponse { verdict: Some((&*verdict).into()), lease, contract, server_run: self.server_run })
    }
}
