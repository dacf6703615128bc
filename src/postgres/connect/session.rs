//! A connection whose end can be awaited. A pool would not notice an idle one closing.

use std::{net::IpAddr, ops::Deref};

use tokio_postgres::{Client, Config};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{address::Address, deadline::STEP_DEADLINE};
use crate::model::ReadError;

/// A login to one host.
pub struct Session {
    client: Client,
    /// Where it is connected, unless that is a socket.
    ip: Option<IpAddr>,
    ended: CancellationToken,
    _end_on_drop: DropGuard,
}

impl Session {
    /// Logs in. Reading the files, looking the name up and authenticating each have a deadline.
    pub async fn open(address: &Address) -> Result<Self, ReadError> {
        let connect = |config: Config, tls| async move {
            Ok((config.connect(tls).await?, config.get_hostaddrs().first().copied()))
        };
        let ((client, mut connection), ip) = address.log_in(connect).await?;
        let ended = CancellationToken::new();
        let end = ended.clone();
        tokio::spawn(async move {
            if end.run_until_cancelled(&mut connection).await.is_none() {
                // The driver gets time to end the session in good order, but must not wait for ever on a frozen server.
                let _ = tokio::time::timeout(STEP_DEADLINE, connection).await;
            }
            end.cancel();
        });
        Ok(Self { client, ip, _end_on_drop: ended.clone().drop_guard(), ended })
    }

    /// Whether the address's name was last seen to lead somewhere else than this session.
    pub(in crate::postgres) fn is_left_behind_by(&self, address: &Address) -> bool {
        self.ip.is_some_and(|ip| !address.resolved.borrow().contains(&ip))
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
