//! Whether a database is fit to be captured.

use crate::{
    audit::{Effective, Ignored, Question, Reach, Terms, audit},
    contract::{Contract, Exception, Label},
    model::{
        Catalog, Contents, Property, RoleAttribute, Snapshot,
        verdict::{Check, CheckReport, Explanation, Finding, Outcome},
    },
};

/// Why no contract was made.
#[derive(Debug, thiserror::Error)]
pub enum CaptureError {
    /// The database cannot be read, or would fail its own contract at these checks.
    #[error("the database is not fit to be captured")]
    Unfit(Vec<CheckReport>),
    /// A profile's role is an owner, which the profile does not allow. An audit would list everything that it owns.
    #[error("{role} owns {first}{}, so no privilege limits it", if *.others == 0 { String::new() } else { format!(" and {others} more") })]
    #[allow(missing_docs, reason = "the message describes them")]
    Owner { profile: Label, role: String, first: Property, others: usize },
    /// This role of a profile is a superuser, which no profile can allow.
    #[error("{0} is a superuser, so no contract can limit it")]
    Superuser(String),
    /// The request does not fit the database, as these words say.
    #[error("{0}")]
    Unclear(String),
}

pub(super) fn unclear<T>(message: impl Into<String>) -> Result<T, CaptureError> {
    Err(CaptureError::Unclear(message.into()))
}

/// Requires that no profile's role is a superuser, or an owner without leave.
pub(super) fn require_plain_roles(catalog: &Catalog, contract: &Contract) -> Result<(), CaptureError> {
    let ignored = Ignored::of(catalog, [contract]);
    for (name, profile) in &contract.profiles {
        // The audit reports a role that is missing.
        let Some(role) = catalog.authority.roles.named(&profile.role) else { continue };
        if role.attributes.contains(&RoleAttribute::Superuser) {
            return Err(CaptureError::Superuser(role.name.clone()));
        }
        if !profile.exceptions.contains(&Exception::Ownership) {
            let owned = Effective::of(&Reach::of(role, &catalog.authority), &contract.schemas, &ignored).owned;
            let others = owned.len().saturating_sub(1);
            if let Some(first) = owned.into_keys().next() {
                return Err(CaptureError::Owner { profile: name.clone(), role: role.name.clone(), first, others });
            }
        }
    }
    Ok(())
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
