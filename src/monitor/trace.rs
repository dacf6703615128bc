//! A transition as one trace: the polls that led to it, their queries, and the checks.
//!
//! The spans are made afterwards, from noted times, so that the polls that change nothing make none.

use std::{borrow::Cow, sync::Arc, time::SystemTime};

use opentelemetry::{
    Context, KeyValue, global,
    trace::{SpanBuilder, SpanContext, SpanKind, Status, TraceContextExt},
};
use tokio::time::Instant;

use super::inquiry::TimedAudit;
use crate::{
    model::{
        ErrorDetail, Host, ReadError,
        verdict::{Cause, Outcome, Verdict},
    },
    postgres::{HostReport, Query},
};

/// Subjects that change together share a trace. This many have spans in it, so that it fits the exporter's queue.
const MOST_SUBJECTS: usize = 16;

/// A transition that has spans in a trace, so that whoever passes it on can add more.
#[derive(Debug, Clone)]
pub struct TracedTransition {
    /// The root span of the trace.
    pub span: SpanContext,
    /// When the transition was published.
    pub published: Instant,
    /// How many were following the subject then.
    pub subscribers: usize,
}

/// The trace of the transitions that are published together.
#[derive(Default)]
pub(super) struct Trace {
    root: Option<Span>,
    reports: Vec<Arc<HostReport>>,
    audits: Vec<(Verdict, Arc<TimedAudit>)>,
}

impl Trace {
    /// Adds a transition that is about to be published, and puts the trace's ids in its verdict. `reports` are the
    /// polls that led to it, oldest first. It gives the root span if the transition is to have spans of its own.
    pub(super) fn add(
        &mut self,
        verdict: &mut Verdict,
        audit: &Arc<TimedAudit>,
        reports: Vec<Arc<HostReport>>,
        now: Instant,
    ) -> Option<SpanContext> {
        let root = self.root.get_or_insert_with(|| {
            let began = reports.first().map_or(now, |report| report.polled_at);
            Span::origin(began).child("transition", SpanKind::Internal, began, span_attributes(verdict))
        });
        let ids = Some(root.context.span().span_context().clone()).filter(SpanContext::is_sampled)?;
        verdict.cause = Some(Cause { trace_id: ids.trace_id().to_string(), span_id: ids.span_id().to_string() });
        if self.audits.len() == MOST_SUBJECTS {
            return None;
        }
        self.reports.extend(reports);
        self.audits.push((verdict.clone(), audit.clone()));
        Some(ids)
    }

    /// Makes the spans.
    pub(super) fn finish(self) {
        let Self { root: Some(root), mut reports, audits } = self else { return };
        reports.sort_by_key(|report| report.polled_at);
        reports.dedup_by(|one, other| Arc::ptr_eq(one, other));
        for report in &reports {
            poll_spans(&root, report);
        }
        for (verdict, audit) in &audits {
            audit_spans(&root, verdict, audit);
        }
        root.end(Instant::now(), None);
    }
}

/// The attributes that say which subject a span is about, and how it stands.
pub fn span_attributes(verdict: &Verdict) -> Vec<KeyValue> {
    let mut attributes = vec![
        KeyValue::new("readygate.contract", verdict.contract.clone()),
        KeyValue::new("readygate.roles", verdict.roles.join(",")),
        KeyValue::new("readygate.code", verdict.standing().to_owned()),
    ];
    attributes.extend(verdict.target.clone().map(|target| KeyValue::new("readygate.target", target)));
    attributes
}

fn poll_spans(root: &Span, report: &HostReport) {
    let Host { name, server, .. } = &report.host;
    let mut host =
        vec![KeyValue::new("server.address", name.host.clone()), KeyValue::new("server.port", i64::from(name.port))];
    let span = root.child("observe", SpanKind::Internal, report.polled_at, host.clone());

    host.push(KeyValue::new("db.system.name", "postgresql"));
    if let Ok(server) = server {
        host.push(KeyValue::new("db.namespace", server.database.clone()));
    }
    let name_of = |error: &ReadError| error.kind.finding().to_string();
    for Query { summary, began, ended, error } in &report.queries {
        let mut attributes = host.clone();
        attributes.push(KeyValue::new("db.query.summary", *summary));
        if let Some(ReadError { detail: Some(ErrorDetail::SqlState(state)), .. }) = error {
            attributes.push(KeyValue::new("db.response.status_code", state.clone()));
        }
        span.child(*summary, SpanKind::Client, *began, attributes).end(*ended, error.as_ref().map(name_of));
    }
    span.end(report.ended, server.as_ref().err().map(name_of));
}

fn audit_spans(root: &Span, verdict: &Verdict, TimedAudit { audit, timings }: &TimedAudit) {
    let began = timings.iter().map(|(_, time)| time.start).min().unwrap_or(root.began);
    let span = root.child("audit", SpanKind::Internal, began, span_attributes(verdict));
    for (report, (check, time)) in audit.checks().zip(timings) {
        let mut attributes = vec![KeyValue::new("readygate.outcome", <&str>::from(report.outcome))];
        if let Some(first) = report.findings.first() {
            attributes.push(KeyValue::new("readygate.finding", first.to_string()));
        }
        let code = (report.outcome == Outcome::Failed).then(|| check.code().to_string());
        span.child(format!("gate {check}"), SpanKind::Internal, time.start, attributes).end(time.end, code);
    }
    span.end(timings.iter().map(|(_, time)| time.end).max().unwrap_or(began), None);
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

    fn end(&self, at: Instant, error: Option<String>) {
        let span = self.context.span();
        if let Some(error) = error {
            span.set_attribute(KeyValue::new("error.type", error));
            span.set_status(Status::error(""));
        }
        span.end_with_timestamp(self.wall(at));
    }
}
