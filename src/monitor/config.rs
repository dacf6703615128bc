//! What the monitor is given.

use std::{sync::Arc, time::Duration};

use tokio::sync::watch;

use super::{contracts::Contracts, share::SharedHosts};
use crate::contract::Overrides;

/// What to judge the database by.
pub struct MonitorConfig {
    /// The target's name, if it has one.
    pub target: Option<String>,
    /// What the monitors of one process share, so that many targets on a host load it no more than they must.
    pub shared_hosts: Arc<SharedHosts>,
    /// The contracts, as they change.
    pub contracts: watch::Receiver<Followed<Contracts>>,
    /// The overrides, as they change.
    pub overrides: watch::Receiver<Followed<Overrides>>,
    /// How long "ready" holds after the start of a complete observation.
    pub lease: Duration,
}

/// What some files say, which are read again whenever they change.
#[derive(Clone, PartialEq, Eq)]
pub struct Followed<T> {
    /// Their content when they last could be read.
    pub last_good: T,
    /// Why they cannot be read now, if they cannot.
    pub fault: Option<String>,
}

/// How often a stream repeats its verdict: every second, unless the lease is too short for that.
pub(super) fn heartbeat(lease: Duration) -> Duration {
    (lease / 5).min(Duration::from_secs(1))
}
