//! A set of contracts, and which of them a subject is judged by.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;

use crate::{
    audit::snapshot::Scope,
    contract::Contract,
    verdict::{ContractSummary, Finding, FindingKind, Subject},
};

/// Contracts by id. Clones are cheap.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Contracts(Arc<BTreeMap<String, Arc<Loaded>>>);

/// A contract, with what is said of it worked out once.
#[derive(Debug)]
pub struct Loaded {
    /// Its name, digest and migrations.
    pub summary: ContractSummary,
    /// The summary as it is sent. The first stream to need it makes it for the rest.
    pub encoded: OnceLock<Bytes>,
    pub(super) contract: Arc<Contract>,
}

impl PartialEq for Loaded {
    fn eq(&self, other: &Self) -> bool {
        self.summary.digest == other.summary.digest
    }
}

impl Eq for Loaded {}

impl FromIterator<Contract> for Contracts {
    fn from_iter<I: IntoIterator<Item = Contract>>(contracts: I) -> Self {
        let load = |contract: Contract| {
            (
                contract.id(),
                Arc::new(Loaded {
                    summary: contract.summary(),
                    encoded: OnceLock::new(),
                    contract: Arc::new(contract),
                }),
            )
        };
        Self(Arc::new(contracts.into_iter().map(load).collect()))
    }
}

impl Contracts {
    /// In order.
    pub fn ids(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    /// Each of them.
    pub fn iter(&self) -> impl Iterator<Item = &Contract> + Clone {
        self.0.values().map(|loaded| &*loaded.contract)
    }

    pub(super) fn has(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    /// Whether the subject is one of these with its recorded roles, and so is audited unasked.
    pub(super) fn is_standing(&self, Subject { contract, role, profile, digest }: &Subject) -> bool {
        self.has(contract) && [role, profile, digest] == [&None; 3]
    }

    pub(super) fn scope(&self) -> Scope {
        Scope::of(self.iter())
    }

    /// The subject's contract, or the finding that there is none.
    pub(super) fn of(&self, subject: &Subject) -> Result<&Arc<Loaded>, Box<Finding>> {
        let about = |kind| Finding::new(kind, format!("contract {}", subject.contract));
        let Some(loaded) = self.0.get(&subject.contract) else {
            return Err(about(FindingKind::ContractNotLoaded).found(self.ids().join(", ")).into());
        };
        match &subject.digest {
            Some(digest) if !digest.eq_ignore_ascii_case(&loaded.summary.digest) => {
                Err(about(FindingKind::ContractDigestDiffers).expected(digest).found(&loaded.summary.digest).into())
            }
            _ => Ok(loaded),
        }
    }

    pub(super) fn successors_of(&self, Loaded { summary, contract, .. }: &Loaded) -> Vec<Arc<Contract>> {
        let id = contract.id();
        self.0
            .values()
            .map(|other| other.contract.clone())
            .filter(|other| other.is_successor_of(&id, &summary.digest))
            .collect()
    }
}
