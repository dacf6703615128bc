//! The gRPC listener: who may call what, and which service answers.

use std::{sync::Arc, time::Duration};

use http::{Request, Response};
use hyper::body::Incoming;
use hyper_util::{rt::TokioTimer, server::conn::auto::Builder};
use rustls::ServerConfig;
use tonic::{Status, body::Body, service::Routes};
use tower::ServiceExt;

use super::{
    Shared, Tls,
    connections::{Peer, Protocol, Unwelcome},
    limits::Full,
    rpc_span,
    streams::Starter,
};
use crate::{
    monitor::SubscribeError,
    wire::{self, health::health_server::HealthServer, v1::readiness_server::ReadinessServer},
};

/// A request is four short strings.
pub(super) const MAX_REQUEST_BYTES: usize = 4096;
/// How often a silent peer is pinged, and how long it has to answer, before its streams are dropped.
const KEEPALIVE: Duration = Duration::from_secs(30);
/// A proxy that carries more opens another connection.
const STREAMS_PER_CONNECTION: u32 = 2048;
/// What may wait for a stalled stream, beyond one message. By default it is 400 KiB of stale heartbeats.
const QUEUED_BYTES: usize = 512;

/// What may wait to be read on a connection. By default it is 1 MiB.
const WINDOW_BYTES: u32 = 65_535;
/// The calls that need no credentials.
const HEALTH_CHECKS: [&str; 2] = ["/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/List"];

pub(super) struct Grpc {
    shared: Arc<Shared>,
    routes: Routes,
}

impl Grpc {
    pub(super) fn new(shared: Arc<Shared>) -> Result<Self, tonic_reflection::server::Error> {
        let reflection =
            || tonic_reflection::server::Builder::configure().register_encoded_file_descriptor_set(wire::DESCRIPTORS);
        let routes =
            Routes::new(ReadinessServer::from_arc(shared.clone()).max_decoding_message_size(MAX_REQUEST_BYTES))
                .add_service(HealthServer::from_arc(shared.clone()).max_decoding_message_size(MAX_REQUEST_BYTES))
                .add_service(reflection().build_v1()?.max_decoding_message_size(MAX_REQUEST_BYTES))
                .add_service(reflection().build_v1alpha()?.max_decoding_message_size(MAX_REQUEST_BYTES));
        Ok(Self { shared, routes: routes.prepare() })
    }

    async fn call(&self, peer: &Peer, request: Request<Incoming>) -> Result<Response<Body>, Status> {
        match peer.unwelcome {
            Some(Unwelcome::Full(full)) => return Err(full.into()),
            Some(Unwelcome::Plaintext) => return Err(Status::unauthenticated(Unwelcome::Plaintext.to_string())),
            None => {}
        }
        let path = request.uri().path();
        let _place;
        match self.shared.access.admit(peer.certified, request.headers()) {
            Ok(()) => peer.let_stay(),
            Err(_) if HEALTH_CHECKS.contains(&path) => _place = self.shared.quotas.health_checks.take()?,
            Err(denial) => {
                self.shared.quotas.credentials_refused.inc();
                return Err(Status::unauthenticated(denial.to_string()));
            }
        }
        if path == "/readygate.v1.Readiness/Watch" {
            return self.shared.stream_verdicts(peer, request.into_body()).await;
        }
        let Ok(response) = self.routes.clone().oneshot(request).await;
        Ok(response)
    }
}

impl Protocol for Grpc {
    const IS_BRIEF: bool = false;

    fn settings(starter: Starter) -> Builder<Starter> {
        let mut builder = Builder::new(starter).http2_only();
        builder
            .http2()
            .timer(TokioTimer::new())
            .keep_alive_interval(KEEPALIVE)
            .keep_alive_timeout(KEEPALIVE)
            .max_concurrent_streams(STREAMS_PER_CONNECTION)
            .initial_connection_window_size(WINDOW_BYTES)
            .initial_stream_window_size(WINDOW_BYTES)
            .max_send_buf_size(QUEUED_BYTES)
            .auto_date_header(false);
        builder
    }

    fn tls(tls: &Tls) -> &Arc<ServerConfig> {
        &tls.grpc
    }

    async fn answer(&self, peer: &Peer, request: Request<Incoming>) -> Response<Body> {
        let span = rpc_span::begin(self.shared.requests.count(request.uri().path()), &request);
        let response = self.call(peer, request).await.unwrap_or_else(Status::into_http);
        rpc_span::end(span, &response);
        response
    }
}

impl From<Full> for Status {
    fn from(full: Full) -> Self {
        Self::resource_exhausted(full.to_string())
    }
}

impl From<SubscribeError> for Status {
    fn from(error: SubscribeError) -> Self {
        let code = match error {
            SubscribeError::TooLong => tonic::Code::InvalidArgument,
            SubscribeError::TooMany => tonic::Code::ResourceExhausted,
            SubscribeError::Stopped => tonic::Code::Unavailable,
        };
        Self::new(code, error.to_string())
    }
}
