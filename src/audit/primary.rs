//! It is a primary, and writable.

use super::{
    report::Judgement,
    settings::Settings,
    snapshot::{Authority, Host, Server, Setting, Snapshot},
};
use crate::verdict::{Finding, FindingKind};

pub(super) fn judge(snapshot: &Snapshot, host: &Host, server: &Server, settings: Option<&Settings>) -> Judgement {
    if server.in_recovery {
        let standbys = snapshot.sightings().map(|(host, _)| Finding::new(FindingKind::InRecovery, host.label()));
        return Judgement::of(standbys.collect(), "no primary");
    }
    match settings.map(Settings::read_only) {
        None => Judgement::not_reached(),
        Some(false) => Judgement::of(Vec::new(), "writable"),
        Some(true) => Judgement::of(vec![Finding::new(FindingKind::ReadOnly, host.label())], "read-only"),
    }
}

/// readygate learns the server's setting from its own session, so a rule for its login hides it.
pub(super) fn warning(server: &Server, authority: &Authority) -> Option<Finding> {
    let login = authority.role(&server.login)?;
    let rule = authority.rule(login.oid, Setting::DefaultTransactionReadOnly)?;
    (rule.role == login.oid).then(|| Finding::new(FindingKind::ReadOnlyHidden, format!("role {}", login.name)))
}
