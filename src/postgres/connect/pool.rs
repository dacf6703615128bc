//! Connections for bb8's pool.
//!
//! bb8-postgres makes, tests and retires each connection, but its manager cannot be the pool's own. That manager fixes
//! the password, certificates, IP address and TLS mode when it is made, and all of those can differ from one login to
//! the next. So each login gets a manager of its own.

use std::ops::Deref;

use bb8::ManageConnection;
use bb8_postgres::PostgresConnectionManager;
use tokio_postgres::Client;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{address::Address, error::read_error};
use crate::model::ReadError;

pub(in crate::postgres) struct FreshLogins(pub(in crate::postgres) Address);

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

impl Deref for Pooled {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
