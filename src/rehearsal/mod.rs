//! Rehearses a migration on a copy of production's schema, and audits every build after each of its commits.
//!
//! `production` only reads. `copy` fills the `scratch` database from it. The migration command talks to the copy through
//! the `relay`, whose `turns` hold it still after each commit, while `builds` audits.
//!
//! This is the only part of the `readygate` program that writes to a database, and `serve` cannot reach it.

mod builds;
mod copy;
mod environment;
mod error;
mod production;
mod programs;
mod relay;
mod report;
mod roles;
mod run;
mod scratch;

pub use builds::Build;
pub use environment::Environment;
pub use error::Error;
pub use report::{BuildReport, CommitReport, Ending, Failure, Report};
pub use run::{Plan, Rehearsal};
