//! A connection whose end can be awaited. A pool would not notice an idle one closing.

use std::ops::Deref;

use tokio_postgres::{Client, NoTls};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Address, STEP_DEADLINE, trouble::step};
use crate::audit::snapshot::Trouble;

/// A login to one host.
pub struct Session {
    client: Client,
    ended: CancellationToken,
    _end_on_drop: DropGuard,
}

impl Session {
    /// Logs in. The deadline covers name resolution and authentication too.
    pub async fn open(address: &Address) -> Result<Self, Trouble> {
        let (client, mut connection) = step(address.config.connect(NoTls)).await?;
        let ended = CancellationToken::new();
        let end = ended.clone();
        tokio::spawn(async move {
            if end.run_until_cancelled(&mut connection).await.is_none() {
                // Time to say goodbye, but not to wait on a frozen server for ever.
                let _ = tokio::time::timeout(STEP_DEADLINE, connection).await;
            }
            end.cancel();
        });
        Ok(Self { client, _end_on_drop: ended.clone().drop_guard(), ended })
    }

    /// Resolves when the socket closes.
    pub(super) async fn ended(&self) {
        self.ended.cancelled().await;
    }
}

impl Deref for Session {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
