//! gRPC, health checks and HTTP, all answered from the monitor's latest statuses.

mod access;
mod connections;
mod grpc;
mod health;
mod http;
mod limits;
mod metrics;
mod page;
mod readiness;
mod rpc_span;
mod streams;
mod unvectored;
mod updates;
mod watch;

use std::{io, sync::Arc, time::Duration};

use tokio::{net::TcpListener, time::Instant};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use access::{Access, Tls};
pub use connections::listen;
pub use limits::Limits;

use self::{connections::Door, limits::Quotas, metrics::Requests};
use crate::{
    monitor::{Monitor, SubscribeError, Subscription},
    verdict::Subject,
};

/// A connection that has made no call with valid credentials by now is closed. It covers the TLS handshake.
const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(5);
/// How long a connection that is being closed may go on. A mute peer would take for ever.
const FAREWELL: Duration = Duration::from_secs(1);

/// Where to serve, whom, and how many.
pub struct Config {
    /// For gRPC.
    pub grpc: TcpListener,
    /// For probes, metrics and the status page.
    pub http: TcpListener,
    /// Who may ask.
    pub access: Access,
    /// How many may.
    pub limits: Limits,
    /// The zero of the times in a lease. It must be before the monitor started.
    pub origin: Instant,
}

/// What every handler shares.
struct Shared {
    monitor: Monitor,
    access: Access,
    quotas: Quotas,
    requests: Requests,
    stopping: CancellationToken,
    connections: TaskTracker,
    origin: Instant,
    /// Tells this run of the server from any other.
    run: u32,
}

/// Serves until `stop` resolves. It then ends every stream without announcing "not ready", since
/// restarting readygate must not bounce the fleet.
pub async fn serve(monitor: Monitor, config: Config, stop: impl Future<Output = ()>) -> io::Result<()> {
    let shared = Arc::new(Shared {
        monitor,
        access: config.access,
        quotas: Quotas::new(config.limits),
        requests: Requests::default(),
        stopping: CancellationToken::new(),
        connections: TaskTracker::new(),
        origin: config.origin,
        run: fastrand::u32(..),
    });
    let (grpc, http) = (grpc::Grpc::new(shared.clone()).map_err(io::Error::other)?, http::Http::new(shared.clone()));
    tokio::select! {
        never = Door::new(&shared, &shared.quotas.connections, grpc).keep(config.grpc) => match never {},
        never = Door::new(&shared, &shared.quotas.http_connections, http).keep(config.http) => match never {},
        () = shared.monitor.failed() => return Err(io::Error::other("the monitor has stopped")),
        () = stop => {}
    }
    shared.monitor.stop();
    shared.stopping.cancel();
    shared.connections.close();
    let _ = tokio::time::timeout(FAREWELL, shared.connections.wait()).await;
    Ok(())
}

impl Shared {
    fn subscribe(&self, subject: Subject) -> Result<Subscription, SubscribeError> {
        self.monitor.subscribe(subject).inspect_err(|error| {
            if matches!(error, SubscribeError::TooMany) {
                self.quotas.subjects_refused.inc();
            }
        })
    }
}
