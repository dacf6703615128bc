//! A connection's life: admission, the handshake, probation, and the farewell.
//!
//! tonic's own server spins when descriptors run out, and waits for a mute peer for ever.

use std::{
    collections::VecDeque,
    convert::Infallible,
    future::poll_fn,
    io,
    net::SocketAddr,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::FutureExt;
use http::{Request, Response};
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{rt::TokioIo, server::conn::auto::Builder};
use rustls::ServerConfig;
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Semaphore,
    task::JoinHandle,
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::{either::Either, sync::CancellationToken};
use tonic::body::Body;

use super::{
    FAREWELL, HANDSHAKE_DEADLINE, Shared, Tls,
    limits::{BEING_REFUSED, Full, Quota},
    streams::{Ended, Starter, Streams},
    unvectored::Unvectored,
};

/// The kernel lowers this to its own limit. The usual 128 would drop most of a fleet's first tries.
const BACKLOG: u32 = 65_535;
/// After a failed `accept`, which with no descriptors left would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// The first byte of every ClientHello.
const TLS_HANDSHAKE_RECORD: u8 = 0x16;

/// Binds `address`.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    // Accepted sockets inherit it.
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// What is spoken on a listener.
pub(super) trait Protocol: Send + Sync + 'static {
    /// Whether a connection is over in moments. At the limit, the oldest is then an idler, and makes way.
    const IS_BRIEF: bool;

    fn settings(starter: Starter) -> Builder<Starter>;
    fn tls(tls: &Tls) -> &Arc<ServerConfig>;
    fn answer(&self, peer: &Peer, request: Request<Incoming>) -> impl Future<Output = Response<Body>> + Send;
}

/// The other end of a connection.
pub(super) struct Peer {
    pub(super) accepted: Instant,
    /// Whether it showed a client certificate that was trusted.
    pub(super) certified: bool,
    /// Why all that it asks is to be refused.
    pub(super) unwelcome: Option<Unwelcome>,
    may_stay: AtomicBool,
}

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(super) enum Unwelcome {
    #[error(transparent)]
    Full(#[from] Full),
    #[error("this server speaks only TLS")]
    Plaintext,
}

impl Peer {
    /// Ends its probation.
    pub(super) fn let_stay(&self) {
        self.may_stay.store(true, Relaxed);
    }
}

/// One listener.
pub(super) struct Door<'a, P> {
    quota: &'a Quota,
    hall: Arc<Hall<P>>,
}

/// What a listener's connections share.
struct Hall<P> {
    shared: Arc<Shared>,
    protocol: P,
}

type Transport = Either<TcpStream, Box<TlsStream<TcpStream>>>;

impl<'a, P: Protocol> Door<'a, P> {
    pub(super) fn new(shared: &Arc<Shared>, quota: &'a Quota, protocol: P) -> Self {
        Self { quota, hall: Arc::new(Hall { shared: shared.clone(), protocol }) }
    }

    pub(super) async fn keep(self, listener: TcpListener) -> Infallible {
        let being_refused = Arc::new(Semaphore::new(BEING_REFUSED));
        let mut brief = VecDeque::<JoinHandle<()>>::new();
        loop {
            let Ok((socket, _)) = listener.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let mut place = self.quota.take();
            brief.retain(|connection| !connection.is_finished());
            if let Some(oldest) = brief.pop_front_if(|_| place.is_err()) {
                oldest.abort();
                let _ = oldest.await;
                place = self.quota.take();
            }
            let full = place.as_ref().err().copied();
            if let Ok(place) = place.or_else(|_| being_refused.clone().try_acquire_owned()) {
                let connection =
                    self.hall.shared.connections.spawn(self.hall.clone().serve(socket, full).map(|()| drop(place)));
                brief.extend(P::IS_BRIEF.then_some(connection));
            }
        }
    }
}

impl<P: Protocol> Hall<P> {
    async fn serve(self: Arc<Self>, socket: TcpStream, full: Option<Full>) {
        let accepted = Instant::now();
        let probation_ends = accepted + if full.is_some() { FAREWELL } else { HANDSHAKE_DEADLINE };
        // Boxed, so that its space is not kept for the life of the connection.
        let Ok(Ok(transport)) = timeout_at(probation_ends, Box::pin(self.handshake(socket))).await else {
            self.shared.quotas.handshakes_failed.inc();
            return;
        };
        let (certified, plaintext) = match &transport {
            Either::Left(_) => (false, self.shared.access.tls.is_some().then_some(Unwelcome::Plaintext)),
            Either::Right(secured) => (secured.get_ref().1.peer_certificates().is_some(), None),
        };
        let unwelcome = plaintext.or(full.map(Unwelcome::from));
        let peer = Arc::new(Peer { accepted, certified, unwelcome, may_stay: false.into() });

        let service = service_fn(|request| {
            let (hall, peer) = (self.clone(), peer.clone());
            // Boxed for the same reason: a stream's task lasts as long as the stream.
            async move { Ok::<_, Infallible>(hall.protocol.answer(&peer, request).await) }.boxed()
        });
        let mut streams = Streams::until(dismissal(peer.clone(), probation_ends, self.shared.stopping.child_token()));
        let settings = P::settings(streams.starter.clone());
        let mut connection = pin!(settings.serve_connection(TokioIo::new(Unvectored(transport)), service));
        if poll_fn(|context| streams.poll_with(connection.as_mut(), context)).await == Ended::Dismissed {
            connection.as_mut().graceful_shutdown();
            let _ = timeout(FAREWELL, poll_fn(|context| streams.poll_with(connection.as_mut(), context))).await;
        }
    }

    /// A caller that does not start TLS where it must is let through, to be told so in words.
    async fn handshake(&self, socket: TcpStream) -> io::Result<Transport> {
        let Some(tls) = &self.shared.access.tls else { return Ok(Either::Left(socket)) };
        let mut first = [0];
        socket.peek(&mut first).await?;
        if first != [TLS_HANDSHAKE_RECORD] {
            return Ok(Either::Left(socket));
        }
        let acceptor = TlsAcceptor::from(P::tls(&tls.borrow().last_good).clone());
        Ok(Either::Right(acceptor.accept(socket).await?.into()))
    }
}

/// Resolves when the server stops, or when the peer's probation ends and it has proved nothing.
async fn dismissal(peer: Arc<Peer>, probation_ends: Instant, stopping: CancellationToken) {
    stopping.run_until_cancelled(sleep_until(probation_ends)).await;
    if peer.may_stay.load(Relaxed) {
        stopping.cancelled().await;
    }
}
