//! Decides who may make which gRPC call, and within which limit.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use tokio::sync::OwnedSemaphorePermit;
use tonic::Status;

use crate::server::{
    listener::{Peer, Rejection},
    state::ServerState,
};

/// The calls that need no credentials.
const HEALTH_CHECKS: [&str; 2] = ["/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/List"];

pub(in crate::server) async fn admit(
    State(state): State<Arc<ServerState>>,
    Extension(peer): Extension<Arc<Peer>>,
    request: Request,
    next: Next,
) -> Response {
    match admission(&state, &peer, &request) {
        Ok(_place) => next.run(request).await,
        Err(refusal) => refusal.into_http(),
    }
}

/// A caller with no credentials gets one of a limited number of places, which it holds until it is answered.
fn admission(state: &ServerState, peer: &Peer, request: &Request) -> Result<Option<OwnedSemaphorePermit>, Status> {
    match peer.rejection {
        Some(Rejection::Full(full)) => return Err(full.into()),
        Some(rejection @ Rejection::Plaintext) => return Err(Status::unauthenticated(rejection.to_string())),
        None => {}
    }
    match state.access.admit(peer.certified, request.headers()) {
        Ok(()) => {
            peer.let_stay();
            Ok(None)
        }
        Err(_) if HEALTH_CHECKS.contains(&request.uri().path()) => Ok(Some(state.quotas.health_checks.take()?)),
        Err(denial) => {
            state.quotas.credentials_refused.inc();
            Err(Status::unauthenticated(denial.to_string()))
        }
    }
}
