//! The port for code that reads an application's rows, and must not hold a connection that could write them.

use crate::audit::snapshot::Trouble;

/// Runs queries, and offers nothing else: no connection, no transaction, and none of the driver's types.
pub trait QueryOnly {
    /// The rows of one statement, which takes text for its arguments and gives one column of text.
    /// The SQL is a constant, so that no input can become part of it.
    fn select(&self, sql: &'static str, arguments: &[&str]) -> impl Future<Output = Result<Vec<String>, Trouble>>;
}
