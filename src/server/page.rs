//! The status page. It shows what `Explain` does, and needs the same credentials.

use std::{net::IpAddr, sync::Arc};

use axum::{
    Extension, Json, Router,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header, uri::Authority},
    middleware::{self, Next},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use serde::Serialize;
use tokio::time::Instant;

use super::{access::Denial, listener::Peer, state::ServerState};
use crate::{
    model::verdict::{Explanation, MAX_FINDINGS, Subject},
    monitor::{HostSummary, Overview},
};

/// The page shows no more subjects than this, since it is drawn every second, on a thread that serves subscribers.
const MOST_SUBJECTS: usize = 64;

pub(super) fn router(state: Arc<ServerState>) -> Router<Arc<ServerState>> {
    let file = |kind: &'static str, text: &'static str| get(([(header::CONTENT_TYPE, kind)], text));
    Router::new()
        .route("/", get(Html(include_str!("page/index.html"))))
        .route("/page.css", file("text/css; charset=utf-8", include_str!("page/page.css")))
        .route("/page.js", file("text/javascript; charset=utf-8", include_str!("page/page.js")))
        .route("/status", get(status))
        .route_layer(middleware::from_fn_with_state(state, guard))
}

async fn guard(
    State(state): State<Arc<ServerState>>,
    Extension(peer): Extension<Arc<Peer>>,
    request: Request,
    next: Next,
) -> Response {
    let access = &state.access;
    let refusal = match access.admit(peer.certified, request.headers()) {
        Ok(()) if access.authenticates() || access.behind_mesh || names_this_machine(request.headers()) => {
            return next.run(request).await;
        }
        Ok(()) => (StatusCode::FORBIDDEN, "with no token, this page is served only as localhost").into_response(),
        Err(denial @ Denial::Certificate) => (StatusCode::FORBIDDEN, denial.to_string()).into_response(),
        Err(denial @ Denial::Token) => {
            let challenge = [(header::WWW_AUTHENTICATE, "Basic realm=\"readygate: the token is the password\"")];
            (StatusCode::UNAUTHORIZED, challenge, denial.to_string()).into_response()
        }
    };
    state.quotas.credentials_refused.inc();
    refusal
}

/// Any web site can point a name of its own at loopback, and have a visitor's browser read from there.
fn names_this_machine(headers: &HeaderMap) -> bool {
    let authority = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    authority.is_some_and(|authority| {
        let host = authority.host();
        host.eq_ignore_ascii_case("localhost") || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    })
}

#[derive(Serialize)]
struct Page {
    version: &'static str,
    hosts: Vec<HostSummary>,
    subscribers: usize,
    subjects: Vec<Card>,
    subjects_omitted: usize,
}

#[derive(Serialize)]
struct Card {
    subject: Subject,
    subscribers: usize,
    explanation: Explanation,
}

async fn status(State(state): State<Arc<ServerState>>) -> Json<Page> {
    let (mut hosts, mut subjects) = (Vec::new(), Vec::new());
    for monitor in state.targets.all() {
        let Overview { hosts: own_hosts, subjects: own_subjects, .. } = monitor.overview();
        // A host that many targets see alike is shown once.
        let new: Vec<HostSummary> = own_hosts
            .into_iter()
            .map(|host| HostSummary { lag: None, ..host })
            .filter(|host| !hosts.contains(host))
            .collect();
        hosts.extend(new);
        for mut summary in own_subjects {
            summary.subject.target = monitor.target().map(str::to_owned);
            subjects.push(summary);
        }
    }
    let (subscribers, now) = (subjects.iter().map(|summary| summary.subscribers).sum(), Instant::now());
    let subjects_omitted = subjects.len().saturating_sub(MOST_SUBJECTS);
    // Trouble on one target must not be crowded out by the many that are well.
    subjects.sort_by_key(|summary| {
        let is_ready = summary.status.lease_at(now).is_some();
        (!summary.is_default, is_ready, std::cmp::Reverse(summary.subscribers), summary.subject.clone())
    });
    subjects.truncate(MOST_SUBJECTS);
    subjects.sort_by(|one, other| one.subject.cmp(&other.subject));
    let cards = subjects.into_iter().map(|summary| {
        let mut explanation = summary.status.explain_at(now);
        for check in &mut explanation.gates {
            let omitted = check.findings.drain(check.findings.len().min(MAX_FINDINGS)..).count();
            check.findings_omitted += u32::try_from(omitted).unwrap_or(0);
        }
        explanation.warnings.truncate(MAX_FINDINGS);
        for transition in &mut explanation.transitions {
            transition.verdict.findings.truncate(1);
            transition.verdict.warnings.truncate(1);
        }
        Card { subject: summary.subject, subscribers: summary.subscribers, explanation }
    });
    Json(Page { version: env!("CARGO_PKG_VERSION"), hosts, subscribers, subjects: cards.collect(), subjects_omitted })
}
