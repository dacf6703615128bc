//! Ends a gRPC call at the deadline in its `grpc-timeout` header. tonic does that only inside its own server, and
//! never for a stream.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    extract::Request,
    http::HeaderMap,
    middleware::Next,
    response::Response,
};
use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::time::{Instant, timeout_at};
use tonic::Status;

pub(in crate::server) async fn enforce_deadline(request: Request, next: Next) -> Response {
    let header = request.headers().get("grpc-timeout").and_then(|value| value.to_str().ok());
    let Some(allowed) = header.and_then(duration) else { return next.run(request).await };
    let deadline = Instant::now() + allowed;
    match timeout_at(deadline, next.run(request)).await {
        Ok(response) if response.body().is_end_stream() => response,
        Ok(response) => response.map(|body| until(deadline, body)),
        Err(_) => exceeded().into_http(),
    }
}

/// The protocol's form is up to eight digits and a unit.
fn duration(text: &str) -> Option<Duration> {
    let (digits, unit) = text.split_at_checked(text.len().checked_sub(1)?).filter(|(digits, _)| digits.len() <= 8)?;
    let unit = match unit {
        "H" => Duration::from_hours(1),
        "M" => Duration::from_mins(1),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    Some(unit * digits.parse().ok()?)
}

/// The same body, but ended by trailers that say so if it is still open at the deadline.
fn until(deadline: Instant, body: Body) -> Body {
    let frames = stream::unfold(Some(body), move |body| async move {
        let mut body = body?;
        match timeout_at(deadline, body.frame()).await {
            Ok(frame) => Some((frame?, Some(body))),
            Err(_) => {
                let mut trailers = HeaderMap::new();
                let added = exceeded().add_header(&mut trailers).map_err(axum::Error::new);
                Some((added.map(|()| Frame::trailers(trailers)), None))
            }
        }
    });
    Body::new(StreamBody::new(frames))
}

fn exceeded() -> Status {
    Status::deadline_exceeded("the call's deadline has passed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_has_up_to_eight_digits_and_a_unit() {
        for (text, micros) in [
            ("2H", 7_200_000_000),
            ("1M", 60_000_000),
            ("3S", 3_000_000),
            ("5m", 5000),
            ("7u", 7),
            ("99999000n", 99_999),
        ] {
            assert_eq!(duration(text), Some(Duration::from_micros(micros)), "{text}");
        }
        for text in ["", "S", "5", "5s", "-5S", "123456789S"] {
            assert_eq!(duration(text), None, "{text}");
        }
    }
}
