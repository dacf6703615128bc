//! What only the Rust client has: its tower layer, its futures, and `tracing`'s context.

use std::{convert::Infallible, future::pending};

use axum::{Router, extract::Request};
use opentelemetry::trace::{TraceContextExt, TracerProvider};
use opentelemetry_sdk::{propagation::TraceContextPropagator, trace::SdkTracerProvider};
use readygate::{
    client::{Activation, Gate, GateLayer},
    verdict::Subject,
};
use tokio::{net::TcpListener, runtime::Runtime, sync::mpsc, time::timeout};
use tower::{Layer, ServiceExt, service_fn};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::layer::SubscriberExt;

use crate::lab::{PATIENCE, Shop};

fn within_patience(test: impl Future<Output = ()>) {
    Runtime::new().unwrap().block_on(async { timeout(PATIENCE, test).await }).unwrap();
}

#[test]
fn the_layer_refuses_requests_while_the_gate_is_closed() {
    let shop = Shop::new();
    let server = shop.serve("");
    within_patience(async {
        let gate = Gate::new([&server.grpc], Subject::new("shop@2")).unwrap();
        let service = GateLayer(gate.clone()).layer(service_fn(|request: http::Request<()>| async move {
            Ok::<_, Infallible>(http::Response::new(
                request.extensions().get::<Activation>().unwrap().verdict().database.clone(),
            ))
        }));
        let call = async |kind| {
            service
                .clone()
                .oneshot(http::Request::builder().header("content-type", kind).body(()).unwrap())
                .await
                .unwrap()
        };

        let activation = gate.activation().await;
        assert_eq!(call("text/plain").await.body(), "shop");
        shop.server.sql("DROP TABLE shop.order_events");
        assert_eq!(activation.run(pending::<()>()).await, None);
        assert_eq!(call("text/plain").await.status(), 503);
        assert_eq!(call("application/grpc+proto").await.headers()["grpc-status"], "14");
    });
}

#[test]
fn dropping_the_last_gate_ends_its_activation() {
    let shop = Shop::new();
    let server = shop.serve("");
    within_patience(async {
        let gate = Gate::new([&server.grpc], Subject::new("shop@2")).unwrap();
        let (activation, clone) = (gate.activation().await, gate.clone());
        drop(gate);
        assert_eq!(activation.run(async { 1 }).await, Some(1));
        drop(clone);
        assert!(!activation.is_live() && activation.token().is_cancelled());
    });
}

#[test]
fn requests_carry_the_trace_of_the_span_that_made_the_gate() {
    opentelemetry::global::set_text_map_propagator(TraceContextPropagator::new());
    let layer = tracing_opentelemetry::layer().with_tracer(SdkTracerProvider::builder().build().tracer("test"));
    let _default = tracing::subscriber::set_default(tracing_subscriber::registry().with(layer));
    within_patience(async {
        let (sender, mut requests) = mpsc::unbounded_channel();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let recorder =
            Router::new().fallback(async move |request: Request| drop(sender.send(request.headers().clone())));
        tokio::spawn(axum::serve(listener, recorder).into_future());

        let span = tracing::info_span!("start");
        let _gate = span.in_scope(|| Gate::new([address], Subject::new("shop@2"))).unwrap();
        let trace = span.context().span().span_context().trace_id().to_string();
        assert_eq!(
            requests.recv().await.unwrap()["traceparent"].to_str().unwrap().split('-').nth(1),
            Some(trace.as_str())
        );
    });
}
