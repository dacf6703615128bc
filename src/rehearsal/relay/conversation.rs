//! Tells from one session's messages where each request begins and ends, and how many commits it can have made.
//!
//! A request is all that a client sends up to a Query or a Sync, and it ends with the server's ReadyForQuery. The server
//! does not pause within one, so its end is the only place where a commit can be stopped at. So a simple query
//! that goes on after a COMMIT is sent in pieces, and the client gets the replies as if it had been sent whole.

use std::{collections::HashMap, mem};

use super::{
    message::{Message, client, server},
    query::{Query, is_bookkeeping},
    script::after_first_commit,
};

/// The most statements that are kept of one transaction.
const MOST_STATEMENTS: usize = 1000;

/// PostgreSQL runs a query of several statements in a transaction block, and a lone statement outside one. This statement
/// does nothing and takes no snapshot. It goes before each later piece, so that a lone one behaves as it would have.
const PADDING: &[u8] = b"UNLISTEN readygate; ";

#[derive(Default)]
pub(super) struct Conversation {
    phase: Phase,
    request: Request,
    prepared: HashMap<Vec<u8>, Query>,
    /// What the open transaction has done, in earlier requests.
    uncommitted: Vec<String>,
    /// What is yet to be sent of a query that was cut after a COMMIT.
    rest: Option<Vec<u8>>,
    /// Whether the next statement to complete is the padding.
    is_padded: bool,
}

/// What to do about a message from the server.
#[derive(Default)]
pub(super) struct Reply {
    /// Whether it comes only of the way that a query was cut, so that the client must not see it.
    pub(super) is_hidden: bool,
    /// What the request came to, if this ends one. Nothing more is begun until [`Conversation::resume`].
    pub(super) outcome: Option<Outcome>,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum Phase {
    #[default]
    Idle,
    /// The client has begun a request in the extended protocol, and has yet to send its Sync.
    Sending,
    /// The request is whole. Whatever the client has sent after it must wait.
    Awaiting,
    /// The server has asked for the rows of a COPY. It ignores a Sync meanwhile, even one that was sent before.
    Copying,
}

#[derive(Default)]
struct Request {
    is_simple: bool,
    queries: Vec<Query>,
    /// The first word of the tag of each statement that has completed.
    verbs: Vec<String>,
    has_failed: bool,
}

/// What a request came to.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Outcome {
    /// The most commits that it can have made.
    pub(super) most_commits: u64,
    /// The statements of those transactions.
    pub(super) statements: Vec<String>,
}

impl Conversation {
    /// Whether the client's next message must wait.
    pub(super) fn is_awaiting(&self) -> bool {
        self.phase == Phase::Awaiting
    }

    /// Whether this message from the client would begin a request. What is left of a COPY that has failed gets no reply.
    pub(super) fn would_begin(&self, message: &Message) -> bool {
        use client::*;
        self.phase == Phase::Idle
            && ![PASSWORD, TERMINATE, FLUSH, COPY_DATA, COPY_DONE, COPY_FAIL].contains(&message.kind)
    }

    /// The next piece of a query that was cut, which goes before anything more from the client.
    pub(super) fn next_piece(&mut self) -> Option<Message> {
        let rest = self.rest.take_if(|_| self.phase == Phase::Idle)?;
        self.is_padded = true;
        Some(Message { kind: client::QUERY, body: [PADDING, &rest].concat() })
    }

    /// Takes note of a message, and may cut it.
    pub(super) fn hear_client(&mut self, message: &mut Message) {
        if self.would_begin(message) {
            self.phase = Phase::Sending;
            if message.kind == client::QUERY
                && let Some(cut) = after_first_commit(message.string(0))
            {
                self.rest = Some(message.body.split_off(cut));
                message.body.push(0);
            }
        }
        match (self.phase, message.kind) {
            (Phase::Sending, client::PARSE) => {
                self.prepared.insert(message.string(0).to_vec(), Query::of(message.string(1)));
            }
            (Phase::Sending, client::BIND) => {
                // One that was made by PREPARE is not known, but that can be neither DDL nor a CALL.
                let query = self.prepared.get(message.string(1)).cloned().unwrap_or_default();
                if self.request.queries.last() != Some(&query) {
                    self.request.queries.push(query);
                }
            }
            (Phase::Sending, client::QUERY) => {
                self.request.is_simple = self.request.queries.is_empty();
                self.request.queries.push(Query::of(message.string(0)));
                self.phase = Phase::Awaiting;
            }
            (Phase::Sending, client::SYNC | client::FUNCTION_CALL) => self.phase = Phase::Awaiting,
            (Phase::Copying, client::COPY_DONE | client::COPY_FAIL) => self.end_copy(),
            _ => {}
        }
    }

    pub(super) fn hear_server(&mut self, message: &Message) -> Reply {
        match message.kind {
            _ if self.phase == Phase::Idle => {}
            server::COPY_IN => self.phase = Phase::Copying,
            server::COMMAND_COMPLETE if mem::take(&mut self.is_padded) => {
                return Reply { is_hidden: true, outcome: None };
            }
            server::COMMAND_COMPLETE => {
                let tag = String::from_utf8_lossy(message.string(0));
                self.request.verbs.extend(tag.split(' ').next().map(str::to_owned));
            }
            server::ERROR => {
                // An error ends the whole query.
                self.rest = None;
                self.is_padded = false;
                self.request.has_failed = true;
                if self.phase == Phase::Copying {
                    self.end_copy();
                }
            }
            server::READY_FOR_QUERY => {
                return Reply { is_hidden: self.rest.is_some(), outcome: Some(self.end_request(message.body == b"I")) };
            }
            _ => {}
        }
        Reply::default()
    }

    /// The outcome of a request that the end of the connection has cut off, if one was under way.
    pub(super) fn cut_off(&mut self) -> Option<Outcome> {
        (self.phase != Phase::Idle).then(|| {
            self.request.has_failed = true;
            self.end_request(true)
        })
    }

    pub(super) fn resume(&mut self) {
        self.phase = Phase::Idle;
    }

    fn end_copy(&mut self) {
        self.phase = if self.request.is_simple { Phase::Awaiting } else { Phase::Sending };
    }

    fn end_request(&mut self, is_idle: bool) -> Outcome {
        self.phase = Phase::Awaiting;
        let request = mem::take(&mut self.request);
        let most_commits = request.most_commits(is_idle);
        // A SELECT can write, but it is shown only if the transaction has nothing else to show.
        let is_quiet = |verb: &String| verb == "SELECT" || is_bookkeeping(verb);
        if !request.verbs.iter().all(is_quiet) || (most_commits > 0 && self.uncommitted.is_empty()) {
            self.uncommitted.extend(request.queries.into_iter().flat_map(|query| query.excerpts));
            self.uncommitted.truncate(MOST_STATEMENTS);
        }
        let statements = if most_commits > 0 || is_idle { mem::take(&mut self.uncommitted) } else { Vec::new() };
        Outcome { most_commits, statements }
    }
}

impl Request {
    /// `is_idle` says that no transaction is open at its end.
    fn most_commits(&self, is_idle: bool) -> u64 {
        let explicit = self.verbs.iter().filter(|verb| *verb == "COMMIT").count() as u64;
        if explicit == 0 && !is_idle {
            // A transaction that is still open has committed nothing, unless this request opened it after a statement did.
            let has_opened_it = self.verbs.iter().skip(1).any(|verb| verb == "BEGIN" || verb == "START");
            return if has_opened_it && self.can_commit_midway() { u64::MAX } else { 0 };
        }
        if self.can_commit_midway() {
            return u64::MAX;
        }
        let mut after_the_last = self.verbs.iter().rev().take_while(|verb| *verb != "COMMIT" && *verb != "ROLLBACK");
        let implicit = is_idle && !self.has_failed && after_the_last.any(|verb| !is_bookkeeping(verb));
        // Even a statement that fails can have committed, as CREATE INDEX CONCURRENTLY does.
        (explicit + u64::from(implicit)).max(1)
    }

    /// Whether it can have committed with no tag to show for it.
    fn can_commit_midway(&self) -> bool {
        let any = |has: fn(&Query) -> bool| self.queries.iter().any(has);
        let is_procedural = self.has_failed || self.verbs.iter().any(|verb| verb == "DO" || verb == "CALL");
        // The statements of one simple query form a transaction block, inside which neither of these can commit.
        let is_block = self.is_simple && self.verbs.len() > 1;
        !is_block
            && ((is_procedural && any(|it| it.mentions_commit_or_call))
                || (self.verbs.len() > 1 && any(|it| it.mentions_concurrently)))
    }
}
