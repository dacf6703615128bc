//! The framing of PostgreSQL's protocol, and the names of the few messages that the relay looks at.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// The kinds of message from a client.
pub(super) mod client {
    pub const BIND: u8 = b'B';
    pub const COPY_DATA: u8 = b'd';
    pub const COPY_DONE: u8 = b'c';
    pub const COPY_FAIL: u8 = b'f';
    pub const FLUSH: u8 = b'H';
    pub const FUNCTION_CALL: u8 = b'F';
    pub const PARSE: u8 = b'P';
    pub const PASSWORD: u8 = b'p';
    pub const QUERY: u8 = b'Q';
    pub const SYNC: u8 = b'S';
    pub const TERMINATE: u8 = b'X';
}

/// The kinds of message from a server.
pub(super) mod server {
    pub const AUTHENTICATION: u8 = b'R';
    pub const BACKEND_KEY: u8 = b'K';
    pub const COMMAND_COMPLETE: u8 = b'C';
    pub const COPY_IN: u8 = b'G';
    pub const ERROR: u8 = b'E';
    pub const READY_FOR_QUERY: u8 = b'Z';
}

/// Any message but a connection's first.
pub(super) struct Message {
    pub(super) kind: u8,
    pub(super) body: Vec<u8>,
}

impl Message {
    pub(super) async fn read(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Self> {
        Ok(Self { kind: from.read_u8().await?, body: read_body(from).await? })
    }

    pub(super) async fn write(&self, to: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        write_body(to, &[self.kind], &self.body).await
    }

    /// One of the strings that the body starts with.
    pub(super) fn string(&self, place: usize) -> &[u8] {
        self.body.split(|byte| *byte == 0).nth(place).unwrap_or_default()
    }
}

/// The number that a body starts with: a protocol's version, a kind of request, or a backend's process id.
pub(super) fn leading_number(body: &[u8]) -> Option<i32> {
    body.first_chunk().copied().map(i32::from_be_bytes)
}

/// A length, which counts itself, and that many bytes. The buffer grows only as they come.
pub(super) async fn read_body(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let length = from.read_u32().await?.checked_sub(4).ok_or(io::ErrorKind::InvalidData)?;
    let mut body = Vec::new();
    if from.take(length.into()).read_to_end(&mut body).await? < length as usize {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(body)
}

/// A connection's first message has no `kind`.
pub(super) async fn write_body(to: &mut (impl AsyncWrite + Unpin), kind: &[u8], body: &[u8]) -> io::Result<()> {
    let length = u32::try_from(body.len() + 4).map_err(io::Error::other)?;
    to.write_all(&[kind, &length.to_be_bytes(), body].concat()).await?;
    to.flush().await
}
