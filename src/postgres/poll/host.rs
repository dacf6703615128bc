//! A real PostgreSQL server, as an observer sees it.

use std::sync::Arc;

use super::{
    access::HostAccess,
    probe::{Probe, Prober, may_log_in},
    revoked::Revoked,
    share::{SharedStates, StateShare},
};
use crate::{
    model::{HostName, ReadError, Scope, verdict::Epoch},
    postgres::{
        catalog::{CatalogCache, Moment, Seen, Thrift, Work},
        connect::{Address, Session},
        journal::noted,
    },
};

/// One host of a database URL, and what has been learnt of it.
pub struct PostgresHost {
    address: Address,
    prober: Prober,
    cache: Option<CatalogCache>,
    closed_to_probe: Revoked,
    closed_to_reader: Revoked,
}

/// A session that only [`PostgresHost`] can use, so that holding one gives no way to run a statement.
pub struct ProbeSession(Arc<Session>);

impl PostgresHost {
    /// It does not connect yet.
    pub fn new(address: Address) -> Self {
        Self::sharing(address, SharedStates::default())
    }

    /// The same, for one of several databases that may be on the host.
    pub fn sharing(address: Address, shared: SharedStates) -> Self {
        Self {
            prober: Prober::new(StateShare::new(shared, address.name.clone())),
            address: address.for_observing(),
            cache: None,
            closed_to_probe: Revoked::default(),
            closed_to_reader: Revoked::default(),
        }
    }
}

impl HostAccess for PostgresHost {
    type Session = ProbeSession;

    fn name(&self) -> &HostName {
        &self.address.name
    }

    fn log_in(&self) -> impl Future<Output = Result<ProbeSession, ReadError>> + Send + use<> {
        let address = self.address.clone();
        async move { noted("connect", Session::open(&address)).await.map(|session| ProbeSession(session.into())) }
    }

    async fn ended(session: &ProbeSession) {
        session.0.ended().await;
    }

    fn leads_elsewhere(&self, session: &ProbeSession) -> bool {
        session.0.is_left_behind_by(&self.address)
    }

    async fn may_log_in(session: &ProbeSession) -> bool {
        may_log_in(&session.0).await.unwrap_or(false)
    }

    async fn probe(&mut self, session: &ProbeSession, scope: &Scope) -> Result<Probe, ReadError> {
        let probe = self.closed_to_probe.guard(&session.0, Box::pin(self.prober.probe(&session.0, scope))).await?;
        // What was read of one run of a primary says nothing of another, or of a standby.
        self.cache.take_if(|cache| cache.epoch != probe.server.epoch || probe.database.is_none());
        Ok(probe)
    }

    async fn catalog(
        &mut self,
        session: &ProbeSession,
        thrift: Thrift,
        scope: &Scope,
        epoch: &Epoch,
        moment: &Moment,
    ) -> Result<Seen, ReadError> {
        let cache = self.cache.get_or_insert_with(|| CatalogCache::new(epoch.clone(), &self.address));
        self.closed_to_reader
            .guard(&session.0, Box::pin(cache.catalog(&scope.schemas, moment, &session.0, thrift)))
            .await
    }

    fn close_pool(&mut self) {
        if let Some(cache) = &mut self.cache {
            cache.abandon_connections();
        }
    }

    fn take_work(&mut self) -> Work {
        self.cache.as_mut().map(CatalogCache::take_work).unwrap_or_default()
    }
}
