//! Decides: turns the hosts' reports into a verdict and a lease for each subject that is asked about.
//!
//! The observers and the leases share one thread. The costly audits run on others, so that they cannot starve either.

mod commits;
mod config;
mod contracts;
mod handle;
mod histories;
mod inquiry;
mod keeper;
mod lineage;
mod meters;
mod observation;
mod once;
mod overview;
mod pace;
mod registry;
mod reload;
mod run;
#[cfg(test)]
mod simulation;
mod standbys;
mod status;
mod trace;
mod tracker;
mod worker;

pub use config::{Followed, MonitorConfig};
pub use contracts::Contracts;
pub use handle::{Monitor, Subscription};
pub use keeper::Lease;
pub use meters::{Labels, Meters, labels};
pub use once::OneShot;
pub use overview::{HostSummary, Overview, SubjectSummary};
pub use registry::{Interest, MAX_SUBJECTS, SubscribeError};
pub use status::Status;
pub use trace::{TracedTransition, span_attributes};
