//! The one thread that every server's callers run on, and calls over bare HTTP/2.

use std::{future::pending, sync::LazyLock, thread};

use anyhow::{Context, Result, ensure};
use bytes::{Buf, Bytes};
use h2::{
    RecvStream, SendStream,
    client::{Builder, ResponseFuture, SendRequest},
};
use http::{Request, Uri, uri::Authority};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    runtime::{self, Handle},
};
use tokio_util::task::AbortOnDropHandle;

/// A flag for compression, and a length.
pub const PREFIX_BYTES: usize = 5;
/// So wide that flow control plays no part.
pub const WIDE_WINDOW: u32 = 1 << 30;

static THREAD: LazyLock<Handle> = LazyLock::new(|| {
    let runtime = runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let handle = runtime.handle().clone();
    thread::spawn(move || runtime.block_on(pending::<()>()));
    handle
});

/// Runs on the client's thread until the handle is dropped.
pub fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> AbortOnDropHandle<T> {
    AbortOnDropHandle::new(THREAD.spawn(work))
}

#[track_caller]
pub fn finish<T>(task: AbortOnDropHandle<Result<T>>) -> T {
    THREAD.block_on(task).unwrap().unwrap()
}

#[track_caller]
pub fn run<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> T {
    finish(spawn(work))
}

pub fn frame(message: &impl prost::Message) -> Bytes {
    [&[0][..], &(message.encoded_len() as u32).to_be_bytes(), &message.encode_to_vec()].concat().into()
}

pub async fn socket(address: &str) -> Result<TcpStream> {
    let socket = TcpStream::connect(address).await?;
    socket.set_nodelay(true)?;
    // Or the crowds of one run would leave every port in TIME_WAIT.
    socket.set_zero_linger()?;
    Ok(socket)
}

/// Closed when dropped.
pub struct Connection {
    _driver: AbortOnDropHandle<Result<(), h2::Error>>,
    requests: SendRequest<Bytes>,
    authority: Authority,
}

impl Connection {
    pub async fn open(address: &str) -> Result<Self> {
        Self::over(socket(address).await?, address, WIDE_WINDOW).await
    }

    pub async fn over(
        transport: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        address: &str,
        stream_window: u32,
    ) -> Result<Self> {
        let (requests, driver) = Builder::new()
            .initial_window_size(stream_window)
            .initial_connection_window_size(WIDE_WINDOW)
            .handshake(transport)
            .await?;
        Ok(Self { _driver: spawn(driver), requests, authority: address.parse()? })
    }

    /// `messages` are already framed.
    pub async fn start(&self, method: &'static str, messages: Bytes, more_to_come: bool) -> Result<Call> {
        let uri = Uri::builder().scheme("http").authority(self.authority.clone()).path_and_query(method).build()?;
        let request = Request::post(uri).header("content-type", "application/grpc").header("te", "trailers").body(())?;
        let (response, mut sending) = self.requests.clone().ready().await?.send_request(request, false)?;
        sending.send_data(messages, !more_to_come)?;
        Ok(Call { response, sending })
    }

    pub async fn unary(&self, method: &'static str, message: Bytes) -> Result<Bytes> {
        let mut replies = self.start(method, message, false).await?.replies().await?;
        let reply = replies.next().await?;
        let trailers = replies.body.trailers().await?.context("no trailers")?;
        ensure!(trailers["grpc-status"] == "0", "{trailers:?}");
        Ok(reply)
    }
}

pub struct Call {
    response: ResponseFuture,
    sending: SendStream<Bytes>,
}

impl Call {
    pub async fn replies(self) -> Result<Replies> {
        let (head, body) = self.response.await?.into_parts();
        ensure!(head.status == 200 && !head.headers.contains_key("grpc-status"), "refused: {head:?}");
        Ok(Replies { body, unread: Bytes::new(), _sending: self.sending })
    }
}

pub struct Replies {
    body: RecvStream,
    unread: Bytes,
    _sending: SendStream<Bytes>,
}

impl Replies {
    pub async fn next(&mut self) -> Result<Bytes> {
        let length = self.take(PREFIX_BYTES).await?.slice(1..).get_u32();
        self.take(length as usize).await
    }

    /// It copies only what spans frames.
    async fn take(&mut self, length: usize) -> Result<Bytes> {
        let mut joined = Vec::new();
        while joined.len() + self.unread.len() < length {
            joined.extend_from_slice(&std::mem::take(&mut self.unread));
            self.unread = self.body.data().await.context("the stream ended")??;
            self.body.flow_control().release_capacity(self.unread.len())?;
        }
        let rest = self.unread.split_to(length - joined.len());
        if joined.is_empty() {
            return Ok(rest);
        }
        joined.extend_from_slice(&rest);
        Ok(joined.into())
    }
}
