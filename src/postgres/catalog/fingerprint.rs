//! Whether the catalog has changed, and in which slices.

use std::{collections::BTreeMap, sync::Arc};

use tokio_postgres::{Client, Error, Row, types::Type};

use crate::{
    audit::snapshot::{Oid, Scope, Trouble},
    postgres::{
        transaction::attempt,
        trouble::{trouble_with, unexpected_reply},
    },
};

const MOMENT: &str = include_str!("sql/moment.sql");
/// One statement, so that the moment is that of the digests.
const FINGERPRINT: &str = concat!(
    "SELECT now.*, digests.* FROM (",
    include_str!("sql/moment.sql"),
    ") now, (",
    include_str!("sql/fingerprint.sql"),
    ") digests"
);

pub(super) type SliceNumber = i32;

/// The slice of inheritance, and of all that is not a relation.
pub(super) const ENTANGLED: SliceNumber = -1;

/// The state of the catalog at one moment.
#[derive(Debug, Clone)]
pub(in crate::postgres) struct Fingerprint {
    pub(super) scope: Arc<Scope>,
    pub(super) slices: Arc<BTreeMap<SliceNumber, Version>>,
    surroundings: Version,
    moment: Moment,
}

/// The state of one slice.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Version {
    pub(super) relations: Vec<Oid>,
    digests: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Moment {
    transactions: String,
    server_started: i64,
}

impl Fingerprint {
    /// Whether no transaction has ended since, which costs next to nothing to find out.
    pub(in crate::postgres) async fn still_holds(&self, client: &Client) -> Result<bool, Trouble> {
        let now = attempt(client, "SELECT moment", MOMENT, None).await?;
        Ok(now.is_ok_and(|rows| rows.iter().any(|row| Moment::of(row).is_ok_and(|now| now == self.moment))))
    }

    /// This one if it still holds, or else a new one.
    pub(super) async fn renewed(&self, client: &Client) -> Result<Self, Trouble> {
        if self.still_holds(client).await? { Ok(self.clone()) } else { Self::take(client, &self.scope).await? }
    }

    /// The outer error is the session's.
    pub(in crate::postgres) async fn take(
        client: &Client,
        scope: &Arc<Scope>,
    ) -> Result<Result<Self, Trouble>, Trouble> {
        let schemas: Vec<&String> = scope.schemas.iter().collect();
        let rows = attempt(client, "SELECT fingerprint", FINGERPRINT, Some((&schemas, Type::TEXT_ARRAY))).await?;
        Ok(rows
            .map_err(|error| trouble_with(&error))
            .and_then(|rows| Self::of(scope, &rows).ok_or_else(unexpected_reply)))
    }

    fn of(scope: &Arc<Scope>, rows: &[Row]) -> Option<Self> {
        let (mut slices, mut surroundings) = (BTreeMap::from([(ENTANGLED, Version::default())]), Version::default());
        for row in rows {
            let number: Option<SliceNumber> = row.try_get(2).ok()?;
            let version = number.map_or(&mut surroundings, |number| slices.entry(number).or_default());
            version.relations.extend(row.try_get::<_, Vec<Oid>>(3).ok()?);
            version.digests.push(row.try_get(4).ok()?);
        }
        // Other schemas have other members, even if they were made in the same transaction.
        slices.entry(ENTANGLED).or_default().digests.extend(scope.schemas.iter().cloned());
        for version in slices.values_mut().chain([&mut surroundings]) {
            version.relations.sort_unstable();
            version.digests.sort_unstable();
        }
        Some(Self {
            scope: scope.clone(),
            slices: slices.into(),
            surroundings,
            moment: Moment::of(rows.first()?).ok()?,
        })
    }

    /// Whether both are of one catalog, unchanged.
    pub(in crate::postgres) fn is_like(&self, other: &Self) -> bool {
        self.is_of_the_same_server(other) && self.surroundings == other.surroundings && self.slices == other.slices
    }

    /// Whether both come from one run of one server. Two servers of a cluster have the same rows.
    pub(in crate::postgres) fn is_of_the_same_server(&self, other: &Self) -> bool {
        self.moment.server_started == other.moment.server_started
    }
}

impl Moment {
    fn of(row: &Row) -> Result<Self, Error> {
        Ok(Self { transactions: row.try_get(0)?, server_started: row.try_get(1)? })
    }
}
