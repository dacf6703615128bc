//! How to subscribe to each server, and what its messages mean. Each publishes one bit: open or closed.

use std::time::Duration;

use bytes::Bytes;
use prost::{DecodeError, Message};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse, health_check_response::ServingStatus};

use crate::{
    client::frame,
    database::CONTRACT,
    messages::{etcd, readygate},
};

pub const ETCD_KEY: &str = "gate";
pub const ETCD_OPEN: &[u8] = b"open";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Readygate,
    Etcd,
    /// All the watchers of a connection are on one stream.
    EtcdShared,
    Health,
}

#[derive(Default)]
pub struct News {
    /// Which of the stream's subscribers it is for.
    pub subscriber: usize,
    pub open: bool,
    pub revision: u64,
    pub closings: u64,
    /// When the lease ends, counted from the request.
    pub lease: Option<Duration>,
}

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Readygate => "readygate",
            Self::Etcd => "etcd, a stream per watcher",
            Self::EtcdShared => "etcd, shared streams",
            Self::Health => "tonic-health",
        }
    }

    /// The method, and one subscriber's request.
    pub fn watch(self) -> (&'static str, Bytes) {
        match self {
            Self::Readygate => ("/readygate.v1.Readiness/Watch", readygate_request()),
            Self::Etcd | Self::EtcdShared => {
                let create_request = etcd::WatchCreateRequest { key: ETCD_KEY.to_owned() };
                ("/etcdserverpb.Watch/Watch", frame(&etcd::WatchRequest { create_request }))
            }
            Self::Health => ("/grpc.health.v1.Health/Watch", frame(&HealthCheckRequest::default())),
        }
    }

    /// Whether a client keeps its half of the stream open.
    pub fn streams_requests(self) -> bool {
        matches!(self, Self::Etcd | Self::EtcdShared)
    }

    pub fn read(self, message: Bytes) -> Result<News, DecodeError> {
        Ok(match self {
            Self::Readygate => {
                let readygate::WatchResponse { verdict, lease } = Message::decode(message)?;
                let readygate::Verdict { ready: open, revision, closings } = verdict;
                let lease =
                    lease.map(|lease| Duration::from_micros(lease.ends_micros.saturating_sub(lease.request_micros)));
                News { subscriber: 0, open, revision, closings, lease }
            }
            Self::Etcd | Self::EtcdShared => {
                let etcd::WatchResponse { watch_id, created, event } = Message::decode(message)?;
                News {
                    subscriber: watch_id as usize,
                    open: created || event.pair.value == ETCD_OPEN,
                    ..News::default()
                }
            }
            Self::Health => News { open: is_serving(message)?, ..News::default() },
        })
    }
}

pub fn readygate_request() -> Bytes {
    readygate_request_for("")
}

pub fn readygate_request_for(role: &str) -> Bytes {
    frame(&readygate::Request { contract: CONTRACT.to_owned(), role: role.to_owned() })
}

pub fn is_serving(message: Bytes) -> Result<bool, DecodeError> {
    Ok(HealthCheckResponse::decode(message)?.status() == ServingStatus::Serving)
}
