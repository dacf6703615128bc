//! Brings a reading up to date, and makes sure that it is not torn.

use std::{collections::BTreeSet, sync::Arc};

use bb8::{Pool, RunError};
use tokio_postgres::Client;

use super::{
    fingerprint::Fingerprint,
    moment::Moment,
    plan::{Depth, ReadingPlan},
    reading::Reading,
};
use crate::{
    model::{ReadError, ReadErrorKind},
    postgres::{
        connect::{Address, FreshLogins, STEP_DEADLINE, step, unexpected_reply},
        transaction::{CATALOG, read_only},
    },
};

/// Readings that may disagree with the one before, until the observation counts as torn.
const REREADS: usize = 2;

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
        depth: Depth,
    ) -> Result<Reading, ReadError> {
        let client = self.pool.get().await.map_err(|error| match error {
            RunError::User(error) => error,
            RunError::TimedOut => ReadErrorKind::HostSilent.into(),
        })?;
        let mut reading = Box::pin(refresh(&client, schemas, earlier, depth)).await?;
        if earlier.is_some_and(|earlier| Arc::ptr_eq(&earlier.catalog, &reading.catalog)) {
            return Ok(reading);
        }
        // Names and texts ignore the snapshot, so they count only if a newer snapshot agrees.
        if read_only(&client, CATALOG, Moment::now(&client)).await? == reading.fingerprint.moment {
            reading.unsettled.clear();
            return Ok(reading);
        }
        for _ in 0..REREADS {
            let again = Box::pin(refresh(&client, schemas, Some(&reading), Depth::Changed)).await?;
            if Arc::ptr_eq(&again.catalog, &reading.catalog) || again.agrees_with(&reading) {
                return Ok(again);
            }
            reading = again;
        }
        Err(ReadErrorKind::CatalogChanging.into())
    }
}

/// Brings a reading up to one snapshot. If nothing that it holds has changed, its catalog is the earlier one's.
async fn refresh(
    client: &Client,
    schemas: &BTreeSet<String>,
    earlier: Option<&Reading>,
    depth: Depth,
) -> Result<Reading, ReadError> {
    let (fingerprint, plan, read) = read_only(client, CATALOG, async {
        // These queries lock no user table, and a large catalog takes as long as it takes.
        let patience = step(client.batch_execute("SET LOCAL statement_timeout = '60s'"));
        let take = Fingerprint::take(client, schemas, earlier.map(|earlier| &earlier.fingerprint));
        let ((), mut fingerprint) = tokio::try_join!(biased; patience, take)?;
        let mut plan = ReadingPlan::new(earlier, &fingerprint, depth);
        if plan.has_nothing_to_read(&fingerprint) {
            return Ok((fingerprint, plan, None));
        }
        let read = plan.read(client, &mut fingerprint).await?;
        Ok((fingerprint, plan, Some(read)))
    })
    .await?;
    match read {
        Some((draft, rights)) => plan.finish(client, fingerprint, draft, rights).await,
        None => {
            let earlier = earlier.ok_or_else(unexpected_reply)?;
            Ok(Reading { fingerprint, unsettled: BTreeSet::new(), ..earlier.clone() })
        }
    }
}
