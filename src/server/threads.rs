//! The threads that serve connections. A connection and all its streams stay on one of them.
//!
//! On tokio's work-stealing runtime, each stream that a transition wakes is followed at once by its connection, which
//! then makes a system call for that one message. Here the woken streams all run first, and share a write. That halves
//! the time to reach subscribers behind a proxy, and is no slower with a connection for each.

use std::{
    io,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

use tokio::runtime::{Builder, Handle};
use tokio_util::sync::{CancellationToken, DropGuard};

/// This many are enough for the largest fleet that the limits allow, without a thread for each core of a large host.
const MOST_THREADS: usize = 4;

/// The threads end when this is dropped.
pub(super) struct ServingThreads {
    runtimes: Vec<Handle>,
    turn: AtomicUsize,
    _stop_on_drop: DropGuard,
}

impl ServingThreads {
    pub(super) fn start() -> io::Result<Self> {
        let stop = CancellationToken::new();
        let mut threads = Self { runtimes: Vec::new(), turn: 0.into(), _stop_on_drop: stop.clone().drop_guard() };
        for _ in 0..thread::available_parallelism()?.get().min(MOST_THREADS) {
            // A task that another thread wakes goes in the global queue, so this lets the monitor's news run first.
            let runtime = Builder::new_current_thread().global_queue_interval(1).enable_all().build()?;
            threads.runtimes.push(runtime.handle().clone());
            let stopped = stop.clone().cancelled_owned();
            thread::Builder::new().name("serving".to_owned()).spawn(move || runtime.block_on(stopped))?;
        }
        Ok(threads)
    }

    /// The thread whose turn it is to take a connection.
    pub(super) fn next(&self) -> &Handle {
        &self.runtimes[self.turn.fetch_add(1, Relaxed) % self.runtimes.len()]
    }
}
