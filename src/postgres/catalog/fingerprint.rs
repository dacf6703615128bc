//! Whether the catalog has changed, and in which parts.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::{Arc, LazyLock},
    time::{Duration, SystemTime},
};

use tokio_postgres::{Client, Error, Row};

use super::{
    columns, constraints,
    digest::Digest,
    grants, indexes,
    moment::Moment,
    namesakes, objects, partitions, publications,
    query::{names, rows, with},
    relations, roles, routes,
    watched::WatchedObjects,
};
use crate::model::{Oid, ReadError};

/// What each kind of object needs to have watched.
const WATCHES: [&str; 11] = [
    relations::WATCH,
    partitions::WATCH,
    columns::WATCH,
    indexes::WATCH,
    constraints::WATCH,
    objects::WATCH,
    roles::WATCH,
    grants::WATCH,
    routes::WATCH,
    namesakes::WATCH,
    publications::WATCH,
];
static FINGERPRINT: LazyLock<String> = LazyLock::new(|| {
    let start = with!("sql/links", "sql/members", "sql/slices");
    let versions = WATCHES.join(") UNION ALL (");
    format!("{start}version (part, key, digest) AS (({versions}))\n{}", include_str!("sql/fingerprint.sql"))
});
const SINCE_BEGIN: &str = "SELECT extract(epoch FROM clock_timestamp() - now())::float8";
const NEXT_EXPIRY: &str =
    "SELECT min(rolvaliduntil) FROM pg_roles WHERE rolvaliduntil >= now() AND isfinite(rolvaliduntil)";

pub(super) type SliceNumber = i32;

/// The slice of all that is not a relation.
pub(super) const OBJECTS: SliceNumber = -1;

/// The state of some schemas, and of all that bears on them, in one snapshot.
#[derive(Debug, Clone)]
pub(super) struct Fingerprint {
    pub(super) schemas: Arc<BTreeSet<String>>,
    pub(super) moment: Moment,
    /// When the next password expires, which changes a role with no transaction at all.
    next_expiry: Option<SystemTime>,
    /// How long PostgreSQL worked on it, by its own clock.
    pub(super) cost: Duration,
    /// While this stays the same, so does all the rest.
    digest: Digest,
    pub(super) slices: Arc<BTreeMap<SliceNumber, Version>>,
    /// What is built in, and the kinds of object that are hardly ever made. Any text may rest on these.
    foundation: Version,
    /// Roles, schemas, and whatever could become a way in.
    surroundings: Version,
    /// What the slices name, other than each other's relations.
    pub(super) named: WatchedObjects,
    /// What the rights were read from, other than the slices.
    pub(super) secured: WatchedObjects,
    pub(super) present: Present,
}

/// Which of the kinds of object that most schemas lack are there. The query for one takes milliseconds to plan.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Present {
    pub(super) partitions: bool,
    pub(super) publications: bool,
    pub(super) namesakes: bool,
}

impl Present {
    /// What must be assumed without a fingerprint.
    pub(super) const ALL: Self = Self { partitions: true, publications: true, namesakes: true };
}

/// The state of one part.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Version {
    pub(super) relations: Vec<Oid>,
    digests: Vec<String>,
}

impl Fingerprint {
    /// It must be the first thing in a transaction with one snapshot. It watches the objects that `earlier` did.
    pub(super) async fn take(
        client: &Client,
        schemas: &BTreeSet<String>,
        earlier: Option<&Self>,
    ) -> Result<Self, ReadError> {
        let digest = async {
            let Some(Self { digest, slices, .. }) = earlier else { return Ok(Digest::SKIPPED_ONCE) };
            digest.next(client, slices.values().map(|version| version.relations.len()).sum()).await
        };
        let (moment, next_expiry, digest, cost) =
            tokio::try_join!(biased; Moment::now(client), next_expiry(client), digest, since_begin(client))?;
        if let Some(earlier) = earlier
            && digest.is_taken()
            && (&earlier.digest, earlier.moment.origin, &*earlier.schemas) == (&digest, moment.origin, schemas)
        {
            return Ok(Self { moment, next_expiry, cost, ..earlier.clone() });
        }
        let mut taken = Self::take_parts(client, schemas, earlier, moment, next_expiry, digest).await?;
        if earlier.is_some_and(|earlier| earlier.digest.is_taken() && !Movement::between(earlier, &taken).any) {
            taken.digest = Digest::USELESS;
        }
        Ok(taken)
    }

    async fn take_parts(
        client: &Client,
        schemas: &BTreeSet<String>,
        earlier: Option<&Self>,
        moment: Moment,
        next_expiry: Option<SystemTime>,
        digest: Digest,
    ) -> Result<Self, ReadError> {
        // Other schemas have other members, even if they were made in the same transaction.
        let objects = Version { relations: Vec::new(), digests: schemas.iter().cloned().collect() };
        let mut slices = BTreeMap::from([(OBJECTS, objects)]);
        let (mut foundation, mut surroundings) = (Version::default(), Version::default());
        let mut present = Present::default();
        let add = |row: &Row| -> Result<(), Error> {
            let version = match row.try_get(0)? {
                "has_partitions" => {
                    present.partitions = true;
                    return Ok(());
                }
                "publications" => {
                    present.publications = true;
                    &mut surroundings
                }
                "namesakes" => {
                    present.namesakes = true;
                    &mut surroundings
                }
                "foundation" => &mut foundation,
                "surroundings" => &mut surroundings,
                "objects" => slices.entry(OBJECTS).or_default(),
                _ => slices.entry(row.try_get(1)?).or_default(),
            };
            version.relations.extend(row.try_get::<_, Vec<Oid>>(2)?);
            version.digests.push(row.try_get(3)?);
            Ok(())
        };
        let again = async |watch: Option<&WatchedObjects>| match watch {
            Some(watch) => watch.now(client).await,
            None => Ok(WatchedObjects::default()),
        };
        let list: Vec<String> = schemas.iter().cloned().collect();
        let (_, named, secured, cost) = tokio::try_join!(
            biased;
            rows(client, "SELECT fingerprint", &FINGERPRINT, &[names(&list)], add),
            again(earlier.map(|earlier| &earlier.named)),
            again(earlier.map(|earlier| &earlier.secured)),
            since_begin(client),
        )?;
        // The objects' slice has the rare kinds of object, whose rows are in the foundation.
        slices.entry(OBJECTS).or_default().digests.extend(foundation.digests.iter().cloned());
        for version in slices.values_mut().chain([&mut foundation, &mut surroundings]) {
            version.relations.sort_unstable();
            version.digests.sort_unstable();
        }
        let (schemas, slices) = (schemas.clone().into(), slices.into());
        Ok(Self {
            schemas,
            moment,
            next_expiry,
            cost,
            digest,
            slices,
            foundation,
            surroundings,
            named,
            secured,
            present,
        })
    }

    /// Has the next fingerprint taken at once, with no digest first.
    pub(super) fn skip_next_digest(&mut self) {
        self.digest = Digest::SKIPPED_ONCE;
    }

    /// Whether nothing can have changed between its own moment and this one.
    pub(super) fn holds_at(&self, Moment { transactions, origin, time }: &Moment) -> bool {
        (transactions, origin) == (&self.moment.transactions, &self.moment.origin)
            && self.next_expiry.is_none_or(|expiry| *time <= expiry)
    }

    /// The relations of every slice.
    pub(super) fn relations(&self) -> HashSet<Oid> {
        self.slices.values().flat_map(|version| &version.relations).copied().collect()
    }
}

async fn next_expiry(client: &Client) -> Result<Option<SystemTime>, ReadError> {
    Ok(rows(client, "SELECT expiry", NEXT_EXPIRY, &[], |row| row.try_get(0)).await?.pop().flatten())
}

/// How long the transaction has lasted, by PostgreSQL's clock.
async fn since_begin(client: &Client) -> Result<Duration, ReadError> {
    let seconds = rows(client, "SELECT clock", SINCE_BEGIN, &[], |row| row.try_get::<_, f64>(0)).await?;
    Ok(Duration::try_from_secs_f64(seconds.iter().sum()).unwrap_or_default())
}

/// Where two fingerprints of one database differ.
pub(super) struct Movement {
    pub(super) any: bool,
    /// Whether something that the slices name, other than each other's relations, can have been renamed.
    pub(super) names: bool,
    /// Whether anything but a relation can have changed who may do what.
    pub(super) rights: bool,
    /// Whether something that the rights name can have been renamed.
    pub(super) names_in_rights: bool,
    pub(super) foundation: bool,
    /// The relations of every slice that has changed.
    pub(super) relations: HashSet<Oid>,
}

impl Movement {
    pub(super) fn between(before: &Fingerprint, after: &Fingerprint) -> Self {
        let foundation = before.foundation != after.foundation;
        let names = foundation || before.named != after.named;
        let names_in_rights = foundation || before.secured != after.secured;
        let rights = names_in_rights
            || before.surroundings != after.surroundings
            || before.slices.get(&OBJECTS) != after.slices.get(&OBJECTS);
        let changed = before.slices.iter().filter(|(number, version)| after.slices.get(number) != Some(version));
        let relations = changed.flat_map(|(_, version)| &version.relations).copied().collect();
        Self {
            any: names || rights || before.slices != after.slices,
            names,
            rights,
            names_in_rights,
            foundation,
            relations,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::postgres::{
        catalog::digest::DIGEST,
        sql_files::{catalogs_in, sql_under},
    };

    /// Each of these is written only together with a row that is watched.
    const WRITTEN_WITH_ANOTHER_ROW: [(&str, &str); 2] =
        [("pg_attrdef", "its column's row in pg_attribute"), ("pg_shdepend", "the row of the object that is owned")];

    #[test]
    fn every_catalog_that_a_reader_selects_from_is_watched() {
        let mut watched = catalogs_in(&FINGERPRINT);
        watched.extend(WRITTEN_WITH_ANOTHER_ROW.map(|(catalog, _)| catalog));
        let sql = sql_under("catalog", |path| !path.ends_with("locks.sql"));
        let read = catalogs_in(&sql);
        assert!(read.len() > 30, "{read:?}");
        assert_eq!(&read - &watched, BTreeSet::new());
    }

    #[test]
    fn the_digest_takes_every_catalog_that_is_watched() {
        let watched = &catalogs_in(&FINGERPRINT) | &catalogs_in(include_str!("sql/watched.sql"));
        assert_eq!(catalogs_in(DIGEST), watched);
    }

    #[test]
    fn the_digest_takes_every_column_of_a_role_that_is_watched() {
        let columns = |sql: &'static str| {
            let words = sql.split(|letter: char| !letter.is_ascii_lowercase());
            BTreeSet::from_iter(words.filter(|word| word.starts_with("rol") && !word.starts_with("role")))
        };
        assert!(columns(DIGEST).contains("rolsuper"));
        assert_eq!(columns(DIGEST), columns(include_str!("roles/watch.sql")));
    }
}
