//! What has been read of one epoch's catalog, and the rechecks that run beside the probe.

use std::{collections::BTreeSet, mem, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::{
    apart::apart,
    deparse::Printing,
    moment::Moment,
    plan::Depth,
    reader::read,
    reading::Reading,
    schedule::{Due, LooseEnds, Schedule},
};
use crate::{
    model::{Catalog, ReadError, ReadErrorKind, verdict::Epoch},
    postgres::connect::{Address, CatalogConnection, Pool, Session},
};

pub(in crate::postgres) struct CatalogCache {
    pub(in crate::postgres) epoch: Epoch,
    address: Address,
    pool: Pool,
    reading: Option<Reading>,
    /// The recheck that runs in the background, which no verdict waits on.
    running: Option<(Recheck, AbortOnDropHandle<RecheckResult>)>,
    schedule: Schedule,
    /// Whether the last poll found that no transaction had ended.
    was_quiet: bool,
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
    due: Due,
    start: Reading,
}

/// What a recheck found, and how long it took.
type RecheckResult = (Result<Reading, ReadError>, Duration);

impl Recheck {
    async fn run(self, client: CatalogConnection, printing: Printing<'static>) -> RecheckResult {
        let Self { due: Due { depth, at }, start } = self;
        sleep_until(at).await;
        let began = Instant::now();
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
    /// How long the readings of changes took. The first reading and its recheck, which are made once, are left out.
    pub reading: Duration,
    /// How long a recheck of everything took.
    pub full_reading: Duration,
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
        Self {
            epoch,
            address: address.clone(),
            pool: Pool::new(address),
            reading: None,
            running: None,
            schedule: Schedule::new(Instant::now()),
            was_quiet: false,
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
        let can_use_pool = self.can_use_pool(thrift);
        if !self.schedule.puts_off(seen.is_new && !can_use_pool)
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
                self.schedule.note_change(Instant::now());
            }
            None => self.schedule.note_change(Instant::now()),
        }
        Ok(Seen { catalog: self.reading.insert(reading).catalog.clone(), is_new })
    }

    fn due_recheck(&mut self, thrift: Thrift) -> Option<Recheck> {
        let reading = self.reading.as_mut().filter(|_| self.running.is_none())?;
        let left = LooseEnds {
            texts_to_print: reading.slices.values().any(|slice| slice.is_left_to_recheck),
            new_names: reading.has_new_names,
            unconfirmed_slices: !reading.unconfirmed.is_empty(),
        };
        let due = self.schedule.due(left, thrift.targets, Instant::now())?;
        let start = reading.clone();
        reading.has_new_names = false;
        Some(Recheck { due, start })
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

    fn conclude(&mut self, Recheck { due, start }: &Recheck, (found, cost): RecheckResult) {
        let Some(reading) = &mut self.reading else { return };
        match found {
            Ok(found) => self.work.missed_change |= reading.hold_to(start, &found),
            Err(_) => reading.has_new_names |= start.has_new_names,
        }
        let counted = self.schedule.note_recheck(due.depth, cost, Instant::now());
        if due.depth == Depth::Everything {
            self.work.full_reading += counted;
        } else {
            self.work.reading += counted;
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
