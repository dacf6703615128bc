//! Adds a `broadcast` span to a transition's trace, which says how many streams took it, and when the last did.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, SystemTime},
};

use opentelemetry::{
    Context, KeyValue, global,
    trace::{Span, SpanBuilder, SpanKind, TraceContextExt},
};
use tokio::time::{Instant, sleep_until};

use crate::{
    model::{lock::locked, verdict::Verdict},
    monitor::{TracedTransition, span_attributes},
};

/// A subscriber that takes longer than this is slow by itself, and no part of the broadcast.
const WINDOW: Duration = Duration::from_secs(1);

/// By run and revision, how many streams have taken each traced transition, and when the last did.
#[derive(Clone, Default)]
pub(super) struct Broadcasts(Arc<Mutex<Deliveries>>);

type Deliveries = HashMap<(u32, u64), (usize, Instant)>;

impl Broadcasts {
    /// Notes that a stream which was waiting has taken the verdict. The first to do so starts the span's task.
    pub(super) fn note_delivery(&self, run: u32, verdict: &Verdict, traced: &TracedTransition, now: Instant) {
        if now >= traced.published + WINDOW {
            return;
        }
        let mut all = self.lock();
        let (delivered, last) = all.entry((run, verdict.revision)).or_insert((0, now));
        *delivered += 1;
        *last = now.max(*last);
        if *delivered == 1 {
            tokio::spawn(self.clone().make_span(run, verdict.clone(), traced.clone()));
        }
    }

    async fn make_span(
        self,
        run: u32,
        verdict: Verdict,
        TracedTransition { span, published, subscribers }: TracedTransition,
    ) {
        sleep_until(published + WINDOW).await;
        let Some((delivered, last)) = self.lock().remove(&(run, verdict.revision)) else { return };
        let mut attributes = span_attributes(&verdict);
        for (key, count) in [("readygate.subscribers", subscribers), ("readygate.delivered", delivered)] {
            attributes.push(KeyValue::new(key, i64::try_from(count).unwrap_or(i64::MAX)));
        }
        let began = SystemTime::now() - published.elapsed();
        SpanBuilder::from_name("broadcast")
            .with_kind(SpanKind::Producer)
            .with_attributes(attributes)
            .with_start_time(began)
            .start_with_context(&global::tracer("readygate"), &Context::new().with_remote_span_context(span))
            .end_with_timestamp(began + (last - published));
    }

    fn lock(&self) -> MutexGuard<'_, Deliveries> {
        locked(&self.0)
    }
}
