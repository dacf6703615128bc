//! `/livez` and `/readyz`, for probes that do not speak gRPC. They show codes, and no findings.

use axum::{
    Json, Router,
    extract::{Path, State},
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;
use tower_http::{catch_panic::CatchPanicLayer, set_header::SetResponseHeaderLayer};

use super::Shared;
use crate::{
    monitor::SubscribeError,
    verdict::{Code, Subject},
};

pub(super) fn router(shared: Shared) -> Router {
    Router::new()
        .route("/livez", get(Json(json!({ "live": true }))))
        .route("/readyz", get(no_contract))
        .route("/readyz/{contract}", get(readyz))
        .route("/readyz/{contract}/{role}", get(readyz))
        .layer(SetResponseHeaderLayer::overriding(header::CACHE_CONTROL, HeaderValue::from_static("no-store")))
        .layer(CatchPanicLayer::new())
        .with_state(shared)
}

#[derive(Deserialize)]
struct Asked {
    contract: String,
    role: Option<String>,
}

async fn readyz(State(shared): State<Shared>, Path(Asked { contract, role }): Path<Asked>) -> Response {
    let code = async {
        let mut subscription = shared.monitor.subscribe(Subject { role, ..Subject::new(contract) })?;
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
