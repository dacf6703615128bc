//! Lets one request run at a time, whatever the number of connections, so that nothing moves while a commit is audited.
//!
//! A request may wait for a lock that another connection holds, so one that waits does not keep the others from their
//! turns. It can then wake and commit at any moment, and where that hides a state, the commit is counted as unaudited.

use std::{
    collections::{BTreeSet, VecDeque},
    time::Duration,
};

use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use super::conversation::Outcome;
use crate::rehearsal::{
    error::Error,
    scratch::{Mark, Scratch},
};

/// How long a request may keep others waiting before the server is asked whether it is itself waiting.
const PATIENCE: Duration = Duration::from_millis(50);

/// A session's way to the turns. Sessions go by the process ids of their backends.
#[derive(Clone)]
pub(super) struct Queue(mpsc::UnboundedSender<Event>);

/// The session goes on when this is dropped.
type Hold = oneshot::Sender<()>;

enum Event {
    Wants(i32, Hold),
    Ended(i32, Ended, Hold),
}

/// A request that has ended.
pub(super) struct Ended {
    pub(super) outcome: Outcome,
    /// Whether its session is in the copy, and not in another of the scratch server's databases.
    pub(super) is_in_copy: bool,
}

impl Queue {
    pub(super) async fn take_turn(&self, backend: i32) {
        self.wait(|hold| Event::Wants(backend, hold)).await;
    }

    /// Resolves once whatever the request committed has been audited.
    pub(super) async fn end_turn(&self, backend: i32, ended: Ended) {
        self.wait(|hold| Event::Ended(backend, ended, hold)).await;
    }

    async fn wait(&self, event: impl FnOnce(Hold) -> Event) {
        let (hold, released) = oneshot::channel();
        let _ = self.0.send(event(hold));
        let _ = released.await;
    }
}

/// A state of the copy, which stands still until the next is asked for.
pub(in crate::rehearsal) struct Commit {
    pub(in crate::rehearsal) statements: Vec<String>,
    /// At most how many states came before it that could not be stopped at.
    pub(in crate::rehearsal) unaudited: u64,
    pub(in crate::rehearsal) is_in_copy: bool,
}

pub(in crate::rehearsal) struct Turns {
    events: mpsc::UnboundedReceiver<Event>,
    waiting: VecDeque<(i32, Hold)>,
    running: BTreeSet<i32>,
    ended: Vec<(Ended, Hold)>,
    /// The commits before this have been counted.
    mark: Option<Mark>,
    /// Whether the command has made any request of the copy.
    pub(in crate::rehearsal) has_used_copy: bool,
}

impl Turns {
    pub(super) fn new() -> (Self, Queue) {
        let (queue, events) = mpsc::unbounded_channel();
        let (waiting, running, ended) = Default::default();
        (Self { events, waiting, running, ended, mark: None, has_used_copy: false }, Queue(queue))
    }

    /// Lets the command run to its next commit. It is `None` once the relay and every session have closed.
    pub(in crate::rehearsal) async fn next_commit(&mut self, scratch: &Scratch) -> Result<Option<Commit>, Error> {
        self.ended.clear();
        while self.come_to_rest(scratch).await? {
            if !self.ended.is_empty() {
                if let Some(commit) = self.commit(scratch).await? {
                    return Ok(Some(commit));
                }
                self.ended.clear();
            } else if let Some((backend, hold)) = self.waiting.pop_front() {
                if self.running.is_empty() {
                    self.mark = Some(scratch.mark().await?);
                }
                // Its connection may have been lost while it waited.
                if hold.send(()).is_ok() {
                    self.running.insert(backend);
                }
            }
        }
        Ok(None)
    }

    /// Whether a request that was waiting has woken and committed since the last commit was given out.
    pub(in crate::rehearsal) async fn was_overtaken(&self, scratch: &Scratch) -> Result<bool, Error> {
        let Some(mark) = self.mark.as_ref().filter(|_| !self.running.is_empty()) else { return Ok(false) };
        Ok(scratch.commits_since(mark).await?.0 > 0)
    }

    /// The backends that are in the middle of a request.
    pub(in crate::rehearsal) fn running(&self) -> Vec<i32> {
        self.running.iter().copied().collect()
    }

    /// Waits until there is something to do, and no request is making progress. It is false if there never will be.
    async fn come_to_rest(&mut self, scratch: &Scratch) -> Result<bool, Error> {
        loop {
            let event = if self.ended.is_empty() && self.waiting.is_empty() {
                self.events.recv().await
            } else if self.running.is_empty() {
                return Ok(true);
            } else if let Ok(event) = timeout(PATIENCE, self.events.recv()).await {
                event
            } else if scratch.are_all_waiting(self.running()).await? && self.events.is_empty() {
                return Ok(true);
            } else {
                continue;
            };
            match event {
                Some(Event::Wants(backend, hold)) => self.waiting.push_back((backend, hold)),
                Some(Event::Ended(backend, ended, hold)) => {
                    self.has_used_copy |= ended.is_in_copy;
                    self.running.remove(&backend);
                    self.ended.push((ended, hold));
                }
                None => return Ok(false),
            }
        }
    }

    /// The commit that the requests which have ended made, if any. Their messages and the server's transaction ids each
    /// give only an upper bound on the number, for different reasons, so the lower is taken.
    async fn commit(&mut self, scratch: &Scratch) -> Result<Option<Commit>, Error> {
        let by_messages = self.ended.iter().map(|(ended, _)| ended.outcome.most_commits).fold(0, u64::saturating_add);
        let Some(mark) = self.mark.as_ref().filter(|_| by_messages > 0) else { return Ok(None) };
        let (by_ids, mark) = scratch.commits_since(mark).await?;
        self.mark = Some(mark);
        // The messages say nothing yet of a request that is still running.
        let commits = if self.running.is_empty() { by_ids.min(by_messages) } else { by_ids };
        let statements = self.ended.iter().flat_map(|(ended, _)| ended.outcome.statements.clone()).collect();
        let is_in_copy = self.ended.iter().any(|(ended, _)| ended.is_in_copy);
        Ok(commits.checked_sub(1).map(|unaudited| Commit { statements, unaudited, is_in_copy }))
    }
}
