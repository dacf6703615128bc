//! Checks that the major version is one that both the contract and readygate know.

use crate::{
    audit::result::CheckResult,
    contract::Contract,
    model::{Problem, Reference, Server, verdict::FindingKind},
};

pub(in crate::audit) fn check(server: &Server, contract: &Contract) -> CheckResult {
    let accepted = contract.postgresql.supported();
    let major = Reference::Major(server.major);
    let mut result = CheckResult::passed(major.to_string());
    if !accepted.contains(&server.major) {
        let expected = format!("{} to {}", accepted.start(), accepted.end());
        result.failed.push(Problem::new(FindingKind::VersionUnsupported, major).expected(expected));
    }
    result
}
