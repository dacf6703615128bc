//! The gate that a replica holds.

use std::sync::Arc;

use futures_util::{Stream, stream};
use tokio::sync::broadcast;
use tokio_util::task::AbortOnDropHandle;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::{
    activation::Activation,
    credentials::Credentials,
    error::GateError,
    link,
    remote::Remote,
    shared::{Shared, end_leases},
    state::State,
};
use crate::model::verdict::{Subject, Verdict};

/// Whether a replica may serve. Clones share one subscription; dropping the last ends it, and its activation.
#[derive(Clone)]
pub struct Gate {
    shared: Arc<Shared>,
    _owner: Arc<Owner>,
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
        let context = tracing::Span::current().context();
        let shared = Shared::new(&subject.contract, context.clone());
        let links = link::follow_all(shared.clone(), servers, link::Request::new(subject, &context));
        Ok(Self::start(shared, links))
    }

    /// A gate with no server, whose verdicts come from the future that `feeder` makes.
    #[cfg(feature = "server")]
    #[doc(hidden)]
    pub fn fed_by<F>(contract: &str, feeder: impl FnOnce(super::feed::Feed) -> F) -> Self
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let shared = Shared::new(contract, tracing::Span::current().context());
        Self::start(shared.clone(), feeder(super::feed::Feed(shared)))
    }

    fn start(shared: Arc<Shared>, listen: impl Future<Output: Send> + Send + 'static) -> Self {
        let timer = end_leases(shared.clone());
        let task = AbortOnDropHandle::new(tokio::spawn(async {
            tokio::join!(listen, timer);
        }));
        Self { _owner: Arc::new(Owner { shared: shared.clone(), _task: task }), shared }
    }

    /// Whether it is open now, checked against the clock, with no I/O.
    pub fn is_open(&self) -> bool {
        self.current().is_some()
    }

    /// The activation under way, if it is open now.
    pub fn current(&self) -> Option<Activation> {
        self.shared.current()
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
        self.shared.verdict()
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
