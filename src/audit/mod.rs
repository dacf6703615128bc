//! The audit: a pure function from a snapshot, a contract and a role to a verdict. Each gate has a file.

mod capability;
mod capture;
mod connection;
mod effective;
mod history;
mod partitions;
mod primary;
mod read_only;
mod report;
mod role;
mod schema;
mod settings;
pub mod snapshot;
mod standby_names;
mod synchronous;
mod topology;
mod version;

use std::{collections::HashMap, sync::Arc};

pub use capture::{
    CaptureError, CaptureRequest, HistoryChoice, add_alternatives, capture, inherit, ledger_scope, search_scope,
};
pub use history::{Progress, audit_history};
pub use read_only::ways_to_write;
pub use report::{Audit, Conclusion};

use self::{report::Judgement, snapshot::Snapshot};
use crate::{
    contract::{Contract, RoleBindings},
    verdict::{Finding, FindingKind, Gate, Verdict},
};

/// What is asked, besides the contract.
#[derive(Debug, Clone, Default)]
pub struct Question {
    /// With none, the bound role of every profile must pass.
    pub role: Option<String>,
    /// The profile to hold the role to, if not its default.
    pub profile: Option<String>,
    /// Which role plays each profile here.
    pub bindings: RoleBindings,
    /// The newer contracts that serve this one. The database may be anywhere between it and them.
    pub successors: Vec<Arc<Contract>>,
    /// Whether readygate's own login must be neither owner nor superuser, as for `serve`.
    pub unprivileged_login: bool,
}

/// A role, and the profile that it is held to.
#[derive(Debug, Clone, Copy)]
struct Audited<'a> {
    role: &'a str,
    profile: &'a str,
}

impl Question {
    fn audited<'a>(&'a self, contract: &'a Contract) -> Vec<Audited<'a>> {
        let bound = || contract.bound_roles(&self.bindings).map(|(profile, role)| Audited { role, profile });
        match (self.role.as_deref(), self.profile.as_deref()) {
            (None, None) => bound().collect(),
            (Some(role), Some(profile)) => vec![Audited { role, profile }],
            (None, Some(profile)) => {
                vec![bound().find(|bound| bound.profile == profile).unwrap_or(Audited { role: "", profile })]
            }
            (Some(role), None) => {
                let only = || bound().next().filter(|_| contract.profiles.len() == 1);
                let default = bound().find(|bound| bound.role == role).or_else(only);
                vec![Audited { role, profile: default.map_or("runtime", |default| default.profile) }]
            }
        }
    }
}

/// The costly gates that come out the same for most roles, as judged in one snapshot under one set of contracts.
#[derive(Debug, Default)]
pub struct Judged(HashMap<(Gate, String, Vec<[String; 2]>), Judgement>);

impl Judged {
    /// `roles` are those, with their profiles, that bear on the gate.
    fn or(
        &mut self,
        gate: Gate,
        contract: &Contract,
        roles: Vec<[String; 2]>,
        judge: impl FnOnce() -> Judgement,
    ) -> Judgement {
        self.0.entry((gate, contract.id(), roles)).or_insert_with(judge).clone()
    }
}

/// Runs every gate that the snapshot leaves something to look at.
pub fn audit(snapshot: &Snapshot, contract: &Contract, question: &Question) -> Audit {
    audit_gate_by_gate(snapshot, contract, question, &mut Judged::default(), || ())
}

/// The same, sharing work with the `earlier` audits of this snapshot, and calling `judged`
/// after each gate, for a caller that has a clock.
pub fn audit_gate_by_gate(
    snapshot: &Snapshot,
    contract: &Contract,
    question: &Question,
    earlier: &mut Judged,
    mut judged: impl FnMut(),
) -> Audit {
    let audited = question.audited(contract);
    let primary = snapshot.primary();
    let answered = primary.or_else(|| snapshot.sightings().next());
    let mut warnings = connection::warnings(snapshot);
    let mut gates = Vec::new();
    let mut add = |gate, judgement| {
        gates.push((gate, judgement));
        judged();
    };
    add(Gate::Contract, Judgement::of(Vec::new(), described(contract, question)));
    add(Gate::Connection, connection::judge(snapshot, contract));
    if let Some((host, sighting)) = answered {
        let server = &sighting.server;
        let catalog = sighting.contents.as_ref().and_then(|contents| contents.catalog.as_deref().ok());
        let settings = catalog.map(|catalog| settings::Settings::new(server, &catalog.authority, contract, &audited));
        add(Gate::Version, version::judge(server, contract));
        add(Gate::Primary, primary::judge(snapshot, host, server, settings.as_ref()));
        if primary.is_some() {
            add(Gate::Topology, topology::judge(snapshot, host, server, settings.as_ref()));
            warnings.extend(topology::warnings(snapshot, host, server, settings.as_ref()));
            warnings.extend(primary::warnings(host, server, catalog.map(|catalog| &catalog.authority)));
        }
        if let Some(contents) = &sighting.contents {
            add(
                Gate::History,
                earlier.or(Gate::History, contract, Vec::new(), || history::judge(contents, contract, question)),
            );
            add(Gate::Capability, capability::judge(contents, contract, question));
        }
        if let Some(catalog) = catalog {
            let named = schema::named_by_policies(catalog, &audited);
            add(
                Gate::Schema,
                earlier.or(Gate::Schema, contract, named, || schema::judge(catalog, contract, question, &audited)),
            );
            add(Gate::Role, role::judge(server, catalog, contract, question, &audited));
        }
    }

    warnings.extend(snapshot.notices.iter().cloned());
    for (_, judgement) in &mut gates {
        warnings.extend(judgement.waive(&snapshot.overrides.waivers));
    }

    let server = answered.map(|(_, sighting)| &sighting.server);
    let facts = Verdict {
        roles: audited.iter().map(|audited| audited.role.to_owned()).filter(|role| !role.is_empty()).collect(),
        database: server.map(|server| server.database.clone()).unwrap_or_default(),
        server_major: server.map_or(0, |server| server.major),
        epoch: primary.map(|(_, sighting)| sighting.server.epoch.clone()),
        accepted_timeline: primary.and_then(|(_, sighting)| topology::acceptance(snapshot, &sighting.server)),
        ..Verdict::refusal(&contract.id(), Gate::Connection.code(), Vec::new())
    };
    Audit::new(facts, gates, warnings, not_audited(contract))
}

/// The audit of a contract that is not loaded, or is loaded with another digest.
pub fn unknown_contract(asked: &str, finding: Finding) -> Audit {
    debug_assert!(matches!(finding.kind, FindingKind::ContractNotLoaded | FindingKind::ContractDigestDiffers));
    let facts = Verdict::refusal(asked, Gate::Contract.code(), Vec::new());
    Audit::new(facts, vec![(Gate::Contract, Judgement::of(vec![finding], asked))], Vec::new(), Vec::new())
}

fn described(contract: &Contract, question: &Question) -> String {
    let successors: Vec<String> = question.successors.iter().map(|successor| successor.id()).collect();
    if successors.is_empty() {
        contract.id()
    } else {
        format!("{}, served by {}", contract.id(), successors.join(" and "))
    }
}

fn not_audited(contract: &Contract) -> Vec<String> {
    let always = [
        "rows of data, sequence positions, column order, comments, storage tuning and publications",
        "the bounds of partitions, their own triggers, and what only some of them have",
        "the members and versions of extensions, event triggers, casts, and objects in other schemas",
        "other roles, default privileges, TEMPORARY, and what the role may do in unrelated schemas",
        "pg_hba.conf, passwords, and whether the replica's own connections reach this server",
    ];
    let absent = [
        history::limit(contract.history.as_ref()),
        contract.profiles.is_empty().then_some("any role: the contract has no profile"),
    ];
    let ignored = contract.ignore.iter().map(|pattern| format!("{pattern}, which the contract ignores"));
    ignored.chain(absent.into_iter().flatten().chain(always).map(str::to_owned)).collect()
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
