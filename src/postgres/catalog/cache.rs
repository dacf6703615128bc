//! What has been read of one epoch's catalog, and the rechecks that run beside the probe.

use std::{collections::BTreeSet, mem, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::{moment::Moment, plan::Depth, reader::CatalogReader, reading::Reading};
use crate::{
    model::{Catalog, ReadError, ReadErrorKind, verdict::Epoch},
    postgres::connect::Address,
};

/// Names and texts come from per-backend caches, which can lag a commit, so they are read again after this delay.
const CONFIRM_DELAY: Duration = Duration::from_millis(300);
/// The least rest between second readings. It is well within a lease, since one of them may have something to mend.
const CONFIRM_REST: Duration = Duration::from_secs(2);
/// A long second reading is followed by a rest this many times as long.
const CONFIRM_SHARE: u32 = 20;
/// A full reading is a safety net under the fingerprint, and should find nothing.
const FULL_INTERVAL: Duration = Duration::from_secs(55);
/// How long a full reading that is due waits for a pause in the changes.
const FULL_GRACE: Duration = Duration::from_secs(5);
/// Full readings may take one part in this many of the time.
const FULL_SHARE: u32 = 100;

pub(in crate::postgres) struct CatalogCache {
    pub(in crate::postgres) epoch: Epoch,
    reader: CatalogReader,
    reading: Option<Reading>,
    recheck: Option<Recheck>,
    confirm_allowed_at: Instant,
    full_due_at: Instant,
    has_rechecked: bool,
    work: Work,
}

/// A reading in the background, which no verdict waits on.
struct Recheck {
    depth: Depth,
    start: Reading,
    task: AbortOnDropHandle<(Result<Reading, ReadError>, Duration)>,
}

/// The work that polling has caused PostgreSQL.
#[derive(Debug, Clone, Default)]
pub struct Work {
    /// How long it worked to tell that nothing had changed.
    pub checking: Duration,
    /// How long readings took. The first reading and its recheck, which are made once, are left out.
    pub reading: Duration,
    /// Whether a full reading found a change that the fingerprint had not shown.
    pub missed_change: bool,
}

/// The catalog, as the cache gives it.
pub struct Seen {
    /// It is the same `Arc` for as long as nothing in it changes.
    pub catalog: Arc<Catalog>,
    /// Whether any of it had to be read.
    pub is_new: bool,
}

impl CatalogCache {
    pub(in crate::postgres) fn new(epoch: Epoch, address: &Address) -> Self {
        let now = Instant::now();
        Self {
            epoch,
            reader: CatalogReader::new(address),
            reading: None,
            recheck: None,
            confirm_allowed_at: now,
            full_due_at: now + FULL_INTERVAL,
            has_rechecked: false,
            work: Work::default(),
        }
    }

    /// The catalog at `moment`, or later.
    pub(in crate::postgres) async fn catalog(
        &mut self,
        schemas: &BTreeSet<String>,
        moment: &Moment,
        address: &Address,
    ) -> Result<Seen, ReadError> {
        self.finish_recheck();
        let seen = match self.reading.as_ref().filter(|reading| reading.is_current(schemas, moment)) {
            Some(current) => Seen { catalog: current.catalog.clone(), is_new: false },
            None => self.read(schemas, moment, address).await?,
        };
        self.start_recheck();
        Ok(seen)
    }

    pub(in crate::postgres) fn take_work(&mut self) -> Work {
        mem::take(&mut self.work)
    }

    /// Replaces the pool: after a timeout its connections may never answer.
    pub(in crate::postgres) fn abandon_connections(&mut self, address: &Address) {
        if let Some((recheck, reading)) = self.recheck.take().zip(self.reading.as_mut()) {
            reading.has_new_names |= recheck.start.has_new_names;
        }
        self.reader = CatalogReader::new(address);
    }

    async fn read(
        &mut self,
        schemas: &BTreeSet<String>,
        moment: &Moment,
        address: &Address,
    ) -> Result<Seen, ReadError> {
        use ReadErrorKind::{ConnectionLost, HostSilent, PoolSwitched, PooledConnectionLost};
        let (earlier, began) = (self.reading.as_ref(), Instant::now());
        let read = match Box::pin(self.reader.read(schemas, earlier, Depth::Unread)).await {
            Ok(reading) if reading.fingerprint.moment.origin != moment.origin => Err(PoolSwitched.into()),
            Err(error) if error.kind == ConnectionLost => Err(PooledConnectionLost.into()),
            read => read,
        };
        let reading = match read {
            Ok(reading) => reading,
            Err(error) if matches!(error.kind, HostSilent | PoolSwitched | PooledConnectionLost) => {
                self.abandon_connections(address);
                return Err(error);
            }
            Err(error) => {
                self.work.reading += began.elapsed();
                return Err(error);
            }
        };
        let is_new = earlier.is_none_or(|earlier| !Arc::ptr_eq(&earlier.catalog, &reading.catalog));
        if let Some(earlier) = earlier {
            if is_new || reading.changes != earlier.changes {
                self.work.reading += began.elapsed();
            } else {
                self.work.checking += reading.fingerprint.cost;
            }
        }
        Ok(Seen { catalog: self.reading.insert(reading).catalog.clone(), is_new })
    }

    fn start_recheck(&mut self) {
        let Some(reading) = self.reading.as_mut().filter(|_| self.recheck.is_none()) else { return };
        let now = Instant::now();
        let awaits_confirmation = reading.has_new_names || !reading.unconfirmed.is_empty();
        // A full reading can tell a missed change from a lagging name only once the names have been confirmed.
        let grace = if reading.has_new_names { FULL_GRACE } else { Duration::ZERO };
        let depth = if now >= self.full_due_at + grace {
            Depth::Everything
        } else if awaits_confirmation && now >= self.confirm_allowed_at {
            Depth::Unconfirmed
        } else {
            return;
        };
        let start = reading.clone();
        reading.has_new_names = false;
        let (reader, earlier) = (self.reader.clone(), start.clone());
        let task = tokio::spawn(async move {
            if awaits_confirmation {
                sleep(CONFIRM_DELAY).await;
            }
            let began = Instant::now();
            (reader.read(&earlier.fingerprint.schemas, Some(&earlier), depth).await, began.elapsed())
        });
        self.recheck = Some(Recheck { depth, start, task: AbortOnDropHandle::new(task) });
    }

    fn finish_recheck(&mut self) {
        let Some(Recheck { depth, start, task }) = self.recheck.take_if(|recheck| recheck.task.is_finished()) else {
            return;
        };
        let Some((Ok((found, cost)), reading)) = task.now_or_never().zip(self.reading.as_mut()) else { return };
        match found {
            Ok(found) => self.work.missed_change |= reading.hold_to(&start, &found),
            Err(_) => reading.has_new_names |= start.has_new_names,
        }
        let now = Instant::now();
        let is_first = !mem::replace(&mut self.has_rechecked, true);
        if !is_first {
            self.work.reading += cost;
        }
        if depth == Depth::Everything {
            self.full_due_at = now + FULL_INTERVAL.max(cost * FULL_SHARE);
        } else if !is_first {
            self.confirm_allowed_at = now + CONFIRM_REST.max(cost * CONFIRM_SHARE);
        }
    }
}
