//! Protobuf to and from [`crate::verdict`]. Only the server and the client see the generated types.

pub(crate) mod codec;
mod decode;
#[cfg(feature = "server")]
mod encode;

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

use crate::verdict::Subject;

/// The three requests name their subject alike, with an empty string for what is not given.
macro_rules! subject_conversions {
    ($($request:ident),*) => {$(
        impl From<v1::$request> for Subject {
            fn from(request: v1::$request) -> Self {
                let [role, profile, digest] = [request.role, request.profile, request.digest].map(decode::given);
                Self { contract: request.contract, role, profile, digest }
            }
        }

        impl From<Subject> for v1::$request {
            #[allow(clippy::needless_update, reason = "one of the requests has more fields")]
            fn from(subject: Subject) -> Self {
                let [role, profile, digest] = [subject.role, subject.profile, subject.digest].map(Option::unwrap_or_default);
                Self { contract: subject.contract, role, profile, digest, ..Self::default() }
            }
        }
    )*};
}
subject_conversions!(CheckRequest, WatchRequest, ExplainRequest);
