//! Why the inventory could not be read. Names may come from the database; payloads and the driver's words never do.

use crate::{
    model::{ReadError, ReadErrorKind},
    postgres::NoPrimary,
};

/// Why a call gave nothing.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is no host to read from.
    #[error(transparent)]
    NoPrimary(#[from] NoPrimary),
    /// The database is older than the inventory, or is not QingLong's.
    #[error("the database has no table {0}; QingLong has all of the inventory from contract version 36")]
    TableMissing(&'static str),
    /// The login holds more authority than a reader may.
    #[error("the login {login} is refused, because it could write the inventory; use a read-only role")]
    LoginCanWrite {
        /// Its name.
        login: String,
        /// Each way in which it could, in words.
        ways: Vec<String>,
    },
    /// The login holds too little.
    #[error(
        "the login may not read the inventory; it needs \
         USAGE on ql3 and SELECT on its four tables, with no row security"
    )]
    LoginCannotRead,
    /// A query failed.
    #[error("the inventory could not be read")]
    Unavailable(ReadError),
    /// A row has a null key, or JSON too deep or with a number too large to parse.
    #[error("a row of the inventory cannot be parsed")]
    UnreadableRow,
    /// A row failed verification.
    #[error("the row of the package {package} does not add up: {flaw}")]
    BadRow {
        /// As the heads table has it.
        package: String,
        /// The first thing that is wrong.
        flaw: Flaw,
    },
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        if error.kind == ReadErrorKind::AuditorGrantMissing { Self::LoginCannotRead } else { Self::Unavailable(error) }
    }
}

/// What is wrong with a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    /// This payload is malformed.
    #[error("the {0} has a key too many or too few, or a value that is not allowed")]
    Shape(&'static str),
    /// This payload is not what was hashed.
    #[error("the {0} does not match its digest")]
    Digest(&'static str),
    /// This rule is broken.
    #[error("{0}")]
    Rule(&'static str),
}

/// `rule` says what should have been so.
pub(super) fn require(holds: bool, rule: &'static str) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(Flaw::Rule(rule)) }
}
