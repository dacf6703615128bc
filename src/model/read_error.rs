//! Why something could not be read, and what follows from each reason.

use std::fmt;

use strum::Display;

use super::{
    name::identifier,
    problem::{Problem, Reference},
    verdict::FindingKind,
};

/// Why something could not be read. It holds none of the driver's or the server's words, which can quote secrets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReadError {
    /// What went wrong.
    pub kind: ReadErrorKind,
    /// What more is known of it.
    pub detail: Option<ErrorDetail>,
}

/// What is known of a failure besides its kind.
#[derive(Debug, Clone, PartialEq, Eq, Display)]
pub enum ErrorDetail {
    /// PostgreSQL's code for it.
    #[strum(to_string = "SQLSTATE {0}")]
    SqlState(String),
    /// A few words of readygate's own.
    #[strum(to_string = "{0}")]
    Words(String),
    /// Row security applies to readygate's login on the table.
    #[strum(to_string = "row security could hide its rows")]
    RowSecurity,
    /// Some of PostgreSQL's own catalogs or functions, which are open to PUBLIC at first, are closed to the login.
    #[strum(to_string = "{closed} revoked from PUBLIC")]
    Revoked {
        /// That login.
        login: String,
        /// What it may not use.
        closed: BuiltIns,
    },
}

/// Some catalogs and functions of `pg_catalog`, as GRANT names them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BuiltIns {
    /// Tables and views.
    pub catalogs: Vec<String>,
    /// Functions, with their arguments' types.
    pub functions: Vec<String>,
}

impl fmt::Display for BuiltIns {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&[&self.catalogs[..], &self.functions].concat().join(", "))
    }
}

/// The ways in which a login or a query fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is described by the finding of the same name")]
pub enum ReadErrorKind {
    OutOfDescriptors,
    SecretUnreadable,
    NameNotResolved,
    HostUnreachable,
    HostSilent,
    HostNotAccepting,
    ConnectionSlotsFull,
    PasswordRefused,
    LoginRefused,
    /// The server has no role of the login's name, or that role may not log in.
    RoleRefused,
    DatabaseUnknown,
    AuthenticationUnsuitable,
    TlsNotOffered,
    TlsFailed,
    CertificateUntrusted,
    CertificateNameWrong,
    CertificateExpired,
    ClientCertificateRefused,
    ConnectionLost,
    /// A standby's recovery may have ended the session or the login, as it does with any that is in its way.
    RecoveryConflict,
    AuditorGrantMissing,
    LockHeld,
    CatalogChanging,
    QueryFailed,
    /// Some expressions take so long to print that they have been left for the next polls.
    StillPrinting,
    /// A pooled connection ended. Whether the server is gone is for the probe's own session to say.
    PooledConnectionLost,
    /// The pool leads to another server or database than the probe does, because a proxy or a pooler has switched.
    PoolSwitched,
}

/// What a failure shows of the database.
#[derive(PartialEq, Eq)]
enum Evidence {
    /// Nothing: readygate could not tell.
    Doubt,
    /// That it is gone, or cannot be used.
    Fault,
}

/// What a failed login means for an older session that still answers.
#[derive(PartialEq, Eq)]
enum OldSession {
    /// The application's open connections work on, and so the session still speaks for the address.
    Stands,
    /// The address may now lead elsewhere, or to a server that is shutting down.
    Falls,
}

/// When to try again.
#[derive(PartialEq, Eq)]
enum Retry {
    Soon,
    /// PostgreSQL logs each such refusal, and its cause is seldom gone in a moment.
    Later,
}

impl ReadErrorKind {
    /// All that follows from a kind is in this one table.
    fn meaning(self) -> (FindingKind, Evidence, OldSession, Retry) {
        use self::{Evidence::*, OldSession::*, Retry::*};
        match self {
            Self::OutOfDescriptors => (FindingKind::OutOfDescriptors, Doubt, Stands, Soon),
            Self::SecretUnreadable => (FindingKind::SecretUnreadable, Doubt, Stands, Soon),
            Self::NameNotResolved => (FindingKind::NameNotResolved, Doubt, Stands, Soon),
            Self::HostUnreachable => (FindingKind::HostUnreachable, Fault, Falls, Soon),
            Self::HostSilent => (FindingKind::HostSilent, Doubt, Stands, Soon),
            Self::HostNotAccepting => (FindingKind::HostNotAccepting, Fault, Falls, Soon),
            Self::ConnectionSlotsFull => (FindingKind::ConnectionSlotsFull, Doubt, Stands, Soon),
            Self::PasswordRefused => (FindingKind::PasswordRefused, Fault, Stands, Later),
            Self::LoginRefused | Self::RoleRefused => (FindingKind::LoginRefused, Fault, Stands, Later),
            Self::DatabaseUnknown => (FindingKind::DatabaseUnknown, Fault, Falls, Later),
            Self::AuthenticationUnsuitable => (FindingKind::AuthenticationUnsuitable, Fault, Falls, Soon),
            Self::TlsNotOffered => (FindingKind::TlsNotOffered, Fault, Falls, Soon),
            Self::TlsFailed => (FindingKind::TlsFailed, Fault, Falls, Soon),
            Self::CertificateUntrusted => (FindingKind::CertificateUntrusted, Fault, Falls, Soon),
            Self::CertificateNameWrong => (FindingKind::CertificateNameWrong, Fault, Falls, Soon),
            Self::CertificateExpired => (FindingKind::CertificateExpired, Fault, Falls, Soon),
            Self::ClientCertificateRefused => (FindingKind::ClientCertificateRefused, Fault, Stands, Soon),
            Self::ConnectionLost => (FindingKind::ConnectionLost, Fault, Falls, Soon),
            Self::RecoveryConflict => (FindingKind::ConnectionLost, Doubt, Stands, Soon),
            Self::AuditorGrantMissing => (FindingKind::AuditorGrantMissing, Doubt, Falls, Soon),
            Self::LockHeld => (FindingKind::LockHeld, Doubt, Falls, Soon),
            Self::CatalogChanging => (FindingKind::CatalogChanging, Doubt, Falls, Soon),
            Self::QueryFailed => (FindingKind::QueryFailed, Doubt, Falls, Soon),
            // The wire has no names of their own for these three.
            Self::StillPrinting => (FindingKind::ObservationOverdue, Doubt, Falls, Soon),
            Self::PooledConnectionLost | Self::PoolSwitched => (FindingKind::HostSilent, Doubt, Falls, Soon),
        }
    }

    /// The finding that reports it.
    pub fn finding(self) -> FindingKind {
        self.meaning().0
    }

    /// Whether it means "could not tell", as opposed to "found the database gone or unusable".
    pub fn is_doubt(self) -> bool {
        self.meaning().1 == Evidence::Doubt
    }

    /// Whether an older session may still speak for the host, after a fresh login has failed in this way.
    pub fn spares_old_session(self) -> bool {
        self.meaning().2 == OldSession::Stands
    }

    /// Whether to wait longer than usual before the next login.
    pub fn needs_backoff(self) -> bool {
        self.meaning().3 == Retry::Later
    }
}

impl From<ReadErrorKind> for ReadError {
    fn from(kind: ReadErrorKind) -> Self {
        Self { kind, detail: None }
    }
}

impl ReadError {
    /// A failure, with a few words on it. They must not quote the driver, the server or a file.
    pub fn explained(kind: ReadErrorKind, words: impl Into<String>) -> Self {
        Self { kind, detail: Some(ErrorDetail::Words(words.into())) }
    }

    /// The problem that `about` could not be read.
    pub fn about(&self, about: Reference) -> Problem {
        let detail = self.detail.as_ref().map(ToString::to_string);
        Problem {
            remedy: Some(self.remedy()),
            ..Problem::new(self.kind.finding(), about).found(detail.unwrap_or_default())
        }
    }

    fn remedy(&self) -> String {
        match &self.detail {
            Some(ErrorDetail::RowSecurity) => {
                "readygate needs a login of its own that bypasses row security. Run the SQL \
                from `readygate grants --auditor ROLE --contract FILE` as a superuser."
                    .to_owned()
            }
            Some(ErrorDetail::Revoked { login, closed }) => {
                let mut remedy = "Give them back to readygate's login, as a superuser:".to_owned();
                for (what, names) in [("SELECT ON", &closed.catalogs), ("EXECUTE ON FUNCTION", &closed.functions)] {
                    if !names.is_empty() {
                        remedy += &format!("\nGRANT {what} {} TO {};", names.join(", "), identifier(login));
                    }
                }
                remedy
            }
            _ => self.kind.finding().remedy().to_owned(),
        }
    }
}

/// It displays as a sentence with its remedy, for the commands that print no findings.
impl fmt::Display for ReadError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let finding = self.kind.finding();
        out.write_str(&finding.as_ref().replace('_', " "))?;
        if let Some(detail) = &self.detail {
            write!(out, " ({detail})")?;
        }
        write!(out, ". {}", self.remedy())
    }
}
