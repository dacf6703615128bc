//! The gRPC listener: its services, the layers around them, and its HTTP/2 settings.

use std::{sync::Arc, time::Duration};

use axum::middleware::{from_fn, from_fn_with_state};
use hyper_util::{
    rt::{TokioExecutor, TokioTimer},
    server::conn::auto::Builder,
};
use tonic::{codec::CompressionEncoding::Gzip, service::Routes};
use tower::util::MapResponseLayer;
use tower_http::catch_panic::CatchPanicLayer;

use super::{layers, listener::Protocol, state::ServerState};
use crate::wire::{self, health::health_server::HealthServer, v1::readiness_server::ReadinessServer};

/// A request is four short strings. The limit holds after it is decompressed, too.
const MAX_REQUEST_BYTES: usize = 4096;
/// How often a silent peer is pinged, and how long it has to answer, before its streams are dropped.
const KEEPALIVE: Duration = Duration::from_secs(30);
/// A proxy that carries more opens another connection.
const STREAMS_PER_CONNECTION: u32 = 2048;
/// What may wait for a stalled stream, beyond one message. By default it is 400 KiB of stale heartbeats.
const QUEUED_BYTES: usize = 512;
/// What may wait to be read on a connection. By default it is 1 MiB.
const WINDOW_BYTES: u32 = 65_535;

pub(super) fn protocol(state: &Arc<ServerState>) -> Result<Protocol, tonic_reflection::server::Error> {
    /// tonic's generated servers have these methods in common, but no trait for them.
    macro_rules! limited {
        ($server:expr) => {
            $server.accept_compressed(Gzip).max_decoding_message_size(MAX_REQUEST_BYTES)
        };
    }
    let reflection =
        || tonic_reflection::server::Builder::configure().register_encoded_file_descriptor_set(wire::DESCRIPTORS);
    let routes = Routes::new(limited!(ReadinessServer::from_arc(state.clone())))
        .add_service(limited!(HealthServer::from_arc(state.clone())))
        .add_service(limited!(reflection().build_v1()?))
        .add_service(limited!(reflection().build_v1alpha()?));
    // The outermost layer comes first.
    let router = routes.into_axum_router().layer((
        from_fn_with_state(state.clone(), layers::trace_call),
        // The panic layer changes the body's type. This layer changes it back, which spares each stream a box.
        MapResponseLayer::new(layers::prevent_buffer_reuse),
        CatchPanicLayer::custom(layers::panicked),
        from_fn_with_state(state.clone(), layers::admit),
        from_fn(layers::enforce_deadline),
    ));

    let mut settings = Builder::new(TokioExecutor::new()).http2_only();
    settings
        .http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(KEEPALIVE)
        .keep_alive_timeout(KEEPALIVE)
        .max_concurrent_streams(STREAMS_PER_CONNECTION)
        .initial_connection_window_size(WINDOW_BYTES)
        .initial_stream_window_size(WINDOW_BYTES)
        .max_send_buf_size(QUEUED_BYTES)
        .auto_date_header(false);
    Ok(Protocol { router: router.with_state(()), settings, tls: |tls| &tls.grpc, is_brief: false })
}
