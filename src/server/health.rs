//! `grpc.health.v1.Health`. tonic-health has no `List` and ends a Watch on an unknown name.

use std::collections::HashMap;

use futures_util::{
    FutureExt, StreamExt,
    stream::{self, BoxStream},
};
use tokio::time::Instant;
use tonic::{Request, Response, Status};

use super::{
    state::ServerState,
    updates::{StreamContext, updates},
};
use crate::{
    model::verdict::Subject,
    monitor::{self, Interest, SubscribeError, Subscription},
    wire::{
        health::{
            HealthCheckRequest, HealthCheckResponse, HealthListRequest, HealthListResponse,
            health_check_response::ServingStatus, health_server::Health,
        },
        v1::readiness_server,
    },
};

/// The names that stand for the process, whatever the database is doing.
const PROCESS_NAMES: [&str; 2] = ["", readiness_server::SERVICE_NAME];

enum Named {
    Fixed(ServingStatus),
    Verdict(Subscription),
}

impl ServerState {
    fn named(&self, name: &str, interest: Interest) -> Result<Named, Status> {
        if PROCESS_NAMES.contains(&name) {
            return Ok(Named::Fixed(ServingStatus::Serving));
        }
        if !name.contains('@') {
            return Ok(Named::Fixed(ServingStatus::ServiceUnknown));
        }
        match self.subscribe(subject_named(name), interest) {
            Ok(subscription) => Ok(Named::Verdict(subscription)),
            Err(SubscribeError::TooLong) => Ok(Named::Fixed(ServingStatus::ServiceUnknown)),
            Err(error) => Err(error.into()),
        }
    }

    async fn health_of(&self, name: &str, interest: Interest) -> Result<ServingStatus, Status> {
        Ok(match self.named(name, interest)? {
            Named::Fixed(status) => status,
            Named::Verdict(mut subscription) => subscription.read(|status| serving(status, Instant::now())).await?,
        })
    }
}

/// The subject of `[TARGET/]NAME@VERSION[/ROLE]`. A target's name has no `@`.
fn subject_named(name: &str) -> Subject {
    let (target, rest) = match name.split_once('/') {
        Some((target, rest)) if !target.contains('@') => (Some(target.to_owned()), rest),
        _ => (None, name),
    };
    let subject =
        rest.split_once('/').map_or_else(|| Subject::new(rest), |(contract, role)| Subject::new(contract).role(role));
    Subject { target, ..subject }
}

fn serving(status: &monitor::Status, now: Instant) -> ServingStatus {
    match (&status.contract, status.lease_at(now)) {
        (None, _) => ServingStatus::ServiceUnknown,
        (_, Some(_)) => ServingStatus::Serving,
        (_, None) => ServingStatus::NotServing,
    }
}

fn reply(status: ServingStatus) -> HealthCheckResponse {
    HealthCheckResponse { status: status.into() }
}

#[tonic::async_trait]
impl Health for ServerState {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(&self, request: Request<HealthCheckRequest>) -> Result<Response<HealthCheckResponse>, Status> {
        match self.health_of(&request.get_ref().service, Interest::Poll).await? {
            ServingStatus::ServiceUnknown => Err(Status::not_found("no such service or contract")),
            status => Ok(Response::new(reply(status))),
        }
    }

    async fn list(&self, _: Request<HealthListRequest>) -> Result<Response<HealthListResponse>, Status> {
        let mut statuses = HashMap::new();
        let name =
            |Subject { target, contract, .. }| target.map_or(contract.clone(), |target| format!("{target}/{contract}"));
        let names: Vec<String> =
            self.loaded(None).into_iter().map(name).chain(PROCESS_NAMES.map(str::to_owned)).collect();
        for name in names {
            let status = self.health_of(&name, Interest::Look).await?;
            statuses.insert(name, reply(status));
        }
        Ok(Response::new(HealthListResponse { statuses }))
    }

    async fn watch(&self, request: Request<HealthCheckRequest>) -> Result<Response<Self::WatchStream>, Status> {
        let name = &request.get_ref().service;
        let (place, mut sent) = (self.place_for_stream(&subject_named(name))?, None);
        Ok(Response::new(match self.named(name, Interest::Stream)? {
            Named::Fixed(status) => {
                let stopped = self.stopping.clone().cancelled_owned().map(|()| {
                    drop(place);
                    Err(SubscribeError::Stopped.into())
                });
                stream::iter([Ok(reply(status))]).chain(stream::once(stopped)).boxed()
            }
            Named::Verdict(subscription) => {
                let if_changed = move |_: &StreamContext, status: &monitor::Status, now| {
                    Some(serving(status, now)).filter(|status| sent.replace(*status) != Some(*status)).map(reply)
                };
                updates(subscription, self.streams.clone(), place, if_changed).boxed()
            }
        }))
    }
}
