//! Keeps looking at one host: the probe, fresh logins, and the catalog when it has moved.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Address, Session,
    journal::{self, Query, noted},
    known::Known,
    probe::{Probe, Refused, probe},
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
    /// Nothing in it was read before this.
    pub began: Instant,
    /// Nor after this.
    pub ended: Instant,
    /// What was asked.
    pub queries: Vec<Query>,
    /// How long PostgreSQL worked on the probe.
    pub cost: Duration,
}

/// Looks at one host, again and again.
pub struct Observer {
    address: Address,
    scope: Arc<Scope>,
    link: Option<Link>,
    known: Option<Known>,
    woken_early: bool,
}

/// The probe's session, and the one that is to replace it.
struct Link {
    session: Session,
    refused: Refused,
    next_login: AbortOnDropHandle<Result<Session, Trouble>>,
    login_trouble: Option<Trouble>,
}

impl Observer {
    /// It connects at the first look.
    pub fn new(address: Address, scope: Arc<Scope>) -> Self {
        Self { address, scope, link: None, known: None, woken_early: false }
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
            self.known.iter_mut().for_each(|known| known.abandon_connections(&self.address));
        }
        let cost = seen.as_ref().map_or(Duration::ZERO, |(_, cost)| *cost);
        Report {
            host: Host { name: self.address.name.clone(), sighting: seen.map(|(sighting, _)| Arc::new(sighting)) },
            began,
            ended: Instant::now(),
            queries,
            cost,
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

    async fn look(&mut self) -> Result<(Sighting, Duration), Trouble> {
        let mut seen = self.probe().await?;
        let epoch = seen.server.epoch.clone();
        self.known.take_if(|known| known.epoch != epoch || seen.ledgers.is_none());
        let (mut catalog, mut cost) = (None, Duration::ZERO);
        if let Some(ledgers) = &seen.ledgers {
            let known = self.known.get_or_insert_with(|| Known::new(epoch.clone(), &self.address));
            let read = known.catalog(&self.scope.schemas, &ledgers.moment, &self.address).await;
            cost = ledgers.cost + read.as_ref().map_or(Duration::ZERO, |read| read.cost);
            if read.as_ref().map_or(true, |read| read.is_new) {
                // Again, so that the ledgers are no older than the catalog.
                seen = self.probe().await?;
            }
            let is_of_this_epoch = seen.server.epoch == epoch;
            catalog = Some(if is_of_this_epoch {
                read.map(|read| read.catalog)
            } else {
                Err(FindingKind::CatalogChanging.into())
            });
        }
        let contents = seen.ledgers.zip(catalog).map(|(ledgers, catalog)| Contents {
            scope: self.scope.clone(),
            histories: ledgers.histories,
            capabilities: ledgers.capabilities,
            catalog,
        });
        let login_trouble = self.link.as_ref().and_then(|link| link.login_trouble.clone());
        Ok((Sighting { server: seen.server, contents, login_trouble }, cost))
    }

    async fn probe(&mut self) -> Result<Probe, Trouble> {
        self.take_fresh_login();
        let session = match &mut self.link {
            None => noted("connect", Session::open(&self.address)).await?,
            Some(link) => match probe(&link.session, &self.scope, &mut link.refused).await {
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
        probe(&link.session, &self.scope, &mut link.refused).await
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
        Self {
            session,
            refused: Refused::default(),
            next_login: login_later(address, LOGIN_INTERVAL),
            login_trouble: None,
        }
    }
}

fn login_later(address: &Address, delay: Duration) -> AbortOnDropHandle<Result<Session, Trouble>> {
    let address = address.clone();
    AbortOnDropHandle::new(tokio::spawn(async move {
        tokio::time::sleep(delay).await;
        Session::open(&address).await
    }))
}
