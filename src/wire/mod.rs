//! Protobuf to and from [`crate::model::verdict`]. Only the server and the client see the generated types.

pub(crate) mod codec;
mod decode;
#[cfg(feature = "server")]
mod encode;
mod subject;

/// `readygate.v1`.
#[allow(clippy::all, clippy::unwrap_used, dead_code, reason = "generated")]
pub(crate) mod v1 {
    tonic::include_proto!("readygate.v1");
}

/// `grpc.health.v1`.
#[cfg(feature = "server")]
#[allow(clippy::all, clippy::unwrap_used, dead_code, reason = "generated")]
pub(crate) mod health {
    tonic::include_proto!("grpc.health.v1");
}

/// Both packages, for reflection.
#[cfg(feature = "server")]
pub(crate) const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
