//! Holds the server's files and the database's encoding to the contract.

use super::result::CheckResult;
use crate::{
    contract::{Contract, is_older_version},
    model::{Consequence, Installation, Item, ObjectKind, Problem, Reference, identifier, verdict::FindingKind},
};

/// An older extension and a stale collation are warnings even for an exact check, since each environment has its own.
pub(super) fn check(installation: &Installation, contract: &Contract, result: &mut CheckResult) {
    if let Some(encoding) = contract.encoding.as_ref().filter(|it| **it != installation.encoding) {
        let problem = Problem::classed(FindingKind::EncodingDiffers, Reference::Encoding, Consequence::OtherEncoding);
        result.failed.push(problem.expected(encoding).found(&installation.encoding));
    }
    let about = |kind, name: &str| Reference::Item(Item::object(kind, name).into());
    for (name, wanted) in &contract.extensions {
        let problem =
            |kind, consequence| Problem::classed(kind, about(ObjectKind::Extension, &identifier(name)), consequence);
        if installation.without_files.contains(name) {
            result.failed.push(problem(FindingKind::ExtensionFilesMissing, Consequence::ExtensionUnusable));
        }
        if let Some(version) = installation.extensions.get(name).filter(|it| is_older_version(it, wanted)) {
            let problem = problem(FindingKind::ExtensionOlder, Consequence::OlderExtension);
            result.warnings.push(problem.expected(format!("version {wanted}")).found(format!("version {version}")));
        }
    }
    for name in &installation.stale_collations {
        if !contract.ignores(Item::object(ObjectKind::Collation, name), None) {
            let about = about(ObjectKind::Collation, name);
            result.warnings.push(Problem::classed(FindingKind::CollationStale, about, Consequence::StaleCollation));
        }
    }
    if let Some(error) = &installation.unread {
        result.warnings.push(error.about(Reference::Files));
    }
}
