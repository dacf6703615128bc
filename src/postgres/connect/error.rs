//! Turns the driver's errors into read errors. Its own words stop here, since they can quote secrets.

use std::{error::Error as _, io};

use rustix::io::Errno;
use tokio_postgres::{
    Error,
    error::{DbError, SqlState},
};

use super::tls::tls_error;
use crate::model::{ErrorDetail, ReadError, ReadErrorKind};

/// The class of the codes for a shutdown, a crash and a dropped database.
const OPERATOR_INTERVENTION: &str = "57";

/// What the error means for readiness.
pub fn read_error(error: &Error) -> ReadError {
    if let Some(state) = error.code() {
        let fatal = error
            .as_db_error()
            .is_some_and(|error| error.parsed_severity() != Some(tokio_postgres::error::Severity::Error));
        // A failed authentication has the same code as an unknown role, so the name of PostgreSQL's function must tell.
        let kind = match (state, error.as_db_error().and_then(DbError::routine)) {
            (&SqlState::INVALID_AUTHORIZATION_SPECIFICATION, Some("InitializeSessionUserId"))
            | (&SqlState::INSUFFICIENT_PRIVILEGE, Some("CheckMyDatabase")) => ReadErrorKind::RoleRefused,
            _ => refusal(state, fatal),
        };
        return ReadError { kind, detail: Some(ErrorDetail::SqlState(state.code().to_owned())) };
    }
    let io_error = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    if let Some(failure) = io_error.and_then(|error| error.get_ref()?.downcast_ref()) {
        return tls_error(failure);
    }
    let cause = io_error.map(io::Error::kind);
    // The driver keeps the kinds of its other errors private, and shows them only in its text. tests/real/connections
    // provokes each of these four texts, and so fails if a new driver words one differently.
    let text = error.to_string();
    let kind = match cause {
        Some(io::ErrorKind::TimedOut) => ReadErrorKind::HostSilent,
        _ if io_error.is_some_and(is_out_of_descriptors) => ReadErrorKind::OutOfDescriptors,
        _ if text.starts_with("error connecting") => ReadErrorKind::HostUnreachable,
        None if text.starts_with("error performing TLS") => ReadErrorKind::TlsNotOffered,
        _ if text.starts_with("error performing TLS") => ReadErrorKind::TlsFailed,
        _ if text.starts_with("invalid configuration") => ReadErrorKind::PasswordRefused,
        None if text.starts_with("authentication") => ReadErrorKind::AuthenticationUnsuitable,
        _ if text.starts_with("authentication") => ReadErrorKind::PasswordRefused,
        _ if error.is_closed() || cause.is_some() => ReadErrorKind::ConnectionLost,
        _ => ReadErrorKind::QueryFailed,
    };
    match cause {
        Some(io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound) => {
            ReadError::explained(kind, "connection refused")
        }
        Some(io::ErrorKind::HostUnreachable | io::ErrorKind::NetworkUnreachable) => {
            ReadError::explained(kind, "no route to it")
        }
        _ => kind.into(),
    }
}

/// What an error means if it is the answer to a login. Poolers have no codes of their own: PgBouncer gives 08P01 both
/// for a full pool and for a wrong password. So whatever is not from a shutdown or from recovery is a refusal.
pub(super) fn at_login(error: ReadError) -> ReadError {
    use ReadErrorKind::*;
    let Some(ErrorDetail::SqlState(code)) = &error.detail else { return error };
    if code == SqlState::T_R_SERIALIZATION_FAILURE.code() {
        return ReadError { kind: RecoveryConflict, ..error };
    }
    let is_answer = !code.starts_with(OPERATOR_INTERVENTION);
    if is_answer && matches!(error.kind, ConnectionLost | CatalogChanging | QueryFailed | LockHeld) {
        return ReadError { kind: LoginRefused, ..error };
    }
    error
}

/// Whether this process, or the whole system, may open no more files.
pub(super) fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE))
}

fn refusal(state: &SqlState, fatal: bool) -> ReadErrorKind {
    match *state {
        SqlState::INVALID_PASSWORD => ReadErrorKind::PasswordRefused,
        SqlState::INVALID_AUTHORIZATION_SPECIFICATION => ReadErrorKind::LoginRefused,
        SqlState::INSUFFICIENT_PRIVILEGE | SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE if fatal => {
            ReadErrorKind::LoginRefused
        }
        SqlState::INVALID_CATALOG_NAME => ReadErrorKind::DatabaseUnknown,
        SqlState::CANNOT_CONNECT_NOW => ReadErrorKind::HostNotAccepting,
        SqlState::TOO_MANY_CONNECTIONS => ReadErrorKind::ConnectionSlotsFull,
        SqlState::LOCK_NOT_AVAILABLE | SqlState::T_R_DEADLOCK_DETECTED => ReadErrorKind::LockHeld,
        _ if fatal => ReadErrorKind::ConnectionLost,
        SqlState::INSUFFICIENT_PRIVILEGE => ReadErrorKind::AuditorGrantMissing,
        SqlState::QUERY_CANCELED => ReadErrorKind::HostSilent,
        // "Cache lookup failed": something was dropped while it was being read.
        SqlState::INTERNAL_ERROR | SqlState::UNDEFINED_TABLE | SqlState::UNDEFINED_OBJECT => {
            ReadErrorKind::CatalogChanging
        }
        _ => ReadErrorKind::QueryFailed,
    }
}

/// A reply that is not what the query should give.
pub(in crate::postgres) fn unexpected_reply() -> ReadError {
    ReadError::explained(ReadErrorKind::QueryFailed, "a reply of an unexpected shape")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_that_recovery_ends_is_doubt_and_not_a_refusal() {
        let ended_with = |state: SqlState| {
            let detail = Some(ErrorDetail::SqlState(state.code().to_owned()));
            at_login(ReadError { kind: refusal(&state, true), detail }).kind
        };
        assert!(ended_with(SqlState::T_R_SERIALIZATION_FAILURE).is_doubt());
        assert_eq!(ended_with(SqlState::PROTOCOL_VIOLATION), ReadErrorKind::LoginRefused);
        assert_eq!(ended_with(SqlState::ADMIN_SHUTDOWN), ReadErrorKind::ConnectionLost);
    }
}
