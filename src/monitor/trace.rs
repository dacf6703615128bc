//! A transition as one trace: the looks that led to it, their queries, the gates, and the broadcast.
//!
//! The spans are made afterwards, from noted times, so that the looks that change nothing make none.

use std::{
    borrow::Cow,
    sync::Arc,
    time::{Duration, SystemTime},
};

use opentelemetry::{
    Context, KeyValue, global,
    trace::{SpanBuilder, SpanKind, Status, TraceContextExt},
};
use tokio::time::Instant;

use super::{Broadcast, tracker::Audited};
use crate::{
    postgres::{Query, Report},
    verdict::{Cause, Outcome, Verdict},
};

/// Subjects that change together share a trace. This many have spans in it, so that it fits the exporter's queue.
const MOST_SUBJECTS: usize = 16;
/// A subscriber that takes longer than this is slow by itself, and no part of the broadcast.
const BROADCAST_WINDOW: Duration = Duration::from_secs(1);

/// One subject's transition.
pub(super) struct Change {
    pub(super) verdict: Verdict,
    pub(super) audited: Arc<Audited>,
    /// Oldest first: the look that was audited, if that was lately, and the latest.
    pub(super) looks: Vec<Arc<Report>>,
    pub(super) broadcast: Arc<Broadcast>,
}

/// The trace of the transitions that are published together.
#[derive(Default)]
pub(super) struct Trace {
    root: Option<Span>,
    changes: Vec<Change>,
}

impl Trace {
    /// Adds a transition that is about to be published, and gives the ids for its verdict.
    pub(super) fn add(&mut self, change: Change) -> Option<Cause> {
        let root = self.root.get_or_insert_with(|| {
            let began = change.looks.first().map_or(change.broadcast.began, |look| look.began);
            Span::origin(began).child("transition", SpanKind::Internal, began, about(&change.verdict))
        });
        let span = root.context.span();
        let ids = Some(span.span_context()).filter(|ids| ids.is_sampled())?;
        self.changes.extend((self.changes.len() < MOST_SUBJECTS).then_some(change));
        Some(Cause { trace_id: ids.trace_id().to_string(), span_id: ids.span_id().to_string() })
    }

    /// Makes the spans, once subscribers have had time to take the news.
    pub(super) fn finish(self) {
        let Self { root: Some(root), changes } = self else { return };
        if changes.is_empty() {
            return;
        }
        tokio::spawn(async move {
            tokio::time::sleep(BROADCAST_WINDOW).await;
            let mut looks: Vec<&Arc<Report>> = changes.iter().flat_map(|change| &change.looks).collect();
            looks.sort_by_key(|look| look.began);
            looks.dedup_by(|one, other| Arc::ptr_eq(one, other));
            looks.into_iter().for_each(|look| observation(&root, look));
            changes.iter().for_each(|change| audit(&root, change));
            let ended = changes.iter().map(|change| broadcast(&root, change)).max();
            root.end(ended.unwrap_or(root.began), None);
        });
    }
}

fn about(verdict: &Verdict) -> Vec<KeyValue> {
    vec![
        KeyValue::new("readygate.contract", verdict.contract.clone()),
        KeyValue::new("readygate.roles", verdict.roles.join(",")),
        KeyValue::new("readygate.code", verdict.standing().to_owned()),
    ]
}

fn observation(root: &Span, look: &Report) {
    let name = &look.host.name;
    let (address, port) = name.rsplit_once(':').unwrap_or((name, ""));
    let mut host = vec![KeyValue::new("server.address", address.trim_matches(['[', ']']).to_owned())];
    host.extend(port.parse::<i64>().map(|port| KeyValue::new("server.port", port)));
    let span = root.child("observe", SpanKind::Internal, look.began, host.clone());

    host.push(KeyValue::new("db.system.name", "postgresql"));
    host.extend(look.host.sighting.iter().map(|seen| KeyValue::new("db.namespace", seen.server.database.clone())));
    for Query { summary, began, ended, trouble } in &look.queries {
        let mut attributes = host.clone();
        attributes.push(KeyValue::new("db.query.summary", *summary));
        let state = trouble.as_ref().and_then(|trouble| trouble.detail.strip_prefix("SQLSTATE "));
        attributes.extend(state.map(|state| KeyValue::new("db.response.status_code", state.to_owned())));
        let error = trouble.as_ref().map(|trouble| trouble.kind.as_ref());
        span.child(*summary, SpanKind::Client, *began, attributes).end(*ended, error);
    }
    span.end(look.ended, look.host.sighting.as_ref().err().map(|trouble| trouble.kind.as_ref()));
}

fn audit(root: &Span, Change { verdict, audited, .. }: &Change) {
    let span = root.child("audit", SpanKind::Internal, audited.began, about(verdict));
    let mut began = audited.began;
    for (report, ended) in audited.audit.gates().iter().zip(&audited.gates_ended) {
        let mut attributes = vec![KeyValue::new("readygate.outcome", <&str>::from(report.outcome))];
        attributes.extend(report.findings.first().map(|first| KeyValue::new("readygate.finding", first.to_string())));
        let code = (report.outcome == Outcome::Failed).then(|| report.gate.code());
        span.child(format!("gate {}", report.gate), SpanKind::Internal, began, attributes)
            .end(*ended, code.as_ref().map(AsRef::as_ref));
        began = *ended;
    }
    span.end(began, None);
}

/// Gives the time at which it ended.
fn broadcast(root: &Span, Change { verdict, broadcast, .. }: &Change) -> Instant {
    let (delivered, ended) = broadcast.progress();
    let mut attributes = about(verdict);
    let counts = [("readygate.subscribers", broadcast.subscribers), ("readygate.delivered", delivered)];
    attributes.extend(counts.map(|(key, count)| KeyValue::new(key, i64::try_from(count).unwrap_or(i64::MAX))));
    root.child("broadcast", SpanKind::Producer, broadcast.began, attributes).end(ended, None);
    ended
}

/// A span whose times are given on the monotonic clock.
struct Span {
    context: Context,
    began: Instant,
    began_on_the_wall: SystemTime,
}

impl Span {
    fn origin(began: Instant) -> Self {
        Self { context: Context::new(), began, began_on_the_wall: SystemTime::now() - began.elapsed() }
    }

    /// What happened before this span, such as an audit that still stands, is shown at its start.
    fn wall(&self, time: Instant) -> SystemTime {
        self.began_on_the_wall + time.saturating_duration_since(self.began)
    }

    fn child(&self, name: impl Into<Cow<'static, str>>, kind: SpanKind, at: Instant, facts: Vec<KeyValue>) -> Self {
        let began_on_the_wall = self.wall(at);
        let builder = SpanBuilder::from_name(name).with_kind(kind).with_attributes(facts);
        let span =
            builder.with_start_time(began_on_the_wall).start_with_context(&global::tracer("readygate"), &self.context);
        Self { context: self.context.with_span(span), began: at.max(self.began), began_on_the_wall }
    }

    fn end(&self, at: Instant, error: Option<&str>) {
        let span = self.context.span();
        if let Some(error) = error {
            span.set_attribute(KeyValue::new("error.type", error.to_owned()));
            span.set_status(Status::error(""));
        }
        span.end_with_timestamp(self.wall(at));
    }
}
