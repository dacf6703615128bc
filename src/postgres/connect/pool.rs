//! The pool that one host's catalog is read on.
//!
//! bb8-postgres makes, tests and retires each connection, but its manager cannot be the pool's own. That manager fixes
//! the password, certificates, IP address and TLS mode when it is made, and all of those can differ from one login to
//! the next. So each login gets a manager of its own.

use std::{ops::Deref, sync::Arc};

use bb8::{ManageConnection, PooledConnection};
use bb8_postgres::PostgresConnectionManager;
use tokio_postgres::Client;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{address::Address, deadline::STEP_DEADLINE, error::read_error, session::Session};
use crate::model::{ReadError, ReadErrorKind};

#[derive(Clone)]
pub(in crate::postgres) struct Pool(bb8::Pool<FreshLogins>);

impl Pool {
    /// One connection is for readings that a verdict waits on, and one for rechecks. They stay open, since their
    /// backends' caches are warm, and since every slot may be taken when they are next needed.
    pub(in crate::postgres) fn new(address: &Address) -> Self {
        let builder = bb8::Pool::builder()
            .max_size(2)
            .idle_timeout(None)
            .max_lifetime(None)
            .retry_connection(false)
            .connection_timeout(STEP_DEADLINE);
        Self(builder.build_unchecked(FreshLogins(address.clone())))
    }

    /// bb8 does not pass on why a login failed, and only waits for the deadline.
    pub(in crate::postgres) async fn get(&self) -> Result<CatalogConnection, ReadError> {
        self.0
            .get_owned()
            .await
            .map(|pooled| CatalogConnection::Pooled(pooled.into()))
            .map_err(|_| ReadErrorKind::HostSilent.into())
    }

    /// Whether [`Pool::get`] would have to log in, or wait.
    pub(in crate::postgres) fn has_none_idle(&self) -> bool {
        self.0.state().idle_connections == 0
    }
}

pub(in crate::postgres) struct FreshLogins(Address);

pub(in crate::postgres) struct Pooled {
    client: Client,
    manager: PostgresConnectionManager<MakeRustlsConnect>,
}

impl ManageConnection for FreshLogins {
    type Connection = Pooled;
    type Error = ReadError;

    async fn connect(&self) -> Result<Pooled, ReadError> {
        let connect = |config, tls| async move {
            let manager = PostgresConnectionManager::new(config, tls);
            Ok(Pooled { client: manager.connect().await?, manager })
        };
        self.0.log_in(connect).await
    }

    async fn is_valid(&self, pooled: &mut Pooled) -> Result<(), ReadError> {
        pooled.manager.is_valid(&mut pooled.client).await.map_err(|error| read_error(&error))
    }

    fn has_broken(&self, pooled: &mut Pooled) -> bool {
        pooled.manager.has_broken(&mut pooled.client)
    }
}

/// What a catalog is read on: one of the pool's connections or, in its place, the probe's session.
pub(in crate::postgres) enum CatalogConnection {
    Pooled(Box<PooledConnection<'static, FreshLogins>>),
    Session(Arc<Session>),
}

impl Deref for CatalogConnection {
    type Target = Client;

    fn deref(&self) -> &Client {
        match self {
            Self::Pooled(pooled) => &pooled.client,
            Self::Session(session) => session,
        }
    }
}
