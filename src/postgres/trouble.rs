//! Turns the driver's errors into findings. Its own words stop here, since they can quote secrets.

use std::{error::Error as _, future::Future, io, time::Duration};

use rustix::io::Errno;
use tokio_postgres::{Error, error::SqlState};

use super::{STEP_DEADLINE, tls::tls_trouble};
use crate::{audit::snapshot::Trouble, verdict::FindingKind};

/// What the error means for readiness.
pub fn trouble_with(error: &Error) -> Trouble {
    if let Some(state) = error.code() {
        let fatal = error
            .as_db_error()
            .is_some_and(|error| error.parsed_severity() != Some(tokio_postgres::error::Severity::Error));
        return Trouble { kind: refusal(state, fatal), detail: format!("SQLSTATE {}", state.code()) };
    }
    let io_error = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    if let Some(tls_error) = io_error.and_then(|error| error.get_ref()?.downcast_ref()) {
        return tls_trouble(tls_error);
    }
    let cause = io_error.map(io::Error::kind);
    // The driver tells its other errors apart only in its text.
    let text = error.to_string();
    let kind = match cause {
        Some(io::ErrorKind::TimedOut) => FindingKind::HostSilent,
        _ if io_error.is_some_and(is_out_of_descriptors) => FindingKind::OutOfDescriptors,
        _ if text.starts_with("error connecting") => FindingKind::HostUnreachable,
        None if text.starts_with("error performing TLS") => FindingKind::TlsNotOffered,
        _ if text.starts_with("error performing TLS") => FindingKind::TlsFailed,
        _ if text.starts_with("invalid configuration") => FindingKind::PasswordRefused,
        None if text.starts_with("authentication") => FindingKind::AuthenticationUnsuitable,
        _ if text.starts_with("authentication") => FindingKind::PasswordRefused,
        _ if error.is_closed() || cause.is_some() => FindingKind::ConnectionLost,
        _ => FindingKind::QueryFailed,
    };
    let detail = match cause {
        Some(io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound) => "connection refused",
        Some(io::ErrorKind::HostUnreachable | io::ErrorKind::NetworkUnreachable) => "no route to it",
        _ => "",
    };
    Trouble { kind, detail: detail.to_owned() }
}

/// Whether this process, or the whole system, may open no more files.
pub(super) fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE))
}

fn refusal(state: &SqlState, fatal: bool) -> FindingKind {
    match *state {
        SqlState::INVALID_PASSWORD => FindingKind::PasswordRefused,
        SqlState::INVALID_AUTHORIZATION_SPECIFICATION => FindingKind::LoginRefused,
        SqlState::INSUFFICIENT_PRIVILEGE | SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE if fatal => {
            FindingKind::LoginRefused
        }
        SqlState::INVALID_CATALOG_NAME => FindingKind::DatabaseUnknown,
        SqlState::CANNOT_CONNECT_NOW => FindingKind::HostNotAccepting,
        SqlState::TOO_MANY_CONNECTIONS => FindingKind::ConnectionSlotsFull,
        SqlState::LOCK_NOT_AVAILABLE | SqlState::T_R_DEADLOCK_DETECTED => FindingKind::LockHeld,
        _ if fatal => FindingKind::ConnectionLost,
        SqlState::INSUFFICIENT_PRIVILEGE => FindingKind::AuditorGrantMissing,
        SqlState::QUERY_CANCELED => FindingKind::HostSilent,
        // "Cache lookup failed": something was dropped while it was being read.
        SqlState::INTERNAL_ERROR | SqlState::UNDEFINED_TABLE | SqlState::UNDEFINED_OBJECT => {
            FindingKind::CatalogChanging
        }
        _ => FindingKind::QueryFailed,
    }
}

/// Runs one step under the deadline.
pub(super) async fn step<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Trouble> {
    within(STEP_DEADLINE, work).await
}

/// The same, under another deadline.
pub(super) async fn within<T>(deadline: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Trouble> {
    match tokio::time::timeout(deadline, work).await {
        Ok(result) => result.map_err(|error| trouble_with(&error)),
        Err(_) => Err(FindingKind::HostSilent.into()),
    }
}

/// A reply that is not what the query should give.
pub(super) fn unexpected_reply() -> Trouble {
    Trouble { kind: FindingKind::QueryFailed, detail: "a reply of an unexpected shape".to_owned() }
}
