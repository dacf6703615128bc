//! Reads the catalog on pooled connections: all of it once, and then only the slices that have changed.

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
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use bb8::{Pool, RunError};
use tokio_postgres::Client;

pub(super) use self::{authority::whole_authority, fingerprint::Fingerprint, reading::Reading};
use self::{draft::Draft, fingerprint::SliceNumber, mentions::Names, reading::Slice};
use super::{
    Address, STEP_DEADLINE,
    pool::FreshLogins,
    transaction::{CATALOG, read_only},
    trouble::step,
};
use crate::{
    audit::snapshot::{Scope, Trouble},
    verdict::FindingKind,
};

/// Readings that may disagree with the one before, until the observation counts as torn.
const REREADS: usize = 2;

/// Which unchanged slices a reading reads again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Recheck {
    Nothing,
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

    /// The catalog now. `probed` is a recent fingerprint, which is used if no transaction has ended since.
    pub(super) async fn read(
        &self,
        earlier: Option<&Reading>,
        probed: &Fingerprint,
        recheck: Recheck,
    ) -> Result<Reading, Trouble> {
        let client = self.pool.get().await.map_err(|error| match error {
            RunError::User(trouble) => trouble,
            RunError::TimedOut => FindingKind::HostSilent.into(),
        })?;
        let mut reading = Box::pin(refresh(&client, earlier, probed, recheck)).await?;
        for _ in 0..REREADS {
            // Names and texts ignore the snapshot, so they count only if a newer snapshot agrees.
            let newer = read_only(&client, CATALOG, reading.fingerprint.renewed(&client)).await?;
            if newer.is_like(&reading.fingerprint) {
                return Ok(reading);
            }
            let again = Box::pin(refresh(&client, Some(&reading), &newer, Recheck::Nothing)).await?;
            if again.agrees_with(&reading) {
                return Ok(again);
            }
            reading = again;
        }
        Err(FindingKind::CatalogChanging.into())
    }
}

/// Brings a reading up to one snapshot.
async fn refresh(
    client: &Client,
    earlier: Option<&Reading>,
    latest: &Fingerprint,
    recheck: Recheck,
) -> Result<Reading, Trouble> {
    let scope: &Arc<Scope> = &latest.scope;
    let known = earlier.map(|earlier| &earlier.slices);
    let (fingerprint, mut slices, draft, authority) = read_only(client, CATALOG, async {
        // These queries lock no user table, and a large catalog takes as long as it takes.
        let patience = step(client.batch_execute("SET LOCAL statement_timeout = '60s'"));
        let ((), fingerprint) = tokio::try_join!(biased; patience, latest.renewed(client))?;
        let kept = still_good(client, known, &fingerprint, recheck).await?;
        let stale = fingerprint.slices.iter().filter(|(number, _)| !kept.contains_key(number));
        let (draft, authority) = tokio::try_join!(
            biased;
            Draft::read(client, scope, stale.map(|(number, version)| (*number, version.clone())).collect()),
            authority::beyond_relations(client, scope),
        )?;
        Ok((fingerprint, kept, draft, authority))
    })
    .await?;

    let replaced = known.into_iter().flatten().filter(|(number, _)| !slices.contains_key(number));
    let texts = deparse::texts(client, &draft, replaced.map(|(_, slice)| &**slice), recheck).await?;
    slices.extend(draft.finish(&texts));
    Ok(Reading::new(fingerprint, slices, authority.into()))
}

/// The slices whose rows have not been written, and that mention nothing that has been renamed.
async fn still_good(
    client: &Client,
    known: Option<&BTreeMap<SliceNumber, Arc<Slice>>>,
    fingerprint: &Fingerprint,
    recheck: Recheck,
) -> Result<BTreeMap<SliceNumber, Arc<Slice>>, Trouble> {
    let mut kept = known.cloned().unwrap_or_default();
    kept.retain(|number, slice| {
        let is_due = recheck == Recheck::Everything || (recheck == Recheck::Recent && !slice.confirmed.load(Relaxed));
        !is_due && slice.is_whole() && fingerprint.slices.get(number) == Some(&slice.version)
    });
    let mut names = Names::default();
    names.learn(client, kept.values().flat_map(|slice| slice.mentions.keys().copied()).collect()).await?;
    kept.retain(|_, slice| slice.mentions.iter().all(|(mention, name)| names.of(*mention) == name));
    Ok(kept)
}
