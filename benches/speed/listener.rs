//! A connection that only subscribes, and reads HTTP/2 frames itself.
//!
//! With the `h2` crate a message costs the client more than it costs any of the servers, which would hide them.

use anyhow::{Result, bail, ensure};
use bytes::{Buf, BufMut, Bytes, BytesMut};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::client::{PREFIX_BYTES, WIDE_WINDOW, socket};

const HEAD_BYTES: usize = 9;
const INITIAL_WINDOW_SIZE: u16 = 4;

// Kinds of frame.
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;

// Flags.
const END_STREAM: u8 = 1;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;

pub struct Listener {
    socket: TcpStream,
    unread: BytesMut,
    /// For each stream, the start of a message that spans frames.
    partial: Vec<BytesMut>,
}

impl Listener {
    pub async fn connect(address: &str) -> Result<Self> {
        let mut greeting = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".to_vec();
        let wide = WIDE_WINDOW.to_be_bytes();
        put_frame(&mut greeting, SETTINGS, 0, 0, &[&INITIAL_WINDOW_SIZE.to_be_bytes()[..], &wide].concat());
        put_frame(&mut greeting, WINDOW_UPDATE, 0, 0, &wide);
        let mut socket = socket(address).await?;
        socket.write_all(&greeting).await?;
        Ok(Self { socket, unread: BytesMut::new(), partial: Vec::new() })
    }

    /// Makes the same call on this many streams. `messages` are already framed.
    pub async fn call(&mut self, method: &str, messages: &[u8], more_to_come: bool, streams: usize) -> Result<()> {
        let pseudo = [(":method", "POST"), (":scheme", "http"), (":path", method), (":authority", "localhost")];
        let headers = pseudo.into_iter().chain([("content-type", "application/grpc"), ("te", "trailers")]);
        // As literals, which need no table.
        let literal = |(name, value): (&str, &str)| {
            [&[0, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()].concat()
        };
        let (block, mut frames) = (headers.flat_map(literal).collect::<Vec<u8>>(), Vec::new());
        for id in (1..).step_by(2).take(streams) {
            put_frame(&mut frames, HEADERS, END_HEADERS, id, &block);
            put_frame(&mut frames, DATA, if more_to_come { 0 } else { END_STREAM }, id, messages);
        }
        self.partial = vec![BytesMut::new(); streams];
        Ok(self.socket.write_all(&frames).await?)
    }

    /// The stream of the next data, and the messages that it completes. The end of any stream is an error.
    pub async fn next(&mut self) -> Result<(usize, Vec<Bytes>)> {
        loop {
            let (kind, flags, id, payload) = self.frame().await?;
            match kind {
                RST_STREAM | GOAWAY => bail!("the server sent a frame of kind {kind}: {payload:?}"),
                DATA | HEADERS if flags & END_STREAM != 0 => bail!("the server ended stream {id}"),
                SETTINGS | PING if flags & ACK == 0 => {
                    let mut reply = Vec::new();
                    put_frame(&mut reply, kind, ACK, 0, if kind == PING { &payload } else { &[] });
                    self.socket.write_all(&reply).await?;
                }
                DATA => return Ok((id as usize / 2, whole_messages(&mut self.partial[id as usize / 2], payload))),
                _ => {}
            }
        }
    }

    async fn frame(&mut self) -> Result<(u8, u8, u32, BytesMut)> {
        while self.unread.len() < HEAD_BYTES || self.unread.len() < HEAD_BYTES + (&self.unread[..]).get_uint(3) as usize
        {
            self.unread.reserve(256 * self.partial.len());
            ensure!(self.socket.read_buf(&mut self.unread).await? > 0, "the server closed the connection");
        }
        let unread = &mut self.unread;
        let (length, kind, flags, id) = (unread.get_uint(3), unread.get_u8(), unread.get_u8(), unread.get_u32());
        Ok((kind, flags, id, unread.split_to(length as usize)))
    }
}

fn put_frame(into: &mut Vec<u8>, kind: u8, flags: u8, id: u32, payload: &[u8]) {
    into.put_uint(payload.len() as u64, 3);
    into.extend([kind, flags]);
    into.put_u32(id);
    into.extend(payload);
}

fn whole_messages(partial: &mut BytesMut, more: BytesMut) -> Vec<Bytes> {
    let (mut bytes, mut messages) = (std::mem::take(partial), Vec::new());
    bytes.unsplit(more);
    while let Some(length) = bytes.get(1..PREFIX_BYTES).map(|mut length| length.get_u32() as usize)
        && bytes.len() >= PREFIX_BYTES + length
    {
        bytes.advance(PREFIX_BYTES);
        messages.push(bytes.split_to(length).freeze());
    }
    if !bytes.is_empty() {
        *partial = bytes;
    }
    messages
}
