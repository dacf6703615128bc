//! `Readiness.Watch`.
//!
//! It frames its own messages. tonic would encode the verdict again for each subscriber, and each
//! stream would keep a buffer as large as its largest message, which lists every migration.

use std::{borrow::Cow, convert::Infallible, future::ready, sync::Arc};

use bytes::{BufMut, Bytes};
use futures_util::{StreamExt, stream};
use http::{HeaderMap, Response, header::CONTENT_TYPE};
use http_body_util::StreamBody;
use hyper::body::{Frame, Incoming};
use prost::Message;
use tokio::time::Instant;
use tonic::{Status, Streaming, body::Body, codec::Codec, metadata::GRPC_CONTENT_TYPE};

use super::{Shared, connections::Peer, grpc::MAX_REQUEST_BYTES};
use crate::{
    monitor::{self, Loaded, SubscribeError},
    verdict::Verdict,
    wire::{codec::SmallCodec, v1},
};

/// A flag for compression, and a length.
const PREFIX_BYTES: usize = 5;

impl Shared {
    pub(super) async fn stream_verdicts(&self, peer: &Peer, body: Incoming) -> Result<Response<Body>, Status> {
        let requested = Instant::now();
        let decoder = SmallCodec::<(), v1::WatchRequest>::default().decoder();
        let request = Streaming::new_request(decoder, body, None, Some(MAX_REQUEST_BYTES)).message().await?;
        let request = request.ok_or_else(|| Status::invalid_argument("the call has no request"))?;
        let mut watcher = Watcher {
            origin: self.origin,
            requested,
            server_run: self.run,
            transitions_only: request.transitions_only,
            sent: None,
            described: None,
        };
        let place = self.quotas.streams.take()?;
        let subscription = self.subscribe_named(request.into())?;
        let messages = self.updates(subscription, place, peer.accepted, move |status, now| watcher.reply(status, now));
        let frames = messages
            .flat_map(|(message, rest)| stream::iter(std::iter::once(message).chain(rest)))
            .map(Frame::data)
            .chain(stream::once(ready(())).map(|()| farewell()));
        let mut response = Response::new(Body::new(StreamBody::new(frames.map(Ok::<_, Infallible>))));
        response.headers_mut().insert(CONTENT_TYPE, GRPC_CONTENT_TYPE);
        Ok(response)
    }
}

fn farewell() -> Frame<Bytes> {
    let mut trailers = HeaderMap::new();
    // Without it, the client still sees the stream fail.
    let _ = Status::from(SubscribeError::Stopped).add_header(&mut trailers);
    Frame::trailers(trailers)
}

/// What one stream has been told.
struct Watcher {
    origin: Instant,
    requested: Instant,
    server_run: u32,
    transitions_only: bool,
    /// A revision, and whether it was ready.
    sent: Option<(u64, bool)>,
    described: Option<Arc<Loaded>>,
}

impl Watcher {
    /// One message, in one or two pieces. Protobuf messages joined end to end are one message, so
    /// the fields that all streams share are encoded once.
    fn reply(&mut self, status: &monitor::Status, now: Instant) -> Option<(Bytes, Option<Bytes>)> {
        let verdict = status.verdict_at(now);
        let state = (verdict.revision, verdict.is_ready());
        match self.sent.replace(state) {
            Some(earlier) if earlier == state && self.transitions_only => return None,
            Some((revision, _)) if revision != verdict.revision && verdict.cause.is_some() => {
                status.broadcast.delivered(now)
            }
            _ => {}
        }
        let verdict = match &verdict {
            Cow::Borrowed(published) => status.broadcast.encoded.get_or_init(|| verdict_field(published)),
            Cow::Owned(lapsed) => &verdict_field(lapsed),
        };
        let mut contract = None;
        if self.described != status.loaded {
            self.described.clone_from(&status.loaded);
            contract =
                status.loaded.as_ref().map(|loaded| loaded.encoded.get_or_init(|| contract_field(loaded)).clone());
        }

        let micros = |instant: Instant| u64::try_from((instant - self.origin).as_micros()).unwrap_or(u64::MAX);
        let lease = status.lease_at(now).map(|lease| v1::Lease {
            request_micros: micros(self.requested),
            began_micros: micros(lease.began),
            ends_micros: micros(lease.ends),
        });
        let own = v1::WatchResponse { lease, server_run: self.server_run, ..Default::default() };
        let length = verdict.len() + own.encoded_len();
        let mut message = Vec::with_capacity(PREFIX_BYTES + length);
        message.put_u8(0);
        message.put_u32(u32::try_from(length + contract.as_ref().map_or(0, Bytes::len)).ok()?);
        message.put_slice(verdict);
        own.encode(&mut message).ok()?;
        Some((message.into(), contract))
    }
}

fn verdict_field(verdict: &Verdict) -> Bytes {
    v1::WatchResponse { verdict: Some(verdict.into()), ..Default::default() }.encode_to_vec().into()
}

fn contract_field(loaded: &Loaded) -> Bytes {
    v1::WatchResponse { contract: Some((&loaded.summary).into()), ..Default::default() }.encode_to_vec().into()
}
