//! Whether a database is fit to be captured.

use crate::{
    audit::{Question, Terms, audit},
    contract::Contract,
    model::{
        Catalog, Contents, Snapshot,
        verdict::{Check, CheckReport, Explanation, Finding, Outcome},
    },
};

/// Why no contract was made.
#[derive(Debug, thiserror::Error)]
pub enum CaptureError {
    /// The database cannot be read, or would fail its own contract at these checks.
    #[error("the database is not fit to be captured")]
    Unfit(Vec<CheckReport>),
    /// The request does not fit the database, as these words say.
    #[error("{0}")]
    Unclear(String),
}

pub(super) fn unclear<T>(message: impl Into<String>) -> Result<T, CaptureError> {
    Err(CaptureError::Unclear(message.into()))
}

/// Requires that the database passes the contract. It need not be writable, or have its standbys. It gives a
/// note for each warning of drift that the database would start with.
pub(super) fn require_ready(snapshot: &Snapshot, contract: &Contract) -> Result<Vec<String>, CaptureError> {
    let checks = [Check::Connection, Check::History, Check::Capability, Check::Schema, Check::Role];
    let drift = require(snapshot, contract, &checks)?.into_iter().filter_map(|it| Some((it.class?, it)));
    Ok(drift.map(|(class, finding)| format!("warning: {class}: {finding}")).collect())
}

/// What the primary holds, if there is a primary and its catalog could be read.
pub(super) fn readable<'a>(
    snapshot: &'a Snapshot,
    contract: &Contract,
) -> Result<(&'a Contents, &'a Catalog), CaptureError> {
    require(snapshot, contract, &[Check::Connection, Check::Version])?;
    match snapshot.contents.as_deref().zip(snapshot.catalog()) {
        Some(read) => Ok(read),
        None => unclear("that is a standby; capture from the primary"),
    }
}

/// The warnings, if these checks pass.
fn require(snapshot: &Snapshot, contract: &Contract, checks: &[Check]) -> Result<Vec<Finding>, CaptureError> {
    let audit = audit(snapshot, &Question::new(Terms::of(contract.clone()).into(), None, None));
    let Explanation { gates: mut unfit, warnings, .. } = audit.explain(audit.verdict.clone(), Vec::new());
    unfit.retain(|report| {
        checks.contains(&report.gate) && matches!(report.outcome, Outcome::Failed | Outcome::Undecided)
    });
    if unfit.is_empty() { Ok(warnings) } else { Err(CaptureError::Unfit(unfit)) }
}
