//! A span for each call of `Readiness`, by OpenTelemetry's conventions for gRPC.
//!
//! It ends when the reply starts, so that none lasts as long as a stream.

use http::{Request, Response};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry_http::HeaderExtractor;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tonic::{Code, Status};
use tracing::{Span, field::Empty};
use tracing_opentelemetry::OpenTelemetrySpanExt;

/// By number.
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

/// `None` for a call that gets no span, such as a probe.
pub(super) fn begin<B>(method: Option<&'static str>, request: &Request<B>) -> Span {
    let Some(method) = method else { return Span::none() };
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

pub(super) fn end<B>(span: Span, response: &Response<B>) {
    if span.is_disabled() {
        return;
    }
    // A call that fails has its status among the headers.
    let code = Status::from_header_map(response.headers()).map_or(Code::Ok, |status| status.code());
    let name = CODE_NAMES[code as usize];
    span.record("rpc.response.status_code", name);
    // The others are the caller's doing.
    use Code::*;
    if matches!(code, Unknown | DeadlineExceeded | Unimplemented | Internal | Unavailable | DataLoss) {
        span.record("otel.status_code", "error").record("error.type", name);
    }
}
