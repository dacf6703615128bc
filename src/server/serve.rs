//! Runs both listeners, and stops them in good order.

use std::{io, sync::Arc, time::Duration};

use tokio::{net::TcpListener, time::Instant};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    access::Access,
    broadcasts::Broadcasts,
    grpc, http,
    limits::{Limits, Quotas},
    listener::{CLOSING_DEADLINE, Listener},
    metrics,
    requests::Requests,
    startup::Startup,
    state::ServerState,
    threads::ServingThreads,
    updates::StreamContext,
};
use crate::monitor::Targets;

/// How often the streams that no target could take are looked at again, and the monitors are checked.
const REVIEW_INTERVAL: Duration = Duration::from_millis(200);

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
    /// The zero of the times in a lease. It must be before any monitor started.
    pub origin: Instant,
    /// How long `/startupz` waits for every target, before one is enough.
    pub startup_deadline: Duration,
}

/// Serves until `stop` resolves. It then ends every stream without announcing "not ready", since
/// restarting readygate must not bounce the fleet.
pub async fn serve(targets: Arc<Targets>, config: ServeConfig, stop: impl Future<Output = ()>) -> io::Result<()> {
    let streams =
        StreamContext { heartbeat: targets.heartbeat(), origin: config.origin, broadcasts: Broadcasts::default() };
    let state = Arc::new(ServerState {
        targets,
        access: config.access,
        quotas: Quotas::new(config.limits),
        requests: Requests::default(),
        startup: Startup::new(config.origin + config.startup_deadline),
        streams: streams.into(),
        stopping: CancellationToken::new(),
        connections: TaskTracker::new(),
    });
    metrics::export(&state);
    let (grpc, http) = (grpc::protocol(&state).map_err(io::Error::other)?, http::protocol(&state));
    let threads = ServingThreads::start()?;
    tokio::select! {
        never = Listener::new(&state, grpc).run(config.grpc, &state.quotas.connections, &threads) => match never {},
        never = Listener::new(&state, http).run(config.http, &state.quotas.http_connections, &threads) => match never {},
        () = review(&state.targets) => return Err(io::Error::other("a monitor has stopped")),
        () = stop => {}
    }
    state.targets.stop();
    state.stopping.cancel();
    state.connections.close();
    let _ = tokio::time::timeout(CLOSING_DEADLINE, state.connections.wait()).await;
    Ok(())
}

/// Resolves only if a monitor fails.
async fn review(targets: &Targets) {
    while !targets.all().iter().any(|monitor| monitor.has_failed()) {
        targets.review();
        tokio::time::sleep(REVIEW_INTERVAL).await;
    }
}
