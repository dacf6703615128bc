//! A connection whose end can be awaited. A pool would not notice an idle one closing.

use std::ops::Deref;

use tokio_postgres::Client;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{address::Address, deadline::STEP_DEADLINE};
use crate::model::ReadError;

/// A login to one host.
pub struct Session {
    client: Client,
    ended: CancellationToken,
    _end_on_drop: DropGuard,
}

impl Session {
    /// Logs in. Reading the files, looking the name up and authenticating each have a deadline.
    pub async fn open(address: &Address) -> Result<Self, ReadError> {
        let (client, mut connection) = address.log_in(|config, tls| async move { config.connect(tls).await }).await?;
        let ended = CancellationToken::new();
        let end = ended.clone();
        tokio::spawn(async move {
            if end.run_until_cancelled(&mut connection).await.is_none() {
                // The driver gets time to end the session in good order, but must not wait for ever on a frozen server.
                let _ = tokio::time::timeout(STEP_DEADLINE, connection).await;
            }
            end.cancel();
        });
        Ok(Self { client, _end_on_drop: ended.clone().drop_guard(), ended })
    }

    /// Resolves when the socket closes.
    pub(in crate::postgres) async fn ended(&self) {
        self.ended.cancelled().await;
    }
}

impl Deref for Session {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
