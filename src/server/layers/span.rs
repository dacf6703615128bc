//! A span for each call of `Readiness`, by OpenTelemetry's conventions for gRPC.
//!
//! A span ends when the reply starts, so that none lasts as long as a stream. tower-http's `TraceLayer` would keep it open.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry_http::HeaderExtractor;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tonic::{Code, Status};
use tracing::{Span, field::Empty};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::server::state::ServerState;

/// The names of the status codes, by number.
const CODE_NAMES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

/// Counts and traces a call. Those of other services, such as health checks, get no span.
pub(in crate::server) async fn trace_call(
    State(state): State<Arc<ServerState>>,
    request: Request,
    next: Next,
) -> Response {
    let span = state.requests.count(request.uri().path()).map_or_else(Span::none, |method| begin(method, &request));
    let response = next.run(request).await;
    end(span, &response);
    response
}

fn begin(method: &'static str, request: &Request) -> Span {
    let span = tracing::info_span!(
        "rpc",
        otel.name = method,
        otel.kind = "server",
        otel.status_code = Empty,
        rpc.system.name = "grpc",
        rpc.method = method,
        rpc.response.status_code = Empty,
        "error.type" = Empty,
    );
    if !span.is_disabled() {
        let _ = span.set_parent(TraceContextPropagator::new().extract(&HeaderExtractor(request.headers())));
    }
    span
}

fn end(span: Span, response: &Response) {
    if span.is_disabled() {
        return;
    }
    // A call that fails has its status among the headers.
    let code = Status::from_header_map(response.headers()).map_or(Code::Ok, |status| status.code());
    let name = CODE_NAMES[code as usize];
    span.record("rpc.response.status_code", name);
    // Only these codes are the server's fault. The others are the caller's doing.
    use Code::*;
    if matches!(code, Unknown | DeadlineExceeded | Unimplemented | Internal | Unavailable | DataLoss) {
        span.record("otel.status_code", "error").record("error.type", name);
    }
}
