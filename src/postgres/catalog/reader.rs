//! Brings a reading up to date, and makes sure that it is not torn.

use std::{collections::BTreeSet, sync::Arc};

use tokio_postgres::Client;

use super::{
    deparse::Printing,
    fingerprint::Fingerprint,
    moment::Moment,
    plan::{Depth, ReadingPlan},
    reading::Reading,
};
use crate::{
    model::{ReadError, ReadErrorKind},
    postgres::{
        connect::{step, unexpected_reply},
        transaction::{CATALOG, read_only},
    },
};

/// Readings that may disagree with the one before, until the observation counts as torn.
const REREADS: usize = 2;

/// The catalog now.
pub(super) async fn read(
    client: &Client,
    schemas: &BTreeSet<String>,
    earlier: Option<&Reading>,
    depth: Depth,
    printing: Printing<'_>,
) -> Result<Reading, ReadError> {
    let mut reading = Box::pin(refresh(client, schemas, earlier, depth, printing)).await?;
    if earlier.is_some_and(|earlier| Arc::ptr_eq(&earlier.catalog, &reading.catalog)) {
        return Ok(reading);
    }
    // Names and texts ignore the snapshot, so they count only if a newer snapshot agrees.
    if reading.fingerprint.holds_at(&read_only(client, CATALOG, Moment::now(client)).await?) {
        reading.unsettled.clear();
        return Ok(reading);
    }
    for _ in 0..REREADS {
        let again = Box::pin(refresh(client, schemas, Some(&reading), Depth::Changed, printing)).await?;
        if Arc::ptr_eq(&again.catalog, &reading.catalog) || again.agrees_with(&reading) {
            return Ok(again);
        }
        reading = again;
    }
    Err(ReadErrorKind::CatalogChanging.into())
}

/// Brings a reading up to one snapshot. If nothing that it holds has changed, its catalog is the earlier one's.
async fn refresh(
    client: &Client,
    schemas: &BTreeSet<String>,
    earlier: Option<&Reading>,
    depth: Depth,
    printing: Printing<'_>,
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
        Some((draft, rights)) => plan.finish(client, fingerprint, draft, rights, printing).await,
        None => {
            let earlier = earlier.ok_or_else(unexpected_reply)?;
            Ok(Reading { fingerprint, unsettled: BTreeSet::new(), ..earlier.clone() })
        }
    }
}
