//! Notes what one poll of a host asked, and when. Only later is it known whether the poll led to
//! a transition, and so deserves spans.

use std::cell::RefCell;

use tokio::time::Instant;

use crate::model::ReadError;

/// One query, or one login.
#[derive(Debug, Clone)]
pub struct Query {
    /// A few fixed words, such as `SELECT history`. Never the statement, which can name a user's table.
    pub summary: &'static str,
    /// When it was sent.
    pub began: Instant,
    /// When it was answered, or given up.
    pub ended: Instant,
    /// Why it failed, if it did.
    pub error: Option<ReadError>,
}

tokio::task_local! {
    static JOURNAL: RefCell<Vec<Query>>;
}

/// Runs `work`, and gives the queries that it made on this task.
pub(super) async fn keep<T>(work: impl Future<Output = T>) -> (T, Vec<Query>) {
    JOURNAL.scope(RefCell::default(), async { (work.await, JOURNAL.with(RefCell::take)) }).await
}

/// Runs a query, and notes it.
pub(super) async fn noted<T>(
    summary: &'static str,
    query: impl Future<Output = Result<T, ReadError>>,
) -> Result<T, ReadError> {
    let began = Instant::now();
    let result = query.await;
    note(summary, began, result.as_ref().err().cloned());
    result
}

/// Notes a query that has just ended, if a journal is being kept.
pub(super) fn note(summary: &'static str, began: Instant, error: Option<ReadError>) {
    add([Query { summary, began, ended: Instant::now(), error }]);
}

/// Adds these to the journal, if one is being kept.
pub(super) fn add(queries: impl IntoIterator<Item = Query>) {
    let _ = JOURNAL.try_with(|journal| journal.borrow_mut().extend(queries));
}
