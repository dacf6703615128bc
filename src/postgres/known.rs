//! What has been read of one epoch's catalog, and the rechecks that run beside the probe.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Address,
    catalog::{CatalogReader, Fingerprint, Reading, Recheck},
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

impl Known {
    pub(super) fn new(epoch: Epoch, address: &Address) -> Self {
        let (reader, recheck_at) = (CatalogReader::new(address), Instant::now() + RECHECK_INTERVAL);
        Self { epoch, reader, reading: None, recheck: None, confirm_at: None, recheck_at }
    }

    /// The catalog, if all of it has been read and it has not moved since.
    pub(super) fn catalog_at(&mut self, fingerprint: &Fingerprint) -> Option<Arc<Catalog>> {
        self.tend_recheck(fingerprint);
        let reading = self.reading.as_ref().filter(|reading| reading.fingerprint.is_like(fingerprint))?;
        reading.is_whole().then(|| reading.catalog.clone())
    }

    pub(super) async fn read(&mut self, probed: &Fingerprint, address: &Address) -> Result<Arc<Catalog>, Trouble> {
        let read = match Box::pin(self.reader.read(self.reading.as_ref(), probed, Recheck::Nothing)).await {
            // The pool is connected to another server than the probe: a proxy has switched.
            Ok(reading) if !reading.fingerprint.is_of_the_same_server(probed) => Err(FindingKind::HostSilent.into()),
            // Whether the server is gone is for the probe to say.
            Err(trouble) if trouble.kind == FindingKind::ConnectionLost => Err(FindingKind::HostSilent.into()),
            read => read,
        };
        if read.as_ref().is_err_and(|trouble: &Trouble| trouble.kind == FindingKind::HostSilent) {
            self.abandon_connections(address);
        }
        let reading = self.reading.insert(read?);
        self.confirm_at.get_or_insert(Instant::now() + CONFIRM_DELAY);
        Ok(reading.catalog.clone())
    }

    /// One that fails waits for next time.
    fn tend_recheck(&mut self, probed: &Fingerprint) {
        let Some(reading) = &mut self.reading else { return };
        if let Some(running) = &mut self.recheck {
            let Some(finished) = running.now_or_never() else { return };
            self.recheck = None;
            finished.into_iter().flatten().for_each(|recheck| reading.adopt(recheck));
        }
        let now = Instant::now();
        let depth = if now >= self.recheck_at {
            self.recheck_at = now + RECHECK_INTERVAL;
            Recheck::Everything
        } else if self.confirm_at.take_if(|due| now >= *due).is_some() {
            Recheck::Recent
        } else {
            return;
        };
        let (reader, earlier, probed) = (self.reader.clone(), reading.clone(), probed.clone());
        let recheck = async move { reader.read(Some(&earlier), &probed, depth).await };
        self.recheck = Some(AbortOnDropHandle::new(tokio::spawn(recheck)));
    }

    /// They may be stuck.
    pub(super) fn abandon_connections(&mut self, address: &Address) {
        (self.recheck, self.reader) = (None, CatalogReader::new(address));
    }
}
