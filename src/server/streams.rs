//! Runs a connection's streams on the connection's own task.
//!
//! With a task each, the monitor's wake-up would run one stream, then the connection to write its
//! message, then the next stream: a system call for every subscriber. Here a transition is one write
//! for each connection.

use std::{
    pin::Pin,
    sync::{Arc, Mutex, PoisonError},
    task::{Context, Poll},
};

use futures_util::{StreamExt, future::BoxFuture, stream::FuturesUnordered};
use hyper::rt::Executor;

/// Takes the streams that hyper would spawn.
#[derive(Clone, Default)]
pub(super) struct Starter(Arc<Mutex<Vec<BoxFuture<'static, ()>>>>);

impl<F: Future<Output = ()> + Send + 'static> Executor<F> for Starter {
    fn execute(&self, stream: F) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(Box::pin(stream));
    }
}

/// The streams of one connection.
#[derive(Default)]
pub(super) struct Streams {
    pub(super) starter: Starter,
    running: FuturesUnordered<BoxFuture<'static, ()>>,
}

impl Streams {
    /// Runs them, and the connection, until that ends.
    pub(super) fn poll_with<C: Future>(&mut self, mut connection: Pin<&mut C>, context: &mut Context<'_>) -> Poll<()> {
        loop {
            while let Poll::Ready(Some(())) = self.running.poll_next_unpin(context) {}
            let ended = connection.as_mut().poll(context).map(drop);
            let started = std::mem::take(&mut *self.starter.0.lock().unwrap_or_else(PoisonError::into_inner));
            if ended.is_ready() || started.is_empty() {
                return ended;
            }
            self.running.extend(started);
        }
    }
}
