//! The checks of the hosts where one standby is audited for reading: that it answers, and is near enough to the primary.

use crate::{
    audit::result::CheckResult,
    model::{Cluster, Host, Lag, Problem, Reader, Server, verdict::FindingKind},
};

/// Why a standby whose lag is not known cannot be vouched for. Another server may see the primary, so this is a failure
/// of the connection check, which closes at once but only abstains.
pub(in crate::audit) fn unknown_lag(cluster: &Cluster, host: &Host) -> Option<Problem> {
    let is_unknown = cluster.reader.as_ref().is_some_and(|reader| reader.lag == Lag::Unknown);
    is_unknown.then(|| Problem::new(FindingKind::StandbyLagUnknown, host.reference()))
}

/// The topology check, for a host that answered.
pub(in crate::audit) fn check(reader: &Reader, host: &Host, server: &Server) -> CheckResult {
    let (summary, kind) = match reader.lag {
        _ if !server.in_recovery => ("a primary", Some(FindingKind::NotAStandby)),
        Lag::Within => ("within max_lag", None),
        Lag::Unknown => return CheckResult::not_reached(),
        Lag::Exceeded => ("past max_lag", Some(FindingKind::StandbyLagging)),
        Lag::Diverged => ("on a dead timeline", Some(FindingKind::StandbyDiverged)),
        Lag::Stranger => ("of another cluster", Some(FindingKind::SeveralClusters)),
    };
    CheckResult::new(summary, kind.map(|kind| Problem::new(kind, host.reference())))
}
