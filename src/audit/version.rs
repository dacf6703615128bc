//! The major version is one that both the contract and readygate know.

use super::{report::Judgement, snapshot::Server};
use crate::{
    contract::{Contract, Majors, SUPPORTED_MAJORS},
    verdict::{Finding, FindingKind},
};

pub(super) fn judge(server: &Server, contract: &Contract) -> Judgement {
    let accepted = Majors {
        min: contract.postgresql.min.max(SUPPORTED_MAJORS.min),
        max: contract.postgresql.max.min(SUPPORTED_MAJORS.max),
    };
    let found = format!("PostgreSQL {}", server.major);
    let finding = (!accepted.contains(server.major)).then(|| {
        Finding::new(FindingKind::VersionUnsupported, &found).expected(format!("{} to {}", accepted.min, accepted.max))
    });
    Judgement::of(finding.into_iter().collect(), found)
}
