//! Turns a stream of observations into a verdict and a lease for each subject that is asked about.

mod broadcast;
mod cluster;
mod contracts;
mod handle;
mod keeper;
mod lineage;
mod meters;
mod once;
mod overview;
mod pace;
mod registry;
#[cfg(test)]
mod simulation;
mod standbys;
mod status;
mod trace;
mod tracker;
mod worker;

use std::time::Duration;

pub use broadcast::Broadcast;
pub use contracts::{Contracts, Loaded};
pub use handle::{Monitor, Subscription};
pub use keeper::Lease;
pub use meters::{Labels, Meters, labels};
pub use once::OneShot;
pub use overview::{HostState, Overview, SubjectState};
pub use registry::{MAX_SUBJECTS, SubscribeError};
pub use status::Status;
use tokio::sync::watch;

use crate::{
    contract::{Overrides, RoleBindings},
    postgres::Address,
};

/// What to watch, and how.
pub struct Config {
    /// Every host of the database.
    pub addresses: Vec<Address>,
    /// The contracts, as they change.
    pub contracts: watch::Receiver<Followed<Contracts>>,
    /// The overrides, as they change.
    pub overrides: watch::Receiver<Followed<Overrides>>,
    /// Which role plays each profile here.
    pub bindings: RoleBindings,
    /// How long "ready" holds after the start of a complete observation.
    pub lease: Duration,
}

/// What some files say.
pub struct Followed<T> {
    /// As they last could be read.
    pub last_good: T,
    /// Why they cannot be now.
    pub fault: Option<String>,
}

/// How often a stream repeats its verdict: every second, unless the lease is too short for that.
fn heartbeat(lease: Duration) -> Duration {
    (lease / 5).min(Duration::from_secs(1))
}
