//! What has been read of one epoch's catalog, and the rechecks that run beside the probe.

use std::{collections::BTreeSet, mem, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::{apart::apart, deparse::Printing, moment::Moment, plan::Depth, reader::read, reading::Reading};
use crate::{
    model::{Catalog, ReadError, ReadErrorKind, verdict::Epoch},
    postgres::connect::{Address, CatalogConnection, Pool, Session},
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
/// The full readings of all the targets on a host may take one part in this many of the time.
const FULL_SHARE: u32 = 100;

pub(in crate::postgres) struct CatalogCache {
    pub(in crate::postgres) epoch: Epoch,
    address: Address,
    pool: Pool,
    reading: Option<Reading>,
    /// The recheck that runs in the background, which no verdict waits on.
    running: Option<(Recheck, AbortOnDropHandle<Outcome>)>,
    /// When a reading last found anything changed.
    changed_at: Instant,
    confirm_allowed_at: Instant,
    /// Whether the last poll had news, and so made no recheck on the probe's session.
    has_put_off_recheck: bool,
    /// Whether the last poll found that no transaction had ended.
    was_quiet: bool,
    /// When the last recheck of everything ended, and how long it took.
    last_full: (Instant, Duration),
    has_rechecked: bool,
    work: Work,
}

/// How far a reading must spare its host.
#[derive(Clone, Copy)]
pub struct Thrift {
    /// Whether the pool is not to log in: the last fresh login failed, or the host's connections must be spared.
    pub avoids_logins: bool,
    /// How many targets divide the host's budget.
    pub targets: u32,
}

/// A reading that checks the one in use.
#[derive(Clone)]
struct Recheck {
    depth: Depth,
    start: Reading,
    changed_at: Instant,
}

/// What a recheck found, and how long it took.
type Outcome = (Result<Reading, ReadError>, Duration);

impl Recheck {
    async fn run(self, client: CatalogConnection, printing: Printing<'static>) -> Outcome {
        if self.start.awaits_confirmation() {
            sleep_until(self.changed_at + CONFIRM_DELAY).await;
        }
        let began = Instant::now();
        let Self { depth, start, .. } = self;
        let found =
            apart(async move { read(&client, &start.fingerprint.schemas, Some(&start), depth, printing).await });
        (found.await, began.elapsed())
    }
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
            address: address.clone(),
            pool: Pool::new(address),
            reading: None,
            running: None,
            changed_at: now,
            confirm_allowed_at: now,
            has_put_off_recheck: false,
            was_quiet: false,
            last_full: (now, Duration::ZERO),
            has_rechecked: false,
            work: Work::default(),
        }
    }

    /// The catalog at `moment`, or later. It is read on the probe's `session` when the pool has no connection to give, so
    /// one session is enough to stay ready.
    pub(in crate::postgres) async fn catalog(
        &mut self,
        schemas: &BTreeSet<String>,
        moment: &Moment,
        session: &Arc<Session>,
        thrift: Thrift,
    ) -> Result<Seen, ReadError> {
        self.finish_recheck();
        let is_current = self.reading.as_ref().is_some_and(|reading| reading.is_current(schemas, moment));
        // A digest saves work when nothing has changed, and delays the news when something has. After a quiet poll
        // there is room in the budget, unless other targets share it.
        let was_quiet = mem::replace(&mut self.was_quiet, is_current);
        if let Some(reading) = self.reading.as_mut().filter(|_| was_quiet && !is_current && thrift.targets == 1) {
            reading.fingerprint.skip_next_digest();
        }
        let seen = match self.reading.as_ref().filter(|_| is_current) {
            Some(current) => Seen { catalog: current.catalog.clone(), is_new: false },
            None => self.read(schemas, moment, session, thrift).await?,
        };
        // On the probe's session a recheck holds up the report, so news goes first, unless every poll has some.
        // The first recheck is of everything, and stays in the poll that a crowded host's targets take turns to make.
        let can_use_pool = self.can_use_pool(thrift);
        self.has_put_off_recheck = seen.is_new && !can_use_pool && self.has_rechecked && !self.has_put_off_recheck;
        if !self.has_put_off_recheck
            && let Some(recheck) = self.due_recheck(thrift)
        {
            if can_use_pool {
                self.start_recheck(recheck);
            } else {
                let outcome = recheck.clone().run(CatalogConnection::Session(session.clone()), Printing::Urgent).await;
                self.conclude(&recheck, outcome);
            }
        }
        Ok(seen)
    }

    pub(in crate::postgres) fn take_work(&mut self) -> Work {
        mem::take(&mut self.work)
    }

    /// Replaces the pool: after a timeout its connections may never answer.
    pub(in crate::postgres) fn abandon_connections(&mut self) {
        if let Some(((recheck, _), reading)) = self.running.take().zip(self.reading.as_mut()) {
            reading.has_new_names |= recheck.start.has_new_names;
        }
        self.pool = Pool::new(&self.address);
    }

    fn can_use_pool(&self, thrift: Thrift) -> bool {
        !(thrift.avoids_logins && self.pool.has_none_idle())
    }

    async fn read(
        &mut self,
        schemas: &BTreeSet<String>,
        moment: &Moment,
        session: &Arc<Session>,
        thrift: Thrift,
    ) -> Result<Seen, ReadError> {
        use ReadErrorKind::{ConnectionLost, HostSilent, PoolSwitched, PooledConnectionLost};
        let mut pooled = None;
        if self.can_use_pool(thrift) {
            // If the server has just stopped, the pool would wait out its deadline, and hold up the closing.
            pooled = tokio::select! {
                biased;
                connection = self.pool.get() => connection.ok(),
                () = session.ended() => None,
            };
            if pooled.is_none() {
                self.abandon_connections();
            }
        }
        let client = pooled.unwrap_or_else(|| CatalogConnection::Session(session.clone()));
        let (earlier, began) = (self.reading.as_ref(), Instant::now());
        let read = if earlier.is_some() {
            Box::pin(read(&client, schemas, earlier, Depth::Unread, Printing::Urgent)).await
        } else {
            apart(first_reading(client, session.clone(), schemas.clone())).await
        };
        let read = match read {
            Ok(reading) if reading.fingerprint.moment.origin != moment.origin => Err(PoolSwitched.into()),
            Err(error) if error.kind == ConnectionLost => Err(PooledConnectionLost.into()),
            read => read,
        };
        let reading = match read {
            Ok(reading) => reading,
            Err(error) if matches!(error.kind, HostSilent | PoolSwitched | PooledConnectionLost) => {
                self.abandon_connections();
                return Err(error);
            }
            Err(error) => {
                self.work.reading += began.elapsed();
                return Err(error);
            }
        };
        let is_new = earlier.is_none_or(|earlier| !Arc::ptr_eq(&earlier.catalog, &reading.catalog));
        match earlier {
            Some(earlier) if !is_new && reading.changes == earlier.changes => {
                self.work.checking += reading.fingerprint.cost
            }
            Some(_) => {
                self.work.reading += began.elapsed();
                self.changed_at = Instant::now();
            }
            None => self.changed_at = Instant::now(),
        }
        Ok(Seen { catalog: self.reading.insert(reading).catalog.clone(), is_new })
    }

    fn due_recheck(&mut self, thrift: Thrift) -> Option<Recheck> {
        let reading = self.reading.as_mut().filter(|_| self.running.is_none())?;
        let now = Instant::now();
        let has_texts_to_print = reading.slices.values().any(|slice| slice.is_left_to_recheck);
        // A full reading can tell a missed change from a lagging name only once the names have been confirmed.
        let grace = if reading.has_new_names { FULL_GRACE } else { Duration::ZERO };
        let (ended, cost) = self.last_full;
        let depth = if now >= ended + FULL_INTERVAL.max(cost * FULL_SHARE * thrift.targets) + grace {
            Depth::Everything
        } else if has_texts_to_print || (reading.awaits_confirmation() && now >= self.confirm_allowed_at) {
            Depth::Unconfirmed
        } else {
            return None;
        };
        let start = reading.clone();
        reading.has_new_names = false;
        Some(Recheck { depth, start, changed_at: self.changed_at })
    }

    fn start_recheck(&mut self, recheck: Recheck) {
        let (pool, copy) = (self.pool.clone(), recheck.clone());
        let task = tokio::spawn(async move {
            match pool.get().await {
                Ok(client) => copy.run(client, Printing::Unhurried).await,
                Err(error) => (Err(error), Duration::ZERO),
            }
        });
        self.running = Some((recheck, AbortOnDropHandle::new(task)));
    }

    fn finish_recheck(&mut self) {
        let Some((recheck, task)) = self.running.take_if(|(_, task)| task.is_finished()) else { return };
        let Some(Ok(outcome)) = task.now_or_never() else { return };
        if outcome.0.as_ref().is_err_and(|error| error.kind == ReadErrorKind::HostSilent) {
            self.abandon_connections();
        }
        self.conclude(&recheck, outcome);
    }

    fn conclude(&mut self, Recheck { depth, start, .. }: &Recheck, (found, cost): Outcome) {
        let Some(reading) = &mut self.reading else { return };
        match found {
            Ok(found) => self.work.missed_change |= reading.hold_to(start, &found),
            Err(_) => reading.has_new_names |= start.has_new_names,
        }
        let now = Instant::now();
        let is_first = !mem::replace(&mut self.has_rechecked, true);
        if !is_first {
            self.work.reading += cost;
        }
        // The first recheck confirms the first reading, and so is of everything too.
        if *depth == Depth::Everything || is_first {
            self.last_full = (now, cost);
        } else {
            self.confirm_allowed_at = now + CONFIRM_REST.max(cost * CONFIRM_SHARE);
        }
    }
}

/// It has no lease to put at risk, and the probe's session has nothing to do until it ends.
async fn first_reading(
    client: CatalogConnection,
    session: Arc<Session>,
    schemas: BTreeSet<String>,
) -> Result<Reading, ReadError> {
    let printing = match client {
        CatalogConnection::Pooled(_) => Printing::HelpedBy(&session),
        CatalogConnection::Session(_) => Printing::Unhurried,
    };
    read(&client, &schemas, None, Depth::Unread, printing).await
}
