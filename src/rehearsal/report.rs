//! What a rehearsal found.

use serde::Serialize;

use crate::model::verdict::{Audience, Verdict};

/// The whole of a rehearsal.
#[derive(Debug, Serialize)]
pub struct Report {
    /// Whether there is no failure.
    pub passed: bool,
    /// Each reason why the migration should not go to production as it is.
    pub failures: Vec<Failure>,
    /// Every contract, in the order of their names.
    pub builds: Vec<BuildReport>,
    /// Every commit that was stopped at, in order.
    pub commits: Vec<CommitReport>,
}

/// One contract, before and after.
#[derive(Debug, Serialize)]
pub struct BuildReport {
    /// Its `NAME@VERSION`.
    pub contract: String,
    /// Who relies on it in production, if the servers were asked.
    pub audience: Option<Audience>,
    /// Whether its closing fails the rehearsal.
    pub counts: bool,
    /// Its verdict on the new copy.
    pub at_the_start: Verdict,
    /// Its verdict when the command had ended.
    pub at_the_end: Verdict,
    /// Whether it is ready at the end only for a server that has seen the migration happen, and not for a new one.
    pub needs_memory: bool,
}

/// One commit, and what it would do to the builds.
#[derive(Debug, Serialize)]
pub struct CommitReport {
    /// Its place, counted from 1.
    pub number: usize,
    /// The beginning of each statement in it. These can hold data, and are for whoever rehearses.
    pub statements: Vec<String>,
    /// At most how many states on the way to this one could not be audited, this one included.
    pub unaudited: u64,
    /// The new verdict of each build that it opens or closes.
    pub changes: Vec<Verdict>,
}

/// How the migration command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// It ended by itself, with this status as a shell would give it.
    Exited(u8),
    /// It was stopped, since it ran for too long.
    TimedOut,
    /// It was stopped, since the rehearsal was.
    Interrupted,
}

/// A reason why a rehearsal fails.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs, reason = "each is described by its message")]
pub enum Failure {
    #[error("{contract} would close")]
    WouldClose { contract: String },
    #[error("{contract} is not ready at the end")]
    NextNotReady { contract: String },
    #[error(
        "{commits} of the commits could not be audited. Do not commit inside a DO block, a procedure or a pipeline, nor \
         while another session of the command holds or awaits a lock"
    )]
    Unaudited { commits: u64 },
    #[error("the command failed, with status {status}")]
    CommandFailed { status: u8 },
    #[error("the command was stopped, since it had not ended within --timeout")]
    TimedOut,
    #[error("the rehearsal was interrupted")]
    Interrupted,
    #[error(
        "the command never connected to the copy. It must take its database from DATABASE_URL or the PG variables; find \
         out at once which database it did use"
    )]
    NeverConnected,
    #[error("the command committed nothing in the copy: it has no migration to run, or it migrates another database")]
    NothingCommitted,
}
