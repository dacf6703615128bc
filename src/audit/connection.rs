//! The database answered in time, and everything that the contract needs could be read.

use super::{
    report::Judgement,
    snapshot::{Contents, Host, Rows, Snapshot, Trouble},
};
use crate::{
    contract::Contract,
    verdict::{Finding, FindingKind},
};

pub(super) fn judge(snapshot: &Snapshot, contract: &Contract) -> Judgement {
    let Some((host, sighting)) = snapshot.primary() else { return without_a_primary(snapshot) };
    let mut troubles = sighting.contents.as_ref().map(|contents| unread(contents, contract)).unwrap_or_default();
    // A postmaster that answers no login may no longer be what the address leads to.
    let silent = sighting.login_trouble.as_ref().filter(|trouble| trouble.kind == FindingKind::HostSilent);
    troubles.extend(silent.map(|trouble| (host.label(), trouble)));

    let summary = format!("database {} on {}, as {}", sighting.server.database, host.name, sighting.server.login);
    let only_doubt = !troubles.is_empty() && troubles.iter().all(|(_, trouble)| trouble.is_doubt());
    let findings = troubles.into_iter().map(|(object, trouble)| trouble.about(object)).collect();
    if only_doubt { Judgement::undecided(findings, summary) } else { Judgement::of(findings, summary) }
}

/// While any host is out of reach it may be the primary, and the trouble may be this server's alone.
fn without_a_primary(snapshot: &Snapshot) -> Judgement {
    let findings: Vec<Finding> = snapshot.hosts.iter().filter_map(Host::finding).collect();
    let summary =
        format!("{} of {} answered", snapshot.sightings().count(), super::count(snapshot.hosts.len(), "host"));
    let last_primary = snapshot.hosts.iter().find(|host| Some(&host.name) == snapshot.last_primary.as_ref());
    if last_primary.is_some_and(|host| host.sighting.as_ref().is_err_and(Trouble::is_doubt)) {
        Judgement::undecided(findings, summary)
    } else {
        Judgement::of(findings, summary)
    }
}

fn unread<'a>(contents: &'a Contents, contract: &Contract) -> Vec<(String, &'a Trouble)> {
    let mut troubles = Vec::new();
    if let Some(history) = &contract.history
        && let Some(Rows::Unread(trouble)) = contents.histories.get(&history.source())
    {
        troubles.push((format!("table {}", history.table), trouble));
    }
    if let Some(capability) = &contract.capability
        && let Some(Rows::Unread(trouble)) = contents.capabilities.get(&capability.table)
    {
        troubles.push((format!("table {}", capability.table), trouble));
    }
    match &contents.catalog {
        Err(trouble) => troubles.push(("the system catalogs".to_owned(), trouble)),
        Ok(catalog) => troubles.extend(contract.schemas.iter().filter_map(|name| {
            Some((format!("definitions in schema {name}"), catalog.schemas.get(name)?.unread.as_ref()?))
        })),
    }
    troubles
}

/// With a primary in sight, trouble with other hosts or with a fresh login closes nothing.
pub(super) fn warnings(snapshot: &Snapshot) -> Vec<Finding> {
    let Some((primary, sighting)) = snapshot.primary() else { return Vec::new() };
    let login = sighting.login_trouble.iter().map(|trouble| trouble.about(primary.label()));
    snapshot.hosts.iter().filter_map(Host::finding).chain(login).collect()
}

impl Host {
    pub(super) fn label(&self) -> String {
        format!("host {}", self.name)
    }

    fn finding(&self) -> Option<Finding> {
        Some(self.sighting.as_ref().err()?.about(self.label()))
    }
}
