//! The checks, in order, and the code that each gives.

use serde::Serialize;
use strum::{AsRefStr, Display, EnumString, VariantArray};

/// Why a subject is not ready.
#[derive(Debug, Clone, PartialEq, Eq, AsRefStr, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// The contract is not loaded, or has another digest.
    ContractUnknown,
    /// The database did not answer in time.
    Unavailable,
    /// The major version is outside the contract's range.
    ServerVersionUnsupported,
    /// The server is a standby, or read-only.
    ServerNotWritablePrimary,
    /// Two primaries, an old timeline, or too few synchronous standbys.
    TopologyUnsafe,
    /// The migration history is not the contract's.
    MigrationHistoryInvalid,
    /// The capability row is not the contract's.
    CapabilityInvalid,
    /// An object is missing, extra or changed.
    SchemaContractInvalid,
    /// The role has more or less authority than its profile.
    RuntimeRoleInvalid,
    /// A client's own code: no server has vouched for the database lately.
    LeaseExpired,
    /// A client's own code: a reply held no whole verdict.
    EmptyVerdict,
    /// A client's own code: an activation ended, and the next began at once in another epoch, or on other standbys.
    EpochChanged,
    /// A client's own code: an activation ended, and the next began at once, after a closing that was not seen.
    ClosingSkipped,
    /// A code from a newer server. It closes the gate like any other.
    #[strum(default, transparent)]
    Other(String),
}

impl Code {
    /// Whether this is one readygate server's trouble, and so no evidence against the database.
    pub fn is_servers_own(&self) -> bool {
        matches!(self, Self::Unavailable | Self::ContractUnknown)
    }
}

/// The checks, in the order in which they are made. On the wire, a check is called a gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, EnumString, VariantArray, Serialize)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is described by its code")]
pub enum Check {
    Contract,
    Connection,
    Version,
    Primary,
    Topology,
    History,
    Capability,
    Schema,
    Role,
}

impl Check {
    /// The code of a verdict that this check refuses.
    pub fn code(self) -> Code {
        match self {
            Self::Contract => Code::ContractUnknown,
            Self::Connection => Code::Unavailable,
            Self::Version => Code::ServerVersionUnsupported,
            Self::Primary => Code::ServerNotWritablePrimary,
            Self::Topology => Code::TopologyUnsafe,
            Self::History => Code::MigrationHistoryInvalid,
            Self::Capability => Code::CapabilityInvalid,
            Self::Schema => Code::SchemaContractInvalid,
            Self::Role => Code::RuntimeRoleInvalid,
        }
    }
}
