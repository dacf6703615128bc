//! A view or a definer routine runs as its owner, who must reach the same rows as at capture: no fewer, and no more.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    access::{Access, Lookup},
    question::Terms,
};
use crate::{
    contract::{Contract, OwnerRights, sql::split_last},
    model::{
        Action, Attribute, Consequence, Item, ObjectKind, Oid, Problem, Reference, SecurableKind, verdict::FindingKind,
    },
};

/// How an owner falls short: the consequence, what was expected, and what was found.
type Fault = (Consequence, String, String);

/// The problem with each owner that has the rights of neither the build's contract nor one that serves it.
pub(super) fn check(lookup: Lookup, terms: &Terms) -> Vec<Problem> {
    // One owner usually has every routine, and going through every table for each would be slow.
    let mut known = BTreeMap::<(Oid, &OwnerRights), Option<Fault>>::new();
    let mut problems = Vec::new();
    for (kind, named) in &terms.contract.owners {
        for (name, rights) in named {
            let item = Item::object(*kind, name);
            let Some(owner) = lookup.owner(*kind, name) else { continue };
            let entry = known.entry((owner.oid, rights));
            let Some(fault) = entry.or_insert_with(|| fault(&lookup.as_owner(owner), rights, &terms.contract)) else {
                continue;
            };
            let is_as_in = |newer: &Contract| {
                let rights = newer.owners.get(kind).and_then(|named| named.get(name));
                rights.is_some_and(|rights| self::fault(&lookup.as_owner(owner), rights, newer).is_none())
            };
            if !terms.successors.iter().any(|newer| is_as_in(newer)) && !terms.ignores(item, None) {
                let (consequence, expected, found) = fault.clone();
                let problem =
                    Problem::classed(FindingKind::OwnerRightsChanged, Reference::Item(item.into()), consequence);
                problems.push(problem.expected(expected).found(format!("{}, {found}", owner.name)));
            }
        }
    }
    problems
}

fn fault(owner: &Access, rights: &OwnerRights, contract: &Contract) -> Option<Fault> {
    let tables = contract.objects.get(&ObjectKind::Table).filter(|_| rights.every_table).into_iter().flatten();
    let implied = tables.flat_map(|(name, _)| Action::ON_ROWS.map(|action| (action, SecurableKind::Table, name)));
    let listed = rights.privileges.iter().flat_map(|(kind, named)| {
        named.iter().flat_map(move |(name, held)| held.iter().map(move |held| (held.action, *kind, name)))
    });
    if let Some((action, kind, name)) =
        implied.chain(listed).find(|(action, kind, name)| !owner.may(*action, *kind, name))
    {
        return Some((
            Consequence::Revoked,
            format!("an owner with {action} on {kind} {name}"),
            "who lacks it".to_owned(),
        ));
    }
    let bound = policies(owner, rights, contract);
    let table = bound.keys().chain(rights.policies.keys()).find(|it| bound.get(*it) != rights.policies.get(*it))?;
    let [expected, found] = [&rights.policies, &bound].map(|policies| match policies.get(table) {
        None => format!("who passes the row security of {table}"),
        Some(named) if named.is_empty() => format!("who is bound by the policies for PUBLIC on {table}"),
        Some(named) => format!("who is bound by {} on {table}", Vec::from_iter(named.clone()).join(" and ")),
    });
    Some((Consequence::ChangesRows, format!("an owner {expected}"), found))
}

/// The row security that binds the owner, on the tables that these rights reach.
pub(crate) fn policies(
    owner: &Access,
    rights: &OwnerRights,
    contract: &Contract,
) -> BTreeMap<String, BTreeSet<String>> {
    let every = contract.objects.get(&ObjectKind::Table).filter(|_| rights.every_table).into_iter().flatten();
    let secured = every.filter(|(_, table)| table.definition.has(Attribute::RowSecurity)).map(|(name, _)| name.clone());
    let names = |kind| rights.privileges.get(&kind).into_iter().flat_map(BTreeMap::keys);
    let of_columns = names(SecurableKind::Column).filter_map(|column| Some(split_last(column)?.0));
    let tables = secured.chain(names(SecurableKind::Table).cloned()).chain(of_columns);
    tables.filter_map(|table| owner.policies_on(&table).map(|policies| (table, policies))).collect()
}
