//! Stands between the migration command and the copy, and holds the command still after each commit.
//!
//! It works on PostgreSQL's protocol, so it needs nothing of the migration tool. `session` passes one connection's
//! messages on, `conversation` tells where its requests begin and end, and `turns` lets one request run at a time.

mod conversation;
mod message;
mod query;
mod script;
mod session;
mod turns;

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
};

use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

pub(super) use self::turns::{Commit, Turns};
use crate::postgres::Address;

/// A listener on loopback. It logs nobody in: the scratch server asks for the password as it would without it.
pub(super) struct Relay {
    pub(super) address: SocketAddr,
    /// Cancel this to take no more connections. The turns come to an end once the others have closed.
    pub(super) closing: CancellationToken,
    _task: AbortOnDropHandle<()>,
}

impl Relay {
    pub(super) async fn start(copy: Address) -> io::Result<(Self, Turns)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, closing, (turns, queue)) = (listener.local_addr()?, CancellationToken::new(), Turns::new());
        let closed = closing.clone();
        let task = tokio::spawn(async move {
            let mut sessions = tokio::task::JoinSet::new();
            while let Some(Ok((client, _))) = closed.run_until_cancelled(listener.accept()).await {
                // A session that fails is closed, which its client reports in its own way.
                sessions.spawn(session::relay(client, copy.clone(), queue.clone()));
            }
            drop((listener, queue));
            sessions.join_all().await;
        });
        Ok((Self { address, closing, _task: AbortOnDropHandle::new(task) }, turns))
    }
}
