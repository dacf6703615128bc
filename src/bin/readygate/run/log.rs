//! The log of `run`. It is written on a thread of its own, because a write to a full pipe blocks, and a closing must not
//! wait for it.

use std::{
    future,
    io::Write,
    sync::mpsc,
    thread,
    time::{Duration, SystemTime},
};

use futures_util::StreamExt;
use readygate::{client::Gate, model::verdict::Verdict};
use tokio::{sync::oneshot, time::timeout};

use crate::render::{self, Plain};

/// Lines that may wait to be written. Later ones are dropped.
const BACKLOG: usize = 256;
/// How long the last lines may hold up the exit.
const FLUSH_DEADLINE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Log(mpsc::SyncSender<Entry>);

enum Entry {
    Transition(SystemTime, Box<Verdict>),
    Remark(String),
    /// It is answered once all before it has been written.
    Flush(oneshot::Sender<()>),
}

impl Log {
    /// A log that has each of the gate's transitions.
    pub(super) fn of(gate: &Gate) -> Self {
        let (entries, backlog) = mpsc::sync_channel(BACKLOG);
        thread::spawn(move || {
            for entry in backlog {
                let out = &mut anstream::stderr();
                let _ = match entry {
                    Entry::Transition(time, verdict) => {
                        write!(out, "readygate: ").and_then(|()| render::transition(out, time, &verdict))
                    }
                    Entry::Remark(remark) => writeln!(out, "readygate: {}", Plain(&remark)),
                    Entry::Flush(done) => done.send(()).or(Ok(())),
                };
            }
        });
        let transitions = entries.clone();
        tokio::spawn(gate.transitions().for_each(move |verdict| {
            let _ = transitions.try_send(Entry::Transition(SystemTime::now(), verdict.into()));
            future::ready(())
        }));
        Self(entries)
    }

    pub(super) fn say(&self, remark: impl Into<String>) {
        let _ = self.0.try_send(Entry::Remark(remark.into()));
    }

    pub(super) async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        let _ = self.0.try_send(Entry::Flush(done));
        let _ = timeout(FLUSH_DEADLINE, flushed).await;
    }
}
