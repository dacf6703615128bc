//! Keeps looking at one host: the probe, fresh logins, and the catalog when it has moved.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Address, Session,
    catalog::CatalogCache,
    journal::{self, Query, noted},
    probe::{Probe, Prober},
    wal::Positions,
};
use crate::{
    audit::snapshot::{Contents, Host, Scope, Sighting, Trouble},
    verdict::FindingKind,
};

/// Long enough to replace a session that was ended alone, and short enough to add little to a real outage.
const RECONNECT_DEADLINE: Duration = Duration::from_millis(250);
/// An old session outlives a switched proxy or a smart shutdown, so it is replaced this often.
const LOGIN_INTERVAL: Duration = Duration::from_secs(2);

/// One look at one host.
#[derive(Debug, Clone)]
pub struct Report {
    /// What was seen.
    pub host: Host,
    /// How far its WAL had got.
    pub positions: Positions,
    /// Nothing in it was read before this.
    pub began: Instant,
    /// Nor after this.
    pub ended: Instant,
    /// What was asked.
    pub queries: Vec<Query>,
    /// How long PostgreSQL worked to tell whether anything had changed.
    pub cost: Duration,
    /// How long it took to read what had, with any recheck that has ended since the last look.
    pub reading_cost: Duration,
    /// Whether a full reading has found a change that the fingerprint had not shown.
    pub missed_change: bool,
}

#[cfg(test)]
impl Report {
    /// A look that took no time, and saw nothing but this.
    pub(crate) fn instant(host: Host, at: Instant) -> Self {
        let (positions, queries, cost, reading_cost) = Default::default();
        Self { host, positions, began: at, ended: at, queries, cost, reading_cost, missed_change: false }
    }
}

/// Looks at one host, again and again.
pub struct Observer {
    address: Address,
    scope: Arc<Scope>,
    link: Option<Link>,
    prober: Prober,
    cache: Option<CatalogCache>,
    woken_early: bool,
}

/// The probe's session, and the one that is to replace it.
struct Link {
    session: Session,
    next_login: AbortOnDropHandle<Result<Session, Trouble>>,
    login_trouble: Option<Trouble>,
}

impl Observer {
    /// It connects at the first look.
    pub fn new(address: Address, scope: Arc<Scope>) -> Self {
        let address = address.for_observing();
        Self { address, scope, link: None, prober: Prober::default(), cache: None, woken_early: false }
    }

    /// Changes what is read, from the next look on. What has been read is kept.
    pub fn set_scope(&mut self, scope: Arc<Scope>) {
        self.scope = scope;
    }

    /// Looks once.
    pub async fn observe(&mut self) -> Report {
        let began = Instant::now();
        let (seen, queries) = journal::keep(self.look()).await;
        if let Err(trouble) = &seen
            && trouble.kind != FindingKind::LockHeld
        {
            // An open connection would hold up a smart shutdown, and a stuck one is no use.
            self.link = None;
            if let Some(cache) = &mut self.cache {
                cache.abandon_connections(&self.address);
            }
        }
        let work = self.cache.as_mut().map(CatalogCache::take_work).unwrap_or_default();
        let (sighting, positions, cost) = match seen {
            Ok((sighting, positions, cost)) => (Ok(Arc::new(sighting)), positions, cost),
            Err(trouble) => (Err(trouble), Positions::default(), Duration::ZERO),
        };
        Report {
            host: Host { name: self.address.name.clone(), sighting },
            positions,
            began,
            ended: Instant::now(),
            queries,
            cost: cost + work.checking,
            reading_cost: work.reading,
            missed_change: work.missed_change,
        }
    }

    /// Waits for `interval`, or until the socket closes. Never the latter twice running: a pooler
    /// that closes every session must not cause a storm of logins.
    pub async fn rest(&mut self, interval: Duration) {
        self.woken_early = match &self.link {
            Some(link) if !self.woken_early => timeout(interval, link.session.ended()).await.is_ok(),
            _ => {
                tokio::time::sleep(interval).await;
                false
            }
        };
    }

    /// What is there, and what the probes cost.
    async fn look(&mut self) -> Result<(Sighting, Positions, Duration), Trouble> {
        let mut seen = self.probe().await?;
        let epoch = seen.server.epoch.clone();
        self.cache.take_if(|cache| cache.epoch != epoch || seen.database.is_none());
        let (mut catalog, mut cost) = (None, Duration::ZERO);
        if let Some(database) = &seen.database {
            let origin = database.moment.origin;
            let cache = self.cache.get_or_insert_with(|| CatalogCache::new(epoch.clone(), &self.address));
            let read = cache.catalog(&self.scope.schemas, &database.moment, &self.address).await;
            cost = database.cost;
            if read.as_ref().map_or(true, |read| read.is_new) {
                // Again, so that the ledgers are no older than the catalog.
                seen = self.probe().await?;
            }
            let is_of_this_database =
                seen.server.epoch == epoch && seen.database.as_ref().is_some_and(|it| it.moment.origin == origin);
            catalog = Some(if is_of_this_database {
                read.map(|read| read.catalog)
            } else {
                Err(FindingKind::CatalogChanging.into())
            });
        }
        let contents = seen.database.zip(catalog).map(|(database, catalog)| Contents {
            scope: self.scope.clone(),
            histories: database.ledgers.histories,
            capabilities: database.ledgers.capabilities,
            catalog,
        });
        let login_trouble = self.link.as_ref().and_then(|link| link.login_trouble.clone());
        Ok((Sighting { server: seen.server, contents, login_trouble }, seen.positions, cost))
    }

    async fn probe(&mut self) -> Result<Probe, Trouble> {
        self.take_fresh_login();
        let session = match &mut self.link {
            None => noted("connect", Session::open(&self.address)).await?,
            Some(link) => match self.prober.probe(&link.session, &self.scope).await {
                // It may be only this session that was ended.
                Err(lost) if lost.kind == FindingKind::ConnectionLost => {
                    timeout(RECONNECT_DEADLINE, noted("connect", Session::open(&self.address)))
                        .await
                        .map_err(|_| lost)??
                }
                answer => return answer,
            },
        };
        let link = self.link.insert(Link::new(session, &self.address));
        self.prober.probe(&link.session, &self.scope).await
    }

    fn take_fresh_login(&mut self) {
        use FindingKind::*;
        let Some(link) = &mut self.link else { return };
        match (&mut link.next_login).now_or_never() {
            None => {}
            Some(Ok(Ok(session))) => *link = Link::new(session, &self.address),
            // Open pools still work when the slots are full, the auditor's credentials are being rotated, or the
            // login never left this process.
            Some(Ok(Err(trouble)))
                if trouble.is_own()
                    || matches!(
                        trouble.kind,
                        ConnectionSlotsFull | PasswordRefused | ClientCertificateRefused | HostSilent
                    ) =>
            {
                link.next_login = login_later(
                    &self.address,
                    if trouble.kind == HostSilent { Duration::ZERO } else { LOGIN_INTERVAL },
                );
                link.login_trouble = Some(trouble);
            }
            // The old session no longer speaks for the address. The next login settles it.
            Some(_) => self.link = None,
        }
    }
}

impl Link {
    fn new(session: Session, address: &Address) -> Self {
        Self { session, next_login: login_later(address, LOGIN_INTERVAL), login_trouble: None }
    }
}

fn login_later(address: &Address, delay: Duration) -> AbortOnDropHandle<Result<Session, Trouble>> {
    let address = address.clone();
    AbortOnDropHandle::new(tokio::spawn(async move {
        tokio::time::sleep(delay).await;
        Session::open(&address).await
    }))
}
