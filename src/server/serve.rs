//! Runs both listeners, and stops them in good order.

use std::{io, sync::Arc};

use tokio::{net::TcpListener, time::Instant};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    access::Access,
    broadcasts::Broadcasts,
    grpc, http,
    limits::{Limits, Quotas},
    listener::{CLOSING_DEADLINE, Listener},
    requests::Requests,
    state::ServerState,
    threads::ServingThreads,
};
use crate::monitor::Monitor;

/// Where to serve, whom, and how many.
pub struct ServeConfig {
    /// The socket for gRPC.
    pub grpc: TcpListener,
    /// The socket for probes, metrics and the status page.
    pub http: TcpListener,
    /// Who may ask.
    pub access: Access,
    /// How many callers are served at once.
    pub limits: Limits,
    /// The zero of the times in a lease. It must be before the monitor started.
    pub origin: Instant,
}

/// Serves until `stop` resolves. It then ends every stream without announcing "not ready", since
/// restarting readygate must not bounce the fleet.
pub async fn serve(monitor: Monitor, config: ServeConfig, stop: impl Future<Output = ()>) -> io::Result<()> {
    let state = Arc::new(ServerState {
        monitor,
        access: config.access,
        quotas: Quotas::new(config.limits),
        requests: Requests::default(),
        broadcasts: Broadcasts::default(),
        stopping: CancellationToken::new(),
        connections: TaskTracker::new(),
        origin: config.origin,
        run: fastrand::u32(..),
    });
    let (grpc, http) = (grpc::protocol(&state).map_err(io::Error::other)?, http::protocol(&state));
    let threads = ServingThreads::start()?;
    tokio::select! {
        never = Listener::new(&state, grpc).run(config.grpc, &state.quotas.connections, &threads) => match never {},
        never = Listener::new(&state, http).run(config.http, &state.quotas.http_connections, &threads) => match never {},
        () = state.monitor.failed() => return Err(io::Error::other("the monitor has stopped")),
        () = stop => {}
    }
    state.monitor.stop();
    state.stopping.cancel();
    state.connections.close();
    let _ = tokio::time::timeout(CLOSING_DEADLINE, state.connections.wait()).await;
    Ok(())
}
