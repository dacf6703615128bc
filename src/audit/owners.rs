//! A view or a definer routine runs as its owner, who must reach the same rows as at capture: no fewer, and no more.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use super::{
    access::{Access, Lookup},
    question::Terms,
};
use crate::{
    contract::{Contract, OwnerRights, sql::split_last},
    model::{
        Action, Consequence, Item, ObjectKind, Oid, Problem, Reference, Role, SecurableKind, verdict::FindingKind,
    },
};

/// By table, the policies that name a role of the owner's. A table is listed only if its row security binds the owner.
type Policies = BTreeMap<String, BTreeSet<String>>;

/// How an owner falls short: the consequence, what was expected, and what was found.
type Fault = (Consequence, String, String);

/// The problem with each owner that has the rights of neither the build's contract nor one that serves it.
pub(super) fn check(lookup: Lookup, terms: &Terms) -> Vec<Problem> {
    // One owner usually has every routine, and going through every table for each would be slow.
    let mut owners = HashMap::<Oid, Vec<Owner>>::new();
    let mut problems = Vec::new();
    for (kind, named) in &terms.contract.owners {
        for name in named.keys() {
            let item = Item::object(*kind, name);
            let Some(role) = lookup.owner(*kind, name) else { continue };
            let by_contract = || terms.contracts().map(|contract| Owner::new(lookup, role, contract)).collect();
            let mut faults = owners
                .entry(role.oid)
                .or_insert_with(by_contract)
                .iter()
                .filter_map(|owner| owner.contract.owners.get(kind)?.get(name).map(|rights| owner.fault(rights)));
            let Some((consequence, expected, found)) = faults.next().flatten() else { continue };
            if faults.all(|fault| fault.is_some()) && !terms.ignores(item, None) {
                let problem =
                    Problem::classed(FindingKind::OwnerRightsChanged, Reference::Item(item.into()), consequence);
                problems.push(problem.expected(expected).found(format!("{}, {found}", role.name)));
            }
        }
    }
    problems
}

/// What one owner can do to the tables of one contract.
pub(crate) struct Owner<'a> {
    pub(crate) access: Access<'a>,
    contract: &'a Contract,
    first_lack: OnceCell<Option<(Action, &'a String)>>,
    on_every_table: OnceCell<Policies>,
}

impl<'a> Owner<'a> {
    pub(crate) fn new(lookup: Lookup<'a>, role: &'a Role, contract: &'a Contract) -> Self {
        Self { access: lookup.as_owner(role), contract, first_lack: OnceCell::new(), on_every_table: OnceCell::new() }
    }

    fn tables(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        self.contract.objects.get(&ObjectKind::Table).into_iter().flat_map(BTreeMap::keys)
    }

    /// Something that it cannot do to the rows of some table of the contract.
    pub(crate) fn first_lack(&self) -> Option<(Action, &'a String)> {
        *self.first_lack.get_or_init(|| {
            let mut all = self.tables().flat_map(|table| Action::ON_ROWS.map(|action| (action, table)));
            all.find(|(action, table)| !self.access.may(*action, SecurableKind::Table, table))
        })
    }

    /// The row security that binds it, on the tables that these rights reach.
    pub(crate) fn policies(&self, rights: &OwnerRights) -> Policies {
        let bound = |table: String| self.access.policies_on(&table).map(|policies| (table, policies));
        let names = |kind| rights.privileges.get(&kind).into_iter().flat_map(BTreeMap::keys);
        let of_columns = names(SecurableKind::Column).filter_map(|column| Some(split_last(column)?.0));
        let mut policies: Policies = names(SecurableKind::Table).cloned().chain(of_columns).filter_map(bound).collect();
        if rights.every_table {
            policies
                .extend(self.on_every_table.get_or_init(|| self.tables().cloned().filter_map(bound).collect()).clone());
        }
        policies
    }

    /// The gravest way in which it falls short. A missing privilege is a loud error, so one on a table that a routine is
    /// not known to use is only risky.
    fn fault(&self, rights: &OwnerRights) -> Option<Fault> {
        let lacking = |consequence, action, kind, name| {
            (consequence, format!("an owner with {action} on {kind} {name}"), "who lacks it".to_owned())
        };
        let mut listed = rights.privileges.iter().flat_map(|(kind, named)| {
            named.iter().flat_map(move |(name, held)| held.iter().map(move |held| (held.action, *kind, name)))
        });
        if let Some((action, kind, name)) = listed.find(|(action, kind, name)| !self.access.may(*action, *kind, name)) {
            return Some(lacking(Consequence::Revoked, action, kind, name));
        }

        let bound = self.policies(rights);
        if let Some(table) =
            bound.keys().chain(rights.policies.keys()).find(|it| bound.get(*it) != rights.policies.get(*it))
        {
            let [expected, found] = [&rights.policies, &bound].map(|policies| match policies.get(table) {
                None => format!("who passes the row security of {table}"),
                Some(named) if named.is_empty() => format!("who is bound by the policies for PUBLIC on {table}"),
                Some(named) => format!("who is bound by {} on {table}", Vec::from_iter(named.clone()).join(" and ")),
            });
            return Some((Consequence::ChangesRows, format!("an owner {expected}"), found));
        }

        let (action, table) = rights.every_table.then(|| self.first_lack()).flatten()?;
        Some(lacking(Consequence::OwnerMayLack, action, SecurableKind::Table, table))
    }
}
