//! Reads the catalog on pooled connections: all of it once, and then only the slices that have changed.
//!
//! docs/architecture.md has the steps. A *host* here is the relation that something is on, and a *leaf* a partition.

mod authority;
mod columns;
mod constraints;
mod deparse;
mod draft;
mod fact;
mod fingerprint;
mod indexes;
mod mentions;
mod outline;
mod query;
mod reading;
mod row;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::{Arc, atomic::Ordering::Relaxed},
};

use bb8::{Pool, RunError};
use tokio_postgres::Client;

use self::{
    authority::Rights,
    draft::Draft,
    fingerprint::{ENTANGLED, Fingerprint, SliceNumber},
    mentions::{Mention, Names, PG_CLASS},
    reading::Slice,
};
pub(super) use self::{authority::whole_authority, fingerprint::Moment, reading::Reading};
use super::{
    Address, STEP_DEADLINE,
    pool::FreshLogins,
    transaction::{CATALOG, read_only},
    trouble::{step, unexpected_reply},
};
use crate::{
    audit::snapshot::{Oid, Trouble},
    verdict::FindingKind,
};

/// Readings that may disagree with the one before, until the observation counts as torn.
const REREADS: usize = 2;

/// Which slices a reading reads, besides those that have changed. Each takes in the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Also {
    Nothing,
    /// Those that lack a text, because of a lock.
    Unread,
    /// Those read only once. Just after a commit, a backend's own cache can still give the old text.
    Recent,
    Everything,
}

/// The pool for one epoch of one host.
#[derive(Clone)]
pub(super) struct CatalogReader {
    pool: Pool<FreshLogins>,
}

impl CatalogReader {
    /// One connection is for readings that a verdict waits on, and one for rechecks. They stay open, so
    /// that the catalog can still be read when every slot is taken.
    pub(super) fn new(address: &Address) -> Self {
        let pool = Pool::builder()
            .max_size(2)
            .idle_timeout(None)
            .max_lifetime(None)
            .retry_connection(false)
            .connection_timeout(STEP_DEADLINE)
            .build_unchecked(FreshLogins(address.clone()));
        Self { pool }
    }

    /// The catalog now.
    pub(super) async fn read(
        &self,
        schemas: &BTreeSet<String>,
        earlier: Option<&Reading>,
        also: Also,
    ) -> Result<Reading, Trouble> {
        let client = self.pool.get().await.map_err(|error| match error {
            RunError::User(trouble) => trouble,
            RunError::TimedOut => FindingKind::HostSilent.into(),
        })?;
        let mut reading = Box::pin(refresh(&client, schemas, earlier, also)).await?;
        if earlier.is_some_and(|earlier| Arc::ptr_eq(&earlier.catalog, &reading.catalog)) {
            return Ok(reading);
        }
        // Names and texts ignore the snapshot, so they count only if a newer snapshot agrees.
        if read_only(&client, CATALOG, Moment::now(&client)).await? == reading.fingerprint.moment {
            return Ok(reading);
        }
        for _ in 0..REREADS {
            let again = Box::pin(refresh(&client, schemas, Some(&reading), Also::Nothing)).await?;
            if Arc::ptr_eq(&again.catalog, &reading.catalog) || again.agrees_with(&reading) {
                return Ok(again);
            }
            reading = again;
        }
        Err(FindingKind::CatalogChanging.into())
    }
}

/// Brings a reading up to one snapshot. If there is nothing to read, its catalog is the earlier one's.
async fn refresh(
    client: &Client,
    schemas: &BTreeSet<String>,
    earlier: Option<&Reading>,
    also: Also,
) -> Result<Reading, Trouble> {
    let is_due = |slice: &Slice| match also {
        Also::Nothing => false,
        Also::Unread => !slice.is_whole(),
        Also::Recent => !slice.is_whole() || !slice.confirmed.load(Relaxed),
        Also::Everything => true,
    };
    let outside = earlier.map(|earlier| earlier.outside.clone()).unwrap_or_default();
    let (fingerprint, changes) = read_only(client, CATALOG, async {
        // These queries lock no user table, and a large catalog takes as long as it takes.
        let patience = step(client.batch_execute("SET LOCAL statement_timeout = '60s'"));
        let ((), fingerprint) = tokio::try_join!(biased; patience, Fingerprint::take(client, schemas, &outside))?;
        let mut kept = earlier.map(|earlier| earlier.slices.clone()).unwrap_or_default();
        kept.retain(|number, slice| !is_due(slice) && fingerprint.slices.get(number) == Some(&slice.version));
        let is_like = earlier.is_some_and(|earlier| earlier.fingerprint.is_like(&fingerprint));
        if is_like && kept.len() == fingerprint.slices.len() && also < Also::Recent {
            return Ok((fingerprint, None));
        }

        let same_surroundings = earlier.filter(|earlier| earlier.fingerprint.surroundings == fingerprint.surroundings);
        drop_renamed(client, &mut kept, same_surroundings.is_some()).await?;
        let stale = fingerprint.slices.iter().filter(|(number, _)| !kept.contains_key(number));
        let same_rights = same_surroundings.filter(|_| kept.contains_key(&ENTANGLED) && also < Also::Recent);
        let (draft, rights) = tokio::try_join!(
            biased;
            Draft::read(client, schemas, stale.map(|(number, version)| (*number, version.clone())).collect()),
            Rights::read(client, schemas, same_rights.map(|earlier| &earlier.rights)),
        )?;
        Ok((fingerprint, Some((kept, draft, rights))))
    })
    .await?;

    let Some((mut slices, draft, rights)) = changes else {
        return earlier.map(|earlier| earlier.at(fingerprint)).ok_or_else(unexpected_reply);
    };
    let known = earlier.into_iter().flat_map(|earlier| &earlier.slices);
    let replaced = known.filter(|(number, _)| !slices.contains_key(number)).map(|(_, slice)| &**slice);
    let texts = deparse::texts(client, &draft, replaced, also >= Also::Recent).await?;
    slices.extend(draft.finish(&texts));
    Ok(Reading::new(fingerprint, slices, rights))
}

/// Drops the slices that mention something that now has another name.
async fn drop_renamed(
    client: &Client,
    kept: &mut BTreeMap<SliceNumber, Arc<Slice>>,
    same_schemas: bool,
) -> Result<(), Trouble> {
    // A relation's name is in its own rows, and its schema's.
    let untouched: HashSet<Oid> =
        kept.values().filter(|_| same_schemas).flat_map(|it| &it.version.relations).copied().collect();
    let may_differ = |mention: &Mention| mention.catalog != PG_CLASS || !untouched.contains(&mention.oid);
    let mut names = Names::default();
    names
        .learn(client, kept.values().flat_map(|slice| slice.mentions.keys().copied()).filter(may_differ).collect())
        .await?;
    kept.retain(|_, slice| {
        slice.mentions.iter().all(|(mention, name)| !may_differ(mention) || names.of(*mention) == name)
    });
    Ok(())
}
