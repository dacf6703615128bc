//! Connections for bb8. A bb8-postgres manager keeps the password and certificates that it was made with, so each
//! login gets a new one.

use std::ops::Deref;

use bb8::ManageConnection;
use bb8_postgres::PostgresConnectionManager;
use tokio_postgres::Client;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Address, trouble_with};
use crate::audit::snapshot::Trouble;

pub(super) struct FreshLogins(pub(super) Address);

pub(super) struct Pooled {
    client: Client,
    manager: PostgresConnectionManager<MakeRustlsConnect>,
}

impl ManageConnection for FreshLogins {
    type Connection = Pooled;
    type Error = Trouble;

    async fn connect(&self) -> Result<Pooled, Trouble> {
        let connect = |config, tls| async move {
            let manager = PostgresConnectionManager::new(config, tls);
            Ok(Pooled { client: manager.connect().await?, manager })
        };
        self.0.log_in(connect).await
    }

    async fn is_valid(&self, pooled: &mut Pooled) -> Result<(), Trouble> {
        pooled.manager.is_valid(&mut pooled.client).await.map_err(|error| trouble_with(&error))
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
