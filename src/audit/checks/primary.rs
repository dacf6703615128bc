//! Checks that the server is a primary, and takes writes.

use crate::{
    audit::{result::CheckResult, settings::Writers},
    model::{Authority, Headroom, Host, Problem, Reference, Server, Setting, Snapshot, verdict::FindingKind},
};

/// `writers` is `None` if the catalog could not be read.
pub(in crate::audit) fn check(
    snapshot: &Snapshot,
    host: &Host,
    server: &Server,
    writers: Option<&Writers>,
) -> CheckResult {
    if server.in_recovery {
        // A host that did not answer may be the primary, and other readygate servers may hear it.
        if snapshot.cluster.hosts.iter().any(|host| host.server.is_err()) {
            return CheckResult::not_reached();
        }
        let standbys =
            snapshot.cluster.servers().map(|(host, _)| Problem::new(FindingKind::InRecovery, host.reference()));
        return CheckResult::new("no primary", standbys);
    }
    let problem = |kind| Problem::new(kind, host.reference());
    let mut result = match writers.map(Writers::are_read_only) {
        _ if server.transaction_ids == Headroom::Exhausted => {
            CheckResult::new("refuses writes", [problem(FindingKind::TransactionIdsExhausted)])
        }
        None => CheckResult::not_reached(),
        Some(false) => CheckResult::passed("writable"),
        Some(true) => CheckResult::new("read-only", [problem(FindingKind::ReadOnly)]),
    };
    if server.transaction_ids == Headroom::Low {
        result.warnings.push(problem(FindingKind::WraparoundNear).found("fewer than 500 million transaction ids left"));
    } else if server.multixact_ids != Headroom::Ample {
        result.warnings.push(problem(FindingKind::WraparoundNear).found("fewer than 500 million multixact ids left"));
    }
    result.warnings.extend(snapshot.catalog().and_then(|catalog| hidden_default(server, &catalog.authority)));
    result
}

/// readygate learns the server's setting from its own session, so a rule for its login hides it.
fn hidden_default(server: &Server, authority: &Authority) -> Option<Problem> {
    let login = authority.roles.named(&server.login)?;
    let rule = authority.rule(login.oid, Setting::DefaultTransactionReadOnly)?;
    (rule.role == login.oid).then(|| Problem::new(FindingKind::ReadOnlyHidden, Reference::Role(login.name.clone())))
}
