//! Checks that the major version is one that both the contract and readygate know.

use crate::{
    audit::result::CheckResult,
    contract::{Contract, Majors, SUPPORTED_MAJORS},
    model::{Problem, Reference, Server, verdict::FindingKind},
};

pub(in crate::audit) fn check(server: &Server, contract: &Contract) -> CheckResult {
    let accepted = Majors {
        min: contract.postgresql.min.max(SUPPORTED_MAJORS.min),
        max: contract.postgresql.max.min(SUPPORTED_MAJORS.max),
    };
    let major = Reference::Major(server.major);
    let mut result = CheckResult::passed(major.to_string());
    if !accepted.contains(server.major) {
        let expected = format!("{} to {}", accepted.min, accepted.max);
        result.failed.push(Problem::new(FindingKind::VersionUnsupported, major).expected(expected));
    }
    result
}
