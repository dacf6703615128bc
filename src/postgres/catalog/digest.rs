//! A cheap way to tell that no catalog of a database has changed, which in a busy cluster spares most fingerprints.

use tokio_postgres::{Client, types::Type};

use super::query::rows;
use crate::model::ReadError;

pub(super) const DIGEST: &str = include_str!("sql/digest.sql");
/// The digest reads the catalogs whole, with their bloat and every other schema. Past this many bytes, and so many more
/// for each relation that is watched, a fingerprint is as cheap.
const BYTES: usize = 8 << 20;
const BYTES_PER_RELATION: usize = 16 << 10;
/// How many fingerprints go without a digest, after one that was of no use.
const PAUSE: u8 = 4;

/// What a fingerprint knows of the catalogs as a whole.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Digest {
    /// It was taken in the fingerprint's own snapshot. One from just before could match again after an object had come
    /// and gone, although the fingerprint had seen that object.
    Taken(String),
    /// There is none, and this many more fingerprints go without.
    Paused(u8),
}

impl Digest {
    /// That after a digest which spared nothing, as where temporary tables come and go all the time.
    pub(super) const USELESS: Self = Self::Paused(PAUSE);

    /// That before a fingerprint which is to go without. A first fingerprint has it: the second must settle the first
    /// reading, and with no digest to compare with, one would only delay that.
    pub(super) const SKIPPED_ONCE: Self = Self::Paused(1);

    /// The one that follows this, where so many relations are watched.
    pub(super) async fn next(&self, client: &Client, relations: usize) -> Result<Self, ReadError> {
        if let Self::Paused(left @ 1..) = self {
            return Ok(Self::Paused(left - 1));
        }
        let most_bytes = i64::try_from(BYTES + BYTES_PER_RELATION * relations).unwrap_or(i64::MAX);
        let mut taken =
            rows(client, "SELECT digest", DIGEST, &[(&most_bytes, Type::INT8)], |row| row.try_get(0)).await?;
        Ok(taken.pop().flatten().map_or(Self::USELESS, Self::Taken))
    }

    pub(super) fn is_taken(&self) -> bool {
        matches!(self, Self::Taken(_))
    }
}
