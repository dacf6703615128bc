//! The gate that a replica holds: the state machine, joined to the clock and to those who wait on it.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures_util::{Stream, stream};
use opentelemetry::{
    Context,
    trace::{SpanContext, SpanId, TraceFlags, TraceId, TraceState},
};
use tokio::{
    sync::{Notify, broadcast},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::{
    Activation, Credentials, Remote,
    clock::{self, Moment},
    link,
    state::State,
};
use crate::{
    secrets::SecretError,
    verdict::{Code, ContractSummary, Subject, Verdict},
};

/// A reader of transitions that falls this far behind skips the oldest.
const TRANSITION_BACKLOG: usize = 256;
/// Timers stand still while the host is suspended, so none is set for longer than this.
const LONGEST_TIMER: Duration = Duration::from_millis(500);

/// Whether a replica may serve. Clones share one subscription; dropping the last ends it, and its activation.
#[derive(Clone)]
pub struct Gate {
    shared: Arc<Shared>,
    _owner: Arc<Owner>,
}

/// Why a gate cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GateError {
    /// An address is not `HOST:PORT`. It is not repeated, in case it is a database URL.
    #[error("a readygate server's address is HOST:PORT")]
    BadAddress,
    /// The name for the servers' certificates cannot be one.
    #[error("the server name must be a host name or an IP address, with no port")]
    BadServerName,
    /// A certificate, key or token cannot be read.
    #[error(transparent)]
    Credentials(#[from] SecretError),
    /// The token would cross a network in the clear.
    #[error("a token is sent only over TLS, or to loopback")]
    TokenWithoutTls,
    /// The list is empty.
    #[error("name at least one readygate server")]
    NoServer,
    /// The subject's contract is not `NAME@VERSION`.
    #[error("name the contract as NAME@VERSION")]
    NoContract,
}

pub(super) struct Shared {
    inner: Mutex<Inner>,
    transitions: broadcast::Sender<Verdict>,
    /// Wakes the timer when the leases may have changed.
    news: Notify,
    /// Of whoever made the gate.
    context: Context,
}

struct Inner {
    state: State,
    contract: Arc<ContractSummary>,
    activation: Option<(u64, Activation)>,
    announced: Verdict,
}

struct Owner {
    shared: Arc<Shared>,
    _task: AbortOnDropHandle<()>,
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.shared.step(|state, _| *state = State::new(String::new()));
    }
}

impl Gate {
    /// Subscribes to every address of every server, in the background. It must be called within a
    /// Tokio runtime. Requests carry the trace context of the current `tracing` span.
    pub fn new(servers: impl IntoIterator<Item = impl AsRef<str>>, subject: Subject) -> Result<Self, GateError> {
        Self::with_credentials(servers, subject, &Credentials::default())
    }

    /// The same, for servers that need TLS or a token.
    pub fn with_credentials(
        servers: impl IntoIterator<Item = impl AsRef<str>>,
        subject: Subject,
        credentials: &Credentials,
    ) -> Result<Self, GateError> {
        let servers = servers.into_iter().map(|server| Remote::new(server.as_ref(), credentials));
        let servers = servers.collect::<Result<Vec<_>, _>>()?;
        if servers.is_empty() {
            return Err(GateError::NoServer);
        }
        if !subject.contract.contains('@') {
            return Err(GateError::NoContract);
        }
        let state = State::new(subject.contract.clone());
        let inner = Inner { announced: state.verdict(), state, contract: Arc::default(), activation: None };
        let shared = Arc::new(Shared {
            inner: inner.into(),
            transitions: broadcast::Sender::new(TRANSITION_BACKLOG),
            news: Notify::new(),
            context: tracing::Span::current().context(),
        });
        let links = link::follow_all(shared.clone(), servers, link::Request::new(subject, &shared.context));
        let timer = end_leases(shared.clone());
        let task = AbortOnDropHandle::new(tokio::spawn(async {
            tokio::join!(links, timer);
        }));
        Ok(Self { _owner: Arc::new(Owner { shared: shared.clone(), _task: task }), shared })
    }

    /// Whether it is open now, checked against the clock, with no I/O.
    pub fn is_open(&self) -> bool {
        self.current().is_some()
    }

    /// The activation under way, if it is open now.
    pub fn current(&self) -> Option<Activation> {
        self.shared.look(|inner| inner.activation.as_ref().map(|(_, activation)| activation.clone()))
    }

    /// Waits until it is open.
    pub async fn activation(&self) -> Activation {
        let mut transitions = self.shared.transitions.subscribe();
        loop {
            if let Some(activation) = self.current() {
                return activation;
            }
            let _ = transitions.recv().await;
        }
    }

    /// The verdict now: a vouching server's, or why the gate is closed.
    pub fn verdict(&self) -> Verdict {
        self.shared.look(|inner| inner.announced.clone())
    }

    /// Each later change of [`Gate::verdict`]. The end of every activation is among them.
    pub fn transitions(&self) -> impl Stream<Item = Verdict> + Send + Unpin + use<> {
        Box::pin(stream::unfold(self.shared.transitions.subscribe(), |mut transitions| async {
            loop {
                match transitions.recv().await {
                    Ok(verdict) => return Some((verdict, transitions)),
                    Err(broadcast::error::RecvError::Lagged(_)) => {}
                    Err(broadcast::error::RecvError::Closed) => return None,
                }
            }
        }))
    }
}

impl Shared {
    /// Changes the state, and tells whoever it concerns.
    pub(super) fn step(self: &Arc<Self>, change: impl FnOnce(&mut State, Moment)) {
        let mut inner = self.inner.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut inner.state, clock::now());
        self.announce(&mut inner);
        self.news.notify_one();
    }

    pub(super) fn learn_contract(&self, contract: ContractSummary) {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner).contract = Arc::new(contract);
    }

    /// Ends whatever the clock has ended.
    pub(super) fn check_clock(self: &Arc<Self>) {
        self.look(|_| ());
    }

    fn look<T>(self: &Arc<Self>, read: impl FnOnce(&Inner) -> T) -> T {
        let mut inner = self.inner.lock().unwrap_or_else(PoisonError::into_inner);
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
            if verdict.is_ready() {
                // A skipped closing or a new epoch: the old lease is void, though the gate is open again.
                self.publish(inner, Verdict::refusal(&verdict.contract, Code::LeaseExpired, Vec::new()));
            }
        }
        if let (None, Some(number)) = (&inner.activation, number) {
            link_to_cause(&self.context, &verdict);
            inner.activation =
                Some((number, Activation::new(Arc::downgrade(self), verdict.clone(), inner.contract.clone())));
        }
        self.publish(inner, verdict);
    }

    fn publish(&self, inner: &mut Inner, verdict: Verdict) {
        let Verdict { code, findings, warnings, epoch, .. } = &inner.announced;
        if (code, findings, warnings, epoch) != (&verdict.code, &verdict.findings, &verdict.warnings, &verdict.epoch) {
            let _ = self.transitions.send(verdict.clone());
        }
        inner.announced = verdict;
    }
}

/// One short span, which leads from the replica's trace to that of the transition which opened its gate.
fn link_to_cause(context: &Context, verdict: &Verdict) -> Option<()> {
    let cause = verdict.cause.as_ref()?;
    let (trace, span) = (TraceId::from_hex(&cause.trace_id).ok()?, SpanId::from_hex(&cause.span_id).ok()?);
    let activation = tracing::info_span!(parent: None, "readygate activation", "readygate.contract" = verdict.contract);
    activation.add_link(SpanContext::new(trace, span, TraceFlags::SAMPLED, true, TraceState::NONE));
    activation.set_parent(context.clone()).ok()
}

async fn end_leases(shared: Arc<Shared>) {
    loop {
        let left = shared
            .look(|inner| inner.state.next_lease_end())
            .map(|ends| ends.saturating_sub(clock::now()).max(0).unsigned_abs());
        let _ =
            timeout(left.map_or(LONGEST_TIMER, Duration::from_micros).min(LONGEST_TIMER), shared.news.notified()).await;
    }
}
