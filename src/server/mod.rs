//! gRPC, health checks and HTTP, all answered from the monitor's latest statuses.

mod health;
mod http;
mod listener;
mod readiness;
mod updates;

use std::{future::Future, io, sync::Arc, time::Duration};

use tokio::{net::TcpListener, time::Instant};
use tokio_util::sync::CancellationToken;
use tonic::transport::Server;
use tower_http::catch_panic::CatchPanicLayer;

pub use listener::listen;

use crate::{
    monitor::{Monitor, SubscribeError},
    wire::{self, health::health_server::HealthServer, v1::readiness_server::ReadinessServer},
};

/// tonic would wait for a mute peer for ever.
const SHUTDOWN_DEADLINE: Duration = Duration::from_secs(2);
/// How often a silent peer is pinged, and how long it has to answer, before its streams are dropped.
const KEEPALIVE: Duration = Duration::from_secs(30);
/// A request is four short strings.
const MAX_REQUEST_BYTES: usize = 4096;

/// What every handler shares.
#[derive(Clone)]
struct Shared {
    monitor: Arc<Monitor>,
    stopping: CancellationToken,
    /// The zero of the times in a lease.
    origin: Instant,
    /// Tells this run of the server from any other.
    run: u32,
}

/// Serves until `stop` resolves. It then ends every stream without announcing "not ready", since
/// restarting readygate must not bounce the fleet.
pub async fn serve(
    monitor: Monitor,
    origin: Instant,
    grpc: TcpListener,
    web: TcpListener,
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let shared =
        Shared { monitor: Arc::new(monitor), stopping: CancellationToken::new(), origin, run: fastrand::u32(..) };
    let reflection =
        || tonic_reflection::server::Builder::configure().register_encoded_file_descriptor_set(wire::DESCRIPTORS);
    let grpc = Server::builder()
        .http2_keepalive_interval(Some(KEEPALIVE))
        .http2_keepalive_timeout(Some(KEEPALIVE))
        .layer(CatchPanicLayer::new())
        .add_service(ReadinessServer::new(shared.clone()).max_decoding_message_size(MAX_REQUEST_BYTES))
        .add_service(HealthServer::new(shared.clone()).max_decoding_message_size(MAX_REQUEST_BYTES))
        .add_service(reflection().build_v1().map_err(io::Error::other)?)
        .add_service(reflection().build_v1alpha().map_err(io::Error::other)?)
        .serve_with_incoming_shutdown(listener::connections(grpc), shared.stopping.cancelled());
    let web = axum::serve(web, http::router(shared.clone()))
        .with_graceful_shutdown(shared.stopping.clone().cancelled_owned());

    tokio::select! {
        ended = async { tokio::try_join!(async { grpc.await.map_err(io::Error::other) }, web.into_future()) } => ended.map(drop),
        () = shared.monitor.failed() => Err(io::Error::other("the monitor has stopped")),
        () = async {
            stop.await;
            shared.stopping.cancel();
            tokio::time::sleep(SHUTDOWN_DEADLINE).await;
        } => Ok(()),
    }
}

impl From<SubscribeError> for tonic::Status {
    fn from(error: SubscribeError) -> Self {
        let code = match error {
            SubscribeError::TooLong => tonic::Code::InvalidArgument,
            SubscribeError::TooMany => tonic::Code::ResourceExhausted,
            SubscribeError::Stopped => tonic::Code::Unavailable,
        };
        Self::new(code, error.to_string())
    }
}
