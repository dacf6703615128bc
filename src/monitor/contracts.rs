//! A set of contracts, and which of them a subject is judged by.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    audit::Terms,
    contract::{Contract, RoleBindings},
    model::{
        Problem, Reference, interned,
        verdict::{ContractSummary, FindingKind, Subject},
    },
};

/// Contracts by id. Clones are cheap.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Contracts(Arc<BTreeMap<String, LoadedContract>>);

/// A contract, with all that its subjects share worked out once.
#[derive(Debug, Clone)]
pub(super) struct LoadedContract {
    pub(super) summary: Arc<ContractSummary>,
    pub(super) terms: Arc<Terms>,
}

impl PartialEq for LoadedContract {
    fn eq(&self, other: &Self) -> bool {
        self.summary.digest == other.summary.digest && self.terms.bindings == other.terms.bindings
    }
}

impl Eq for LoadedContract {}

impl Contracts {
    /// The contracts of a server, whose own login must not be privileged. Each profile has its recorded role.
    pub fn new(contracts: impl IntoIterator<Item = Contract>) -> Self {
        Self::load(contracts, true)
    }

    /// The same for a process that answers no callers, and so may use any login.
    pub fn for_any_login(contracts: impl IntoIterator<Item = Contract>) -> Self {
        Self::load(contracts, false)
    }

    fn load(contracts: impl IntoIterator<Item = Contract>, unprivileged_login: bool) -> Self {
        let all: Vec<Arc<Contract>> = contracts.into_iter().map(with_interned_objects).collect();
        let load = |contract: &Arc<Contract>| {
            let summary = contract.summary();
            let terms =
                Terms { unprivileged_login, ..Terms::among(contract, &summary.digest, &all, &RoleBindings::new()) };
            (contract.id(), LoadedContract { summary: summary.into(), terms: terms.into() })
        };
        Self(Arc::new(all.iter().map(load).collect()))
    }

    /// The same contracts, shared and not copied, for a target where other roles play the profiles.
    pub fn with_bindings(&self, bindings: &RoleBindings) -> Self {
        let rebound = |(id, loaded): (&String, &LoadedContract)| {
            let terms = Terms { bindings: bindings.clone(), ..Terms::clone(&loaded.terms) };
            (id.clone(), LoadedContract { summary: loaded.summary.clone(), terms: terms.into() })
        };
        Self(Arc::new(self.0.iter().map(rebound).collect()))
    }

    /// Their ids, in order.
    pub fn ids(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    /// Each of them.
    pub fn iter(&self) -> impl Iterator<Item = &Contract> + Clone {
        self.0.values().map(|loaded| &*loaded.terms.contract)
    }

    pub(super) fn get(&self, id: &str) -> Option<&LoadedContract> {
        self.0.get(id)
    }

    /// Whether the subject is one of these contracts with its recorded roles, which is audited even if nobody asks.
    pub(super) fn is_default(&self, Subject { contract, role, profile, digest, .. }: &Subject) -> bool {
        self.0.contains_key(contract) && [role, profile, digest] == [&None; 3]
    }

    /// The subject's contract, or the problem that there is none.
    pub(super) fn of(&self, subject: &Subject) -> Result<&LoadedContract, Box<Problem>> {
        let about = |kind| Problem::new(kind, Reference::Contract(subject.contract.clone()));
        let Some(loaded) = self.get(&subject.contract) else {
            return Err(about(FindingKind::ContractNotLoaded).found(self.ids().join(", ")).into());
        };
        match &subject.digest {
            Some(digest) if !digest.eq_ignore_ascii_case(&loaded.summary.digest) => {
                Err(about(FindingKind::ContractDigestDiffers).expected(digest).found(&loaded.summary.digest).into())
            }
            _ => Ok(loaded),
        }
    }
}

/// Has the contract share its objects with the other contracts, and with the catalogs that it is to be compared to.
fn with_interned_objects(mut contract: Contract) -> Arc<Contract> {
    for object in contract.objects.values_mut().flat_map(BTreeMap::values_mut) {
        *object = interned(object.clone());
    }
    contract.into()
}
