//! Why a gate cannot be made.

use crate::secrets::SecretError;

/// Why a gate cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GateError {
    /// An address is not `HOST:PORT`. It is not repeated, in case it is a database URL.
    #[error("a readygate server's address is HOST:PORT")]
    BadAddress,
    /// The name for the servers' certificates cannot be one.
    #[error("the server name must be a host name or an IP address, with no port")]
    BadServerName,
    /// A certificate, key or token cannot be read.
    #[error(transparent)]
    Credentials(#[from] SecretError),
    /// The token would cross a network in the clear.
    #[error("a token is sent only over TLS, or to loopback")]
    TokenWithoutTls,
    /// The list is empty.
    #[error("name at least one readygate server")]
    NoServer,
    /// The subject's contract is not `NAME@VERSION`.
    #[error("name the contract as NAME@VERSION")]
    NoContract,
}
