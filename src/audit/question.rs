//! What an audit is asked: which contract must hold, and for which roles.

use std::{iter, sync::Arc};

use crate::{
    contract::{Contract, Profile, RoleBindings},
    model::{Action, Definition, Item},
};

/// What every subject of one contract is judged by.
#[derive(Debug, Clone)]
pub struct Terms {
    /// The build's own contract.
    pub contract: Arc<Contract>,
    /// The newer contracts that serve it. The database may be anywhere between it and them.
    pub successors: Vec<Arc<Contract>>,
    /// The newer contracts whose migrations it cannot bear.
    pub closers: Vec<Arc<Contract>>,
    /// Which role plays each profile here.
    pub bindings: RoleBindings,
    /// Whether readygate's own login is judged too, as it is for `serve`.
    pub unprivileged_login: bool,
}

impl Terms {
    /// The terms of a contract by itself, with the roles that it recorded.
    pub fn of(contract: Contract) -> Self {
        Self {
            contract: contract.into(),
            successors: Vec::new(),
            closers: Vec::new(),
            bindings: RoleBindings::new(),
            unprivileged_login: false,
        }
    }

    /// The terms of a contract that is loaded beside `all`, any of which may serve it or close it. `digest` is its own.
    pub fn among(contract: &Arc<Contract>, digest: &str, all: &[Arc<Contract>], bindings: &RoleBindings) -> Self {
        let id = contract.id();
        Self {
            contract: contract.clone(),
            successors: all.iter().filter(|other| other.is_successor_of(&id, digest)).cloned().collect(),
            closers: all.iter().filter(|other| other.closes.contains(&id)).cloned().collect(),
            bindings: bindings.clone(),
            unprivileged_login: false,
        }
    }

    /// The build's own contract, and then its successors.
    pub(super) fn contracts(&self) -> impl Iterator<Item = &Contract> {
        iter::once(&self.contract).chain(&self.successors).map(|contract| &**contract)
    }

    /// Whether the build's contract, or one that serves it, ignores the item.
    pub(super) fn ignores(&self, item: Item, definition: Option<&Definition>) -> bool {
        self.contracts().any(|contract| contract.ignores(item, definition))
    }
}

/// The terms, and the roles that must meet them.
#[derive(Debug)]
pub struct Question {
    /// The terms. Audits share their work among questions that have the very same `Arc`.
    pub terms: Arc<Terms>,
    pub(super) roles: Vec<AuditedRole>,
}

/// A role, and the profile that it is held to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct AuditedRole {
    /// The role's name, which is empty if the profile that was asked for does not exist.
    pub(super) name: String,
    pub(super) profile: String,
    /// Whether the profile can change rows. One that the contract lacks is taken to.
    pub(super) writes: bool,
}

impl Question {
    /// With neither a role nor a profile, the bound role of every profile must pass. With only one of them, the other
    /// follows from the bindings.
    pub fn new(terms: Arc<Terms>, role: Option<&str>, profile: Option<&str>) -> Self {
        let contract = &terms.contract;
        let bound: Vec<(&str, &str)> = contract.bound_roles(&terms.bindings).collect();
        let pairs = match (profile, role) {
            (None, None) => bound,
            (Some(profile), Some(role)) => vec![(profile, role)],
            (Some(profile), None) => {
                vec![bound.into_iter().find(|(name, _)| *name == profile).unwrap_or((profile, ""))]
            }
            (None, Some(role)) => {
                let own = bound.iter().find(|(_, bound)| *bound == role);
                let only = bound.first().filter(|_| bound.len() == 1);
                vec![(own.or(only).map_or("runtime", |(profile, _)| profile), role)]
            }
        };
        let audited = |(profile, role): (&str, &str)| AuditedRole {
            name: role.to_owned(),
            profile: profile.to_owned(),
            writes: contract.profiles.get(profile).is_none_or(|profile| writes(contract, profile)),
        };
        Self { roles: pairs.into_iter().map(audited).collect(), terms }
    }
}

/// Whether the profile can change rows, by itself or through a definer function.
fn writes(contract: &Contract, profile: &Profile) -> bool {
    profile.with_switches().flat_map(|profile| profile.privileges.values()).flatten().any(|(name, held)| {
        held.iter().any(|privilege| match privilege.action {
            Action::Insert | Action::Update | Action::Delete | Action::Truncate => true,
            // A routine that is not in the contract is in the profile only because it is a definer.
            Action::Execute => contract.is_definer(name).unwrap_or(true),
            _ => false,
        })
    })
}
