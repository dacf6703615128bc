//! The client's state machine, joined to the clock and to those who wait on it.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use opentelemetry::{
    Context,
    trace::{SpanContext, SpanId, TraceFlags, TraceId, TraceState},
};
use tokio::{
    sync::{Notify, broadcast},
    time::timeout,
};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::{
    activation::{Activation, LeaseKeeper},
    clock::{self, Micros},
    state::State,
};
use crate::model::{lock::locked, verdict::Verdict};

/// A reader of transitions that falls this far behind skips the oldest.
const TRANSITION_BACKLOG: usize = 256;
/// Timers stand still while the host is suspended, so none is set for longer than this.
const LONGEST_TIMER: Duration = Duration::from_millis(500);

/// What a gate shares with its streams and its timer.
pub(super) struct Shared {
    inner: Mutex<Inner>,
    pub(super) transitions: broadcast::Sender<Verdict>,
    /// Wakes the timer when the leases may have changed.
    news: Notify,
    /// The trace context of whoever made the gate.
    context: Context,
}

struct Inner {
    state: State,
    activation: Option<(u64, Activation)>,
    announced: Verdict,
}

impl Shared {
    pub(super) fn new(contract: &str, context: Context) -> Arc<Self> {
        let state = State::new(contract.to_owned());
        let inner = Inner { announced: state.verdict(), state, activation: None };
        let transitions = broadcast::Sender::new(TRANSITION_BACKLOG);
        Arc::new(Self { inner: inner.into(), transitions, news: Notify::new(), context })
    }

    pub(super) fn current(self: &Arc<Self>) -> Option<Activation> {
        self.look(|inner| inner.activation.as_ref().map(|(_, activation)| activation.clone()))
    }

    pub(super) fn verdict(self: &Arc<Self>) -> Verdict {
        self.look(|inner| inner.announced.clone())
    }

    pub(super) fn read<T>(self: &Arc<Self>, read: impl FnOnce(&State) -> T) -> T {
        self.look(|inner| read(&inner.state))
    }

    /// Changes the state, and tells whoever it concerns.
    pub(super) fn step(self: &Arc<Self>, change: impl FnOnce(&mut State, Micros)) {
        let mut inner = locked(&self.inner);
        change(&mut inner.state, clock::now());
        self.announce(&mut inner);
        self.news.notify_one();
    }

    fn look<T>(self: &Arc<Self>, read: impl FnOnce(&Inner) -> T) -> T {
        let mut inner = locked(&self.inner);
        let now = clock::now();
        if inner.state.next_lease_end().is_some_and(|ends| ends <= now) {
            inner.state.settle(now);
            self.announce(&mut inner);
        }
        read(&inner)
    }

    fn announce(self: &Arc<Self>, inner: &mut Inner) {
        let (number, verdict) = (inner.state.activation(), inner.state.verdict());
        if let Some((_, ended)) = inner.activation.take_if(|(current, _)| Some(*current) != number) {
            ended.end();
        }
        // The gate may be open again already, or closed for another reason.
        if let Some(ending) = inner.state.take_ending() {
            self.publish(inner, ending);
        }
        if let (None, Some(number)) = (&inner.activation, number) {
            link_to_cause(&self.context, &verdict);
            inner.activation =
                Some((number, Activation::new(Arc::<Self>::downgrade(self), verdict.clone(), inner.state.contract())));
        }
        self.publish(inner, verdict);
    }

    fn publish(&self, inner: &mut Inner, verdict: Verdict) {
        let Verdict { code, findings, behind, warnings, drift, epoch, .. } = &inner.announced;
        let news =
            (&verdict.code, &verdict.findings, &verdict.behind, &verdict.warnings, &verdict.drift, &verdict.epoch);
        if (code, findings, behind, warnings, drift, epoch) != news {
            let _ = self.transitions.send(verdict.clone());
        }
        inner.announced = verdict;
    }
}

impl LeaseKeeper for Shared {
    fn check_clock(self: Arc<Self>) {
        self.look(|_| ());
    }
}

/// Makes one short span, which leads from the replica's trace to that of the transition which opened its gate.
fn link_to_cause(context: &Context, verdict: &Verdict) -> Option<()> {
    let cause = verdict.cause.as_ref()?;
    let (trace, span) = (TraceId::from_hex(&cause.trace_id).ok()?, SpanId::from_hex(&cause.span_id).ok()?);
    let activation = tracing::info_span!(parent: None, "readygate activation", "readygate.contract" = verdict.contract);
    activation.add_link(SpanContext::new(trace, span, TraceFlags::SAMPLED, true, TraceState::NONE));
    activation.set_parent(context.clone()).ok()
}

pub(super) async fn end_leases(shared: Arc<Shared>) {
    loop {
        let left = shared
            .look(|inner| inner.state.next_lease_end())
            .map(|ends| ends.saturating_sub(clock::now()).max(0).unsigned_abs());
        let _ =
            timeout(left.map_or(LONGEST_TIMER, Duration::from_micros).min(LONGEST_TIMER), shared.news.notified()).await;
    }
}
