//! Why a database URL cannot be used.

use crate::secrets::SecretError;

/// Why a database URL cannot be used. It never quotes the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum UrlError {
    /// It does not parse.
    #[error("the database URL is not valid; expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE or key=value pairs")]
    Malformed,
    /// A character of the password has been taken for syntax.
    #[error("the database URL has a stray @, / or %; in a name or password, write them as %40, %2F and %25")]
    Unescaped,
    /// The lists of hosts, addresses and ports do not line up.
    #[error("the database URL has different numbers of hosts and ports")]
    UnevenLists,
    /// It is not named, since it may be part of a password.
    #[error("the database URL has a keyword that psql does not know; check its spelling, and the password's quoting")]
    UnknownKeyword,
    /// A keyword of another driver.
    #[error("the database URL has {0}, which psql does not know; remove it")]
    Foreign(&'static str),
    /// With the keyword and what is wrong, but never the value.
    #[error("in the database URL, {0}")]
    Setting(String),
    /// A file that it leads to.
    #[error(transparent)]
    File(#[from] SecretError),
}

/// A setting that cannot be used.
pub(in crate::postgres::connect) fn wrong(problem: &str) -> UrlError {
    UrlError::Setting(problem.to_owned())
}
