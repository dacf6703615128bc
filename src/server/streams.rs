//! Runs a connection's streams on the connection's own task.
//!
//! With a task each, the monitor's wake-up would run one stream, then the connection to write its
//! message, then the next stream: a system call for every subscriber. Here a transition is one write
//! for each connection.

use std::{
    pin::{Pin, pin},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    task::{Context, Poll, Wake, Waker},
};

use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered, task::AtomicWaker};
use hyper::rt::Executor;
use tokio::task::unconstrained;

/// Takes the streams that hyper would spawn.
#[derive(Clone, Default)]
pub(super) struct Starter(Arc<Mutex<Vec<BoxFuture<'static, Ended>>>>);

impl<F: Future<Output = ()> + Send + 'static> Executor<F> for Starter {
    fn execute(&self, stream: F) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(stream.map(|()| Ended::Stream).boxed());
    }
}

impl Starter {
    fn take(&self) -> Vec<BoxFuture<'static, Ended>> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// What has ended.
#[derive(PartialEq, Eq)]
pub(super) enum Ended {
    Stream,
    /// The server is stopping, or the peer's probation is over and it has proved nothing.
    Dismissed,
    Connection,
}

/// The streams of one connection.
pub(super) struct Streams {
    pub(super) starter: Starter,
    running: FuturesUnordered<BoxFuture<'static, Ended>>,
    bell: Arc<Bell>,
}

/// The connection's waker. Its own streams need not ring it, since it is polled straight after them.
#[derive(Default)]
struct Bell {
    muffled: AtomicBool,
    task: AtomicWaker,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        if !self.muffled.load(SeqCst) {
            self.task.wake();
        }
    }
}

impl Streams {
    /// `dismissal` resolves when the connection is no longer welcome. Like a stream, it is polled only when woken.
    pub(super) fn until(dismissal: impl Future<Output = ()> + Send + 'static) -> Self {
        let running = [dismissal.map(|()| Ended::Dismissed).boxed()].into_iter().collect();
        Self { starter: Starter::default(), running, bell: Arc::default() }
    }

    /// Runs them, and the connection, until that ends or is dismissed.
    pub(super) fn poll_with<C: Future>(
        &mut self,
        mut connection: Pin<&mut C>,
        context: &mut Context<'_>,
    ) -> Poll<Ended> {
        loop {
            self.bell.muffled.store(true, SeqCst);
            // A stream sends one message and waits, so tokio's budget would only split the write.
            while let Poll::Ready(Some(ended)) = pin!(unconstrained(self.running.next())).poll(context) {
                if ended == Ended::Dismissed {
                    return Poll::Ready(ended);
                }
            }
            self.bell.task.register(context.waker());
            self.bell.muffled.store(false, SeqCst);
            if connection.as_mut().poll(&mut Context::from_waker(&Waker::from(self.bell.clone()))).is_ready() {
                return Poll::Ready(Ended::Connection);
            }
            let started = self.starter.take();
            if started.is_empty() {
                return Poll::Pending;
            }
            self.running.extend(started);
        }
    }
}

impl Drop for Streams {
    /// A stream that has yet to start holds the starter that holds it.
    fn drop(&mut self) {
        self.starter.take();
    }
}
