//! The gRPC status for each way in which the server can fail a call.

use std::any::Any;

use axum::response::Response;
use tonic::{Code, Status};

use crate::{monitor::SubscribeError, server::limits::Full};

impl From<Full> for Status {
    fn from(full: Full) -> Self {
        Self::resource_exhausted(full.to_string())
    }
}

impl From<SubscribeError> for Status {
    fn from(error: SubscribeError) -> Self {
        let code = match error {
            SubscribeError::TooLong => Code::InvalidArgument,
            SubscribeError::TooMany => Code::ResourceExhausted,
            SubscribeError::Stopped => Code::Unavailable,
        };
        Self::new(code, error.to_string())
    }
}

/// The reply to a call whose handler has panicked. The panic's message could quote anything, so it is left out.
pub(in crate::server) fn panicked(_message: Box<dyn Any + Send>) -> Response {
    Status::internal("readygate has a bug; see its log").into_http()
}

#[cfg(test)]
mod tests {
    use axum::{Router, body::Body, extract::Request};
    use tower::ServiceExt;
    use tower_http::catch_panic::CatchPanicLayer;

    use super::*;

    #[tokio::test]
    async fn a_panic_fails_its_call_without_being_quoted() {
        let router =
            Router::new().fallback(async || -> () { panic!("hunter2") }).layer(CatchPanicLayer::custom(panicked));
        let response = router.oneshot(Request::new(Body::empty())).await.unwrap();
        let status = Status::from_header_map(response.headers()).unwrap();
        assert_eq!((status.code(), status.message()), (Code::Internal, "readygate has a bug; see its log"));
    }
}
