//! Decides: turns the hosts' reports into a verdict and a lease for each subject that is asked about.
//!
//! Each target has a monitor, whose observers and leases share one thread. The costly audits run on others, so that they cannot starve either.

mod audience;
mod commits;
mod config;
mod contracts;
mod handle;
mod histories;
mod inquiry;
mod keeper;
mod lag;
mod lineage;
mod lock;
mod meters;
mod observation;
mod once;
mod overview;
mod pace;
mod registry;
mod reload;
mod run;
mod share;
#[cfg(test)]
mod simulation;
mod standbys;
mod status;
mod subscription;
mod summary;
mod targets;
mod trace;
mod tracker;
mod worker;

pub use audience::Interest;
pub use config::{Followed, MonitorConfig};
pub use contracts::Contracts;
pub use handle::Monitor;
pub use keeper::Lease;
pub use meters::{HostMeters, Meters};
pub use once::OneShot;
pub use overview::{HostSummary, Overview, SubjectSummary};
pub use registry::{MAX_SUBJECTS, SubscribeError};
pub use share::SharedHosts;
pub use status::Status;
pub use subscription::Subscription;
pub use targets::Targets;
pub use trace::{TracedTransition, span_attributes};
