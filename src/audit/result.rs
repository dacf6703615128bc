//! What a check returns, before any policy is applied.

use crate::model::Problem;

/// What one check made of the snapshot.
#[derive(Debug, Clone)]
pub(super) struct CheckResult {
    /// What was seen, in a few words.
    pub(super) summary: String,
    /// What was seen to be wrong.
    pub(super) failed: Vec<Problem>,
    /// What may be wrong, but could not be told.
    pub(super) undecided: Vec<Problem>,
    /// What an operator should know, though it closes nothing, even for an exact check.
    pub(super) warnings: Vec<Problem>,
    pub(super) coverage: Coverage,
}

/// How much of its subject a check was able to look at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Coverage {
    Whole,
    /// Some of it could not be read, as the connection check reports. The check can fail, but it cannot pass.
    Part,
    /// An earlier check left nothing to look at.
    Nothing,
}

impl CheckResult {
    /// The result of a check that looked at everything, and found these things wrong.
    pub(super) fn new(summary: impl Into<String>, failed: impl IntoIterator<Item = Problem>) -> Self {
        Self {
            summary: summary.into(),
            failed: failed.into_iter().collect(),
            undecided: Vec::new(),
            warnings: Vec::new(),
            coverage: Coverage::Whole,
        }
    }

    pub(super) fn passed(summary: impl Into<String>) -> Self {
        Self::new(summary, [])
    }

    pub(super) fn not_reached() -> Self {
        Self { coverage: Coverage::Nothing, ..Self::passed("") }
    }
}

/// A number and a noun, for a summary.
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
