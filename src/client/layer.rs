//! A tower layer that refuses requests while the gate is closed.

use std::{
    future::{Ready, ready},
    task::{Context, Poll},
};

use futures_util::future::Either;
use http::{HeaderValue, Request, Response, StatusCode, header};
use tower::{Layer, Service};

use super::gate::Gate;

/// While the gate is closed, answers 503, or UNAVAILABLE to gRPC. While it is open, passes each
/// request on with the [`Activation`](super::Activation) among its extensions.
#[derive(Clone)]
pub struct GateLayer(pub Gate);

/// The service that [`GateLayer`] makes.
#[derive(Clone)]
pub struct Gated<S> {
    gate: Gate,
    inner: S,
}

impl<S> Layer<S> for GateLayer {
    type Service = Gated<S>;

    fn layer(&self, inner: S) -> Gated<S> {
        Gated { gate: self.0.clone(), inner }
    }
}

impl<S, In, Out> Service<Request<In>> for Gated<S>
where
    S: Service<Request<In>, Response = Response<Out>>,
    Out: Default,
{
    type Response = Response<Out>;
    type Error = S::Error;
    type Future = Either<S::Future, Ready<Result<Response<Out>, S::Error>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<In>) -> Self::Future {
        let Some(activation) = self.gate.current() else { return Either::Right(ready(Ok(refusal(&request)))) };
        request.extensions_mut().insert(activation);
        Either::Left(self.inner.call(request))
    }
}

fn refusal<In, Out: Default>(request: &Request<In>) -> Response<Out> {
    if request.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"))
    {
        return tonic::Status::unavailable("the database is not ready").into_http();
    }
    let mut response = Response::default();
    *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
    response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    response
}
