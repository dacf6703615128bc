//! What has been read of one epoch's catalog, and the rechecks that run beside the probe.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Address,
    catalog::{Also, CatalogReader, Moment, Reading},
};
use crate::{
    audit::snapshot::{Catalog, Trouble},
    verdict::{Epoch, FindingKind},
};

/// By now every backend has heard of a commit.
const CONFIRM_DELAY: Duration = Duration::from_millis(300);
/// Leaves a large catalog time to be read again within the minute.
const RECHECK_INTERVAL: Duration = Duration::from_secs(55);

pub(super) struct Known {
    pub(super) epoch: Epoch,
    reader: CatalogReader,
    reading: Option<Reading>,
    recheck: Option<AbortOnDropHandle<Result<Reading, Trouble>>>,
    confirm_at: Option<Instant>,
    recheck_at: Instant,
}

pub(super) struct Seen {
    pub(super) catalog: Arc<Catalog>,
    /// Whether any of it had to be read.
    pub(super) is_new: bool,
    /// How long PostgreSQL took to tell.
    pub(super) cost: Duration,
}

impl Known {
    pub(super) fn new(epoch: Epoch, address: &Address) -> Self {
        let (reader, recheck_at) = (CatalogReader::new(address), Instant::now() + RECHECK_INTERVAL);
        Self { epoch, reader, reading: None, recheck: None, confirm_at: None, recheck_at }
    }

    /// The catalog at `moment`, or later.
    pub(super) async fn catalog(
        &mut self,
        schemas: &BTreeSet<String>,
        moment: &Moment,
        address: &Address,
    ) -> Result<Seen, Trouble> {
        self.tend_recheck();
        let earlier = self.reading.as_ref();
        let is_current =
            |it: &&Reading| it.fingerprint.moment == *moment && *it.fingerprint.schemas == *schemas && it.is_whole();
        if let Some(current) = earlier.filter(is_current) {
            return Ok(Seen { catalog: current.catalog.clone(), is_new: false, cost: Duration::ZERO });
        }
        let read = match Box::pin(self.reader.read(schemas, earlier, Also::Unread)).await {
            // The pool is connected to another server than the probe: a proxy has switched.
            Ok(reading) if reading.fingerprint.moment.server_started != moment.server_started => {
                Err(FindingKind::HostSilent.into())
            }
            // Whether the server is gone is for the probe to say.
            Err(trouble) if trouble.kind == FindingKind::ConnectionLost => Err(FindingKind::HostSilent.into()),
            read => read,
        };
        let is_new = !earlier.zip(read.as_ref().ok()).is_some_and(|(old, new)| Arc::ptr_eq(&old.catalog, &new.catalog));
        if read.as_ref().is_err_and(|trouble: &Trouble| trouble.kind == FindingKind::HostSilent) {
            self.abandon_connections(address);
        }
        let reading = self.reading.insert(read?);
        if is_new {
            self.confirm_at.get_or_insert(Instant::now() + CONFIRM_DELAY);
        }
        Ok(Seen { catalog: reading.catalog.clone(), is_new, cost: reading.fingerprint.cost })
    }

    /// One that fails waits for next time.
    fn tend_recheck(&mut self) {
        let Some(reading) = &mut self.reading else { return };
        if let Some(running) = &mut self.recheck {
            let Some(finished) = running.now_or_never() else { return };
            self.recheck = None;
            finished.into_iter().flatten().for_each(|recheck| reading.adopt(recheck));
        }
        let now = Instant::now();
        let depth = if now >= self.recheck_at {
            self.recheck_at = now + RECHECK_INTERVAL;
            Also::Everything
        } else if self.confirm_at.take_if(|due| now >= *due).is_some() {
            Also::Recent
        } else {
            return;
        };
        let (reader, earlier) = (self.reader.clone(), reading.clone());
        let recheck = async move { reader.read(&earlier.fingerprint.schemas, Some(&earlier), depth).await };
        self.recheck = Some(AbortOnDropHandle::new(tokio::spawn(recheck)));
    }

    /// They may be stuck.
    pub(super) fn abandon_connections(&mut self, address: &Address) {
        (self.recheck, self.reader) = (None, CatalogReader::new(address));
    }
}
