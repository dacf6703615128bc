//! How much a difference from a contract matters to the build.

use serde::Serialize;
use strum::{Display, EnumString};

/// What a difference can do to the build, from the mildest to the gravest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Class {
    /// Nothing that the build does can change.
    Safe,
    /// PostgreSQL may refuse some statement, or be slower. Nothing goes wrong in silence.
    Risky,
    /// A statement must fail, or can silently do something else. So is whatever cannot be shown to be milder.
    Breaking,
}

/// The differences from the contract that close nothing. A verdict lists only the first few, and this covers them all.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Drift {
    /// How many are safe.
    pub safe: u32,
    /// How many are risky.
    pub risky: u32,
    /// It changes whenever one of them comes, goes or changes its class.
    #[serde(skip)]
    pub digest: u64,
}

impl Drift {
    /// Whether the database is just as the contract has it.
    pub fn is_none(&self) -> bool {
        *self == Self::default()
    }

    /// How many differences there are.
    pub fn total(&self) -> u32 {
        self.safe.saturating_add(self.risky)
    }
}

impl std::iter::Sum for Drift {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            safe: sum.safe.saturating_add(part.safe),
            risky: sum.risky.saturating_add(part.risky),
            digest: sum.digest.wrapping_add(part.digest),
        })
    }
}
