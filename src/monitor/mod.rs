//! Decides: turns the hosts' reports into a verdict and a lease for each subject that is asked about.
//!
//! Each target has a monitor, whose observers and leases share one thread. The costly audits run on others, so that they cannot starve either.

mod audience;
mod commits;
mod config;
mod contracts;
mod handle;
mod histories;
mod incidents;
mod inquiry;
mod keeper;
mod lag;
mod lineage;
mod meters;
mod metric;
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
mod wall_clock;
mod worker;

pub use audience::{Dissent, Interest, SeenTimelines};
pub use config::{Followed, MonitorConfig};
pub use contracts::Contracts;
pub use handle::Monitor;
pub use keeper::Lease;
pub use meters::{ContractMeters, HostMeters, Meters};
pub use metric::{Metric, MetricKind};
pub use once::OneShot;
pub use overview::{HostPart, HostSummary, Overview, SubjectSummary};
pub use registry::{MAX_SUBJECTS, SubscribeError};
pub use share::SharedHosts;
pub use status::Status;
pub use subscription::Subscription;
pub use targets::Targets;
pub use trace::{TracedTransition, span_attributes};
pub use wall_clock::unix_micros;
