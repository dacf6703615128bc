//! Listening sockets that can take a whole fleet reconnecting at once.

use std::{convert::Infallible, io, net::SocketAddr};

use axum::serve::Listener;
use futures_util::{Stream, stream};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

/// The kernel lowers this to its own limit. The usual 128 would drop most of a fleet's first tries.
const BACKLOG: u32 = 65_535;

/// Binds `address`.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    // Accepted sockets inherit it.
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// axum's `accept` waits when descriptors run out, where tonic's would spin.
pub(super) fn connections(listener: TcpListener) -> impl Stream<Item = Result<TcpStream, Infallible>> {
    stream::unfold(listener, |mut listener| async move {
        let (connection, _) = Listener::accept(&mut listener).await;
        Some((Ok(connection), listener))
    })
}
