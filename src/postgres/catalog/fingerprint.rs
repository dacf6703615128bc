//! Whether the catalog has changed, and in which slices.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use tokio::time::timeout;
use tokio_postgres::{Client, Error, Row, types::Type};

use super::query::{oids, rows};
use crate::{
    audit::snapshot::{Oid, Trouble},
    postgres::{STEP_DEADLINE, trouble::unexpected_reply},
    verdict::FindingKind,
};

const MOMENT: &str = include_str!("sql/moment.sql");
const SINCE_BEGIN: &str = "SELECT extract(epoch FROM clock_timestamp() - now())::float8";

pub(super) type SliceNumber = i32;

/// The slice of inheritance, and of all that is not a relation.
pub(super) const ENTANGLED: SliceNumber = -1;

/// The state of some schemas at one moment.
#[derive(Debug, Clone)]
pub(in crate::postgres) struct Fingerprint {
    pub(in crate::postgres) schemas: Arc<BTreeSet<String>>,
    pub(in crate::postgres) moment: Moment,
    /// How long PostgreSQL worked on it, by its own clock.
    pub(in crate::postgres) cost: Duration,
    pub(super) slices: Arc<BTreeMap<SliceNumber, Version>>,
    /// What is in no slice, and may change a name that one mentions, or who may do what.
    pub(super) surroundings: Version,
}

/// The state of one slice.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Version {
    pub(super) relations: Vec<Oid>,
    digests: Vec<String>,
}

/// What a reading mentions, and no slice or other digest covers.
#[derive(Default)]
pub(super) struct Outside {
    pub(super) relations: Vec<Oid>,
    pub(super) types: Vec<Oid>,
}

/// While it stays the same, no catalog has changed. It costs next to nothing to read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::postgres) struct Moment {
    transactions: String,
    pub(in crate::postgres) server_started: i64,
}

impl Moment {
    pub(in crate::postgres) async fn now(client: &Client) -> Result<Self, Trouble> {
        let moment = |row: &Row| Ok(Self { transactions: row.try_get(0)?, server_started: row.try_get(1)? });
        // It comes before any longer query, and so tells a frozen server from a slow one.
        let read = timeout(STEP_DEADLINE, rows(client, "SELECT moment", MOMENT, &[], moment)).await;
        read.map_err(|_| FindingKind::HostSilent)??.pop().ok_or_else(unexpected_reply)
    }
}

impl Fingerprint {
    /// It must be the first thing in a transaction with one snapshot.
    pub(super) async fn take(client: &Client, schemas: &BTreeSet<String>, outside: &Outside) -> Result<Self, Trouble> {
        let (mut slices, mut surroundings) = (BTreeMap::from([(ENTANGLED, Version::default())]), Version::default());
        let add = |row: &Row| -> Result<(), Error> {
            let number: Option<SliceNumber> = row.try_get(0)?;
            let version = number.map_or(&mut surroundings, |number| slices.entry(number).or_default());
            version.relations.extend(row.try_get::<_, Vec<Oid>>(1)?);
            version.digests.push(row.try_get(2)?);
            Ok(())
        };
        let names: Vec<&String> = schemas.iter().collect();
        let (moment, _, seconds) = tokio::try_join!(
            biased;
            Moment::now(client),
            rows(client, "SELECT fingerprint", include_str!("sql/fingerprint.sql"), &[(&names, Type::TEXT_ARRAY), oids(&outside.relations), oids(&outside.types)], add),
            rows(client, "SELECT clock", SINCE_BEGIN, &[], |row| row.try_get::<_, f64>(0)),
        )?;
        // Digests of different things say nothing of each other.
        surroundings.relations.extend(outside.relations.iter().chain(&outside.types));
        // Other schemas have other members, even if they were made in the same transaction.
        slices.entry(ENTANGLED).or_default().digests.extend(schemas.iter().cloned());
        for version in slices.values_mut().chain([&mut surroundings]) {
            version.relations.sort_unstable();
            version.digests.sort_unstable();
        }
        let cost = Duration::try_from_secs_f64(seconds.iter().sum()).unwrap_or_default();
        Ok(Self { schemas: schemas.clone().into(), moment, cost, slices: slices.into(), surroundings })
    }

    /// Whether both are of one catalog, unchanged. Two servers of a cluster have the same rows.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.moment.server_started == other.moment.server_started
            && self.surroundings == other.surroundings
            && self.slices == other.slices
    }
}
