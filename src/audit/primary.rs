//! It is a primary, and writable.

use super::{
    report::Judgement,
    settings::Settings,
    snapshot::{Authority, Headroom, Host, Server, Setting, Snapshot},
};
use crate::verdict::{Finding, FindingKind};

pub(super) fn judge(snapshot: &Snapshot, host: &Host, server: &Server, settings: Option<&Settings>) -> Judgement {
    if server.in_recovery {
        let standbys = snapshot.sightings().map(|(host, _)| Finding::new(FindingKind::InRecovery, host.label()));
        return Judgement::of(standbys.collect(), "no primary");
    }
    if server.transaction_ids == Headroom::Exhausted {
        return Judgement::of(vec![Finding::new(FindingKind::TransactionIdsExhausted, host.label())], "refuses writes");
    }
    match settings.map(Settings::read_only) {
        None => Judgement::not_reached(),
        Some(false) => Judgement::of(Vec::new(), "writable"),
        Some(true) => Judgement::of(vec![Finding::new(FindingKind::ReadOnly, host.label())], "read-only"),
    }
}

pub(super) fn warnings(host: &Host, server: &Server, authority: Option<&Authority>) -> Vec<Finding> {
    let mut warnings = Vec::new();
    let running_out = |which| Finding::new(FindingKind::WraparoundNear, host.label()).found(which);
    if server.transaction_ids == Headroom::Low {
        warnings.push(running_out("fewer than 500 million transaction ids left"));
    } else if server.multixact_ids != Headroom::Ample {
        warnings.push(running_out("fewer than 500 million multixact ids left"));
    }
    warnings.extend(authority.and_then(|authority| hidden_default(server, authority)));
    warnings
}

/// readygate learns the server's setting from its own session, so a rule for its login hides it.
fn hidden_default(server: &Server, authority: &Authority) -> Option<Finding> {
    let login = authority.role(&server.login)?;
    let rule = authority.rule(login.oid, Setting::DefaultTransactionReadOnly)?;
    (rule.role == login.oid).then(|| Finding::new(FindingKind::ReadOnlyHidden, format!("role {}", login.name)))
}
