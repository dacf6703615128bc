//! The HTTP listener. Probes and metrics need no credentials, and so show codes but no findings.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Path, State},
    http::{HeaderName, HeaderValue, Request, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use hyper::body::Incoming;
use hyper_util::server::conn::auto::Builder;
use rustls::ServerConfig;
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;
use tonic::body::Body;
use tower::ServiceExt;
use tower_http::{catch_panic::CatchPanicLayer, set_header::SetResponseHeaderLayer};

use super::{
    Shared, Tls,
    connections::{Peer, Protocol},
    page::{self, Certified},
    streams::Starter,
};
use crate::{
    monitor::SubscribeError,
    verdict::{Code, Subject},
};

/// A request's line and headers.
const MAX_HEAD_BYTES: usize = 32 << 10;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const ONLY_OUR_OWN_FILES: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'";

/// One request to a connection, so that idle pollers cannot take the place of a liveness probe.
pub(super) struct Http(Router);

impl Http {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        let always =
            |name: HeaderName, value| SetResponseHeaderLayer::overriding(name, HeaderValue::from_static(value));
        let router = Router::new()
            .route("/livez", get(Json(json!({ "live": true }))))
            .route("/readyz", get(no_contract))
            .route("/readyz/{contract}", get(readyz))
            .route("/readyz/{contract}/{role}", get(readyz))
            .route("/metrics", get(metrics))
            .merge(page::router(shared.clone()))
            .layer((
                always(header::CACHE_CONTROL, "no-store"),
                always(header::CONTENT_SECURITY_POLICY, ONLY_OUR_OWN_FILES),
                always(header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
                CatchPanicLayer::new(),
            ));
        Self(router.with_state(shared))
    }
}

impl Protocol for Http {
    const IS_BRIEF: bool = true;

    fn settings(starter: Starter) -> Builder<Starter> {
        let mut builder = Builder::new(starter).http1_only();
        builder.http1().max_buf_size(MAX_HEAD_BYTES).keep_alive(false);
        builder
    }

    fn tls(tls: &Tls) -> &Arc<ServerConfig> {
        &tls.http
    }

    async fn answer(&self, peer: &Peer, mut request: Request<Incoming>) -> Response<Body> {
        // The first observation of a large catalog may take longer than probation.
        peer.let_stay();
        request.extensions_mut().insert(Certified(peer.certified));
        let response = match peer.unwelcome {
            Some(why) => refusal(StatusCode::BAD_REQUEST, &Code::Unavailable, Some(why.to_string())),
            None => self.0.clone().oneshot(request).await.into_response(),
        };
        response.map(Body::new)
    }
}

async fn metrics(State(shared): State<Arc<Shared>>) -> Result<impl IntoResponse, StatusCode> {
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], shared.metrics().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?))
}

#[derive(Deserialize)]
struct Asked {
    contract: String,
    role: Option<String>,
}

async fn readyz(State(shared): State<Arc<Shared>>, Path(Asked { contract, role }): Path<Asked>) -> Response {
    let code = async {
        let mut subscription = shared.subscribe(Subject { role, ..Subject::new(contract) })?;
        subscription.read(|status| status.verdict_at(Instant::now()).code.clone()).await
    };
    match code.await {
        Ok(None) => Json(json!({ "ready": true, "code": "" })).into_response(),
        Ok(Some(code)) => refusal(StatusCode::SERVICE_UNAVAILABLE, &code, None),
        Err(error @ SubscribeError::TooLong) => {
            refusal(StatusCode::BAD_REQUEST, &Code::ContractUnknown, Some(error.to_string()))
        }
        Err(error) => refusal(StatusCode::SERVICE_UNAVAILABLE, &Code::Unavailable, Some(error.to_string())),
    }
}

async fn no_contract() -> Response {
    let hint = "ask for /readyz/NAME@VERSION or /readyz/NAME@VERSION/ROLE";
    refusal(StatusCode::NOT_FOUND, &Code::ContractUnknown, Some(hint.to_owned()))
}

fn refusal(status: StatusCode, code: &Code, error: Option<String>) -> Response {
    let mut body = json!({ "ready": false, "code": code.as_ref() });
    if let Some(error) = error {
        body["error"] = error.into();
    }
    (status, Json(body)).into_response()
}
