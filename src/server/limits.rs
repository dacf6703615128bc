//! How much the server takes on, so that what it has taken on is never harmed.

use std::sync::Arc;

use prometheus_client::metrics::counter::Counter;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// This many HTTP connections are enough for probes, scrapes and a few people.
const HTTP_CONNECTIONS: usize = 256;
/// The health checks without credentials that may be under way. Each holds memory until its request has arrived, and a
/// stranger need never finish sending one.
const HEALTH_CHECKS: usize = 1024;
/// The gRPC connections past the limit that are being told so. Any more are just closed.
pub(super) const BEING_REFUSED: usize = 32;
/// The descriptors that are kept for files, name lookups, the runtimes and the trace exporter.
const SPARE_DESCRIPTORS: usize = 64;
/// The descriptors that are kept for a host's sessions, and for those that are closing.
const DESCRIPTORS_PER_HOST: usize = 16;
/// One part in this many of the connections and streams is kept for the targets that have few.
const KEPT_FOR_OTHER_TARGETS: usize = 5;

/// What an operator can set.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The most gRPC connections.
    pub connections: usize,
    /// The most Watch streams.
    pub streams: usize,
}

impl Limits {
    /// Takes all the descriptors that the process may have, and lowers the limit on connections
    /// until callers cannot use up those that the database needs. `None` if that leaves no room.
    pub fn within_descriptors(self, database_hosts: usize) -> Option<Self> {
        let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
        // If it is refused, the old limit is read back below.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
        let descriptors = getrlimit(Resource::Nofile).current.and_then(|limit| usize::try_from(limit).ok());
        let reserved = HTTP_CONNECTIONS + BEING_REFUSED + SPARE_DESCRIPTORS + database_hosts * DESCRIPTORS_PER_HOST;
        let room = descriptors.unwrap_or(usize::MAX).checked_sub(reserved).filter(|room| *room > 0)?;
        Some(Self { connections: self.connections.min(room), ..self })
    }
}

/// What is in use, and how often callers were turned away.
pub(super) struct Quotas {
    pub(super) connections: Quota,
    pub(super) http_connections: Quota,
    pub(super) streams: Quota,
    pub(super) health_checks: Quota,
    pub(super) subjects_refused: Counter,
    pub(super) credentials_refused: Counter,
    pub(super) handshakes_failed: Counter,
}

impl Quotas {
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            connections: Quota::new("connections", limits.connections),
            http_connections: Quota::new("http_connections", HTTP_CONNECTIONS),
            streams: Quota::new("streams", limits.streams),
            health_checks: Quota::new("health_checks", HEALTH_CHECKS),
            subjects_refused: Counter::default(),
            credentials_refused: Counter::default(),
            handshakes_failed: Counter::default(),
        }
    }
}

pub(super) struct Quota {
    pub(super) resource: &'static str,
    pub(super) limit: usize,
    pub(super) refused: Counter,
    free: Arc<Semaphore>,
}

/// A refusal for lack of room.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(super) enum Full {
    #[error("this server is at its limit of {limit} {resource}")]
    Server { resource: &'static str, limit: usize },
    #[error("this server is near its limit of {limit} {resource}, and the target has its share of them")]
    Target { resource: &'static str, limit: usize },
}

impl Quota {
    fn new(resource: &'static str, limit: usize) -> Self {
        Self { resource, limit, refused: Counter::default(), free: Semaphore::new(limit).into() }
    }

    /// Takes one place, which is free again once the permit is dropped.
    pub(super) fn take(&self) -> Result<OwnedSemaphorePermit, Full> {
        self.free.clone().try_acquire_owned().map_err(|_| {
            self.refused.inc();
            Full::Server { resource: self.resource, limit: self.limit }
        })
    }

    /// Keeps the last places for the targets that hold less than an equal share, so that one fleet cannot shut out another.
    pub(super) fn require_share(&self, targets: usize, held: impl FnOnce() -> usize) -> Result<(), Full> {
        let is_nearly_full = self.free.available_permits() < self.limit / KEPT_FOR_OTHER_TARGETS;
        if is_nearly_full && held() * targets >= self.limit {
            self.refused.inc();
            return Err(Full::Target { resource: self.resource, limit: self.limit });
        }
        Ok(())
    }

    pub(super) fn in_use(&self) -> usize {
        self.limit - self.free.available_permits()
    }
}
