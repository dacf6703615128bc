//! An OTLP receiver, over both gRPC and HTTP, made from OpenTelemetry's own protobuf definitions.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use axum::{body::Bytes, routing::post};
use opentelemetry_proto::tonic::{
    collector::trace::v1::{
        ExportTraceServiceRequest, ExportTraceServiceResponse,
        trace_service_server::{TraceService, TraceServiceServer},
    },
    common::v1::any_value::Value,
    trace::v1,
};
use prost::Message;
use tokio::{net::TcpListener, runtime::Runtime};
use tonic::{Request, Response, Status, service::Routes};

use crate::lab::{Gate, eventually, readygate};

pub struct Collector {
    pub endpoint: String,
    received: Received,
    _runtime: Runtime,
}

#[derive(Clone, Default)]
struct Received(Arc<Mutex<Vec<Span>>>);

#[derive(Debug, Clone)]
pub struct Span {
    pub raw: v1::Span,
    pub trace: String,
    /// Its own and its resource's, as text.
    pub facts: BTreeMap<String, String>,
}

impl Received {
    fn add(&self, request: ExportTraceServiceRequest) {
        for batch in request.resource_spans {
            let resource = batch.resource.unwrap().attributes;
            for raw in batch.scope_spans.into_iter().flat_map(|scope| scope.spans) {
                let facts =
                    resource.iter().chain(&raw.attributes).map(|fact| match fact.value.clone().unwrap().value {
                        Some(Value::StringValue(text)) => (fact.key.clone(), text),
                        Some(Value::IntValue(number)) => (fact.key.clone(), number.to_string()),
                        other => (fact.key.clone(), format!("{other:?}")),
                    });
                let span = Span { facts: facts.collect(), trace: hex::encode(&raw.trace_id), raw: raw.clone() };
                self.0.lock().unwrap().push(span);
            }
        }
    }
}

#[tonic::async_trait]
impl TraceService for Received {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.add(request.into_inner());
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

impl Collector {
    pub fn new() -> Self {
        let (runtime, received) = (Runtime::new().unwrap(), Received::default());
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let by_http = received.clone();
        let router = Routes::new(TraceServiceServer::new(received.clone())).into_axum_router().route(
            "/v1/traces",
            post(async move |body: Bytes| by_http.add(ExportTraceServiceRequest::decode(body).unwrap())),
        );
        runtime.spawn(async { axum::serve(listener, router).await });
        Self { endpoint, received, _runtime: runtime }
    }

    pub fn spans(&self) -> Vec<Span> {
        self.received.0.lock().unwrap().clone()
    }

    /// The spans of a trace, once its root has come, which is the last to end.
    pub fn transition(&self, trace: &str) -> Vec<Span> {
        let spans = || self.spans().into_iter().filter(|span| span.trace == trace);
        eventually("the trace arrives", || spans().any(|span| span.raw.name == "transition"));
        spans().collect()
    }
}

/// A server for `shop@2` that exports its spans with no delay.
pub fn traced_gate(arguments: &str, endpoint: &str, variables: &[(&str, &str)]) -> Gate {
    let mut serve = readygate(&format!("serve {arguments}"));
    serve.env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint).env("OTEL_BSP_SCHEDULE_DELAY", "20");
    serve.envs(variables.iter().copied());
    Gate::of("shop@2", serve)
}
