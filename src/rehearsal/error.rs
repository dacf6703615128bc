//! Why a rehearsal could not be held.

use crate::{
    model::{
        ReadError, TableName,
        verdict::{FindingKind, Verdict},
    },
    postgres::NoPrimary,
    secrets::SecretError,
};

/// Something that is wrong with the rehearsal itself, and says nothing of the migration.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each is described by its message")]
pub enum Error {
    #[error("{flag}: {}", .error.in_full())]
    NoPrimary { flag: &'static str, error: NoPrimary },
    #[error("cannot read --from: {0}")]
    Production(ReadError),
    #[error(
        "--into is on the same server as --from, or on a copy of it; roles belong to a whole server, so use another"
    )]
    SameServer,
    #[error("--into is not empty: it has {0}. Give a database that has just been created")]
    NotEmpty(String),
    #[error("--rows: --from has no table {0}")]
    NoTable(TableName),
    #[error("--into, which usually needs a superuser: {0}")]
    Scratch(String),
    #[error("cannot run {program}: {error}. Put PostgreSQL's client programs on PATH, of production's major version")]
    NoProgram { program: &'static str, error: std::io::Error },
    #[error("{program} failed: {complaint}")]
    ProgramFailed { program: &'static str, complaint: String },
    #[error(
        "the command cannot log in to the copy as {role} ({why}). If --into's server already had that role, drop it there, or log in to --into as it"
    )]
    CannotLogIn { role: String, why: FindingKind },
    #[error(
        "--into's server already has the audited role {0}, with other attributes, groups or settings than production's. Drop it there, or use another server"
    )]
    RoleDiffers(String),
    #[error("the copy cannot be audited: {}", first_finding(.0))]
    Unreadable(Box<Verdict>),
    #[error("{} is ready in production but not on the copy, so the rehearsal would miss its closing: {}. {}", .0.contract, first_finding(.0), UNFAITHFUL)]
    Unfaithful(Box<Verdict>),
    #[error("none of these builds is ready before the migration, and there is no --next, so nothing could be found. The first has: {}", first_finding(.0))]
    NothingToJudge(Box<Verdict>),
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

const UNFAITHFUL: &str = "Give --into production's major version, encoding and extensions, and let --from read every \
    table in the contract. With Alembic, capture with --revisions";

fn first_finding(verdict: &Verdict) -> String {
    verdict.findings.first().map_or_else(|| verdict.standing().to_owned(), ToString::to_string)
}
