//! What every partition had of its own at capture is required of each.

use std::collections::{BTreeMap, BTreeSet};

use super::{policy::is_ignored_table, question::Terms, result::CheckResult};
use crate::{
    contract::Contract,
    model::{
        Attribute, Catalog, Definition, Item, Leaf, ObjectKind, Problem, Reference,
        verdict::{FindingKind, SideBySide},
    },
};

/// By partitioned table, the partitions that are not ignored.
fn leaves<'a>(
    catalog: &'a Catalog,
    contract: &'a Contract,
) -> impl Iterator<Item = (&'a String, Vec<(&'a String, &'a Leaf)>)> {
    let is_judged = |name: &str| !is_ignored_table(contract, name);
    let all = contract.schemas.iter().filter_map(|name| catalog.schemas.get(name)).flat_map(|schema| &schema.leaves);
    all.filter(move |(root, _)| is_judged(root))
        .map(move |(root, leaves)| (root, leaves.iter().filter(|(name, _)| is_judged(name)).collect()))
}

/// By partitioned table, what all of its partitions have.
pub(crate) fn in_common(catalog: &Catalog, contract: &Contract) -> BTreeMap<String, BTreeSet<Definition>> {
    let shared =
        |leaves: Vec<(_, &Leaf)>| leaves.iter().map(|(_, leaf)| leaf.own.clone()).reduce(|all, one| &all & &one);
    leaves(catalog, contract)
        .filter_map(|(root, leaves)| Some((root.clone(), shared(leaves).filter(|shared| !shared.is_empty())?)))
        .collect()
}

/// Adds the partitions that lack something to the result. One that could not be read in full is only undecided.
pub(super) fn add_lacking(catalog: &Catalog, terms: &Terms, result: &mut CheckResult) {
    for (root, leaves) in leaves(catalog, &terms.contract) {
        let is_still_wanted = |wanted: &&Definition| {
            terms.successors.iter().all(|newer| newer.each_partition.get(root).is_some_and(|all| all.contains(wanted)))
        };
        let required: Vec<&Definition> =
            terms.contract.each_partition.get(root).into_iter().flatten().filter(is_still_wanted).collect();
        for (name, leaf) in leaves {
            let absent: Vec<&Definition> =
                required.iter().copied().filter(|wanted| !leaf.own.contains(wanted)).collect();
            if absent.is_empty() {
                continue;
            }
            let forms: Vec<&str> = absent.iter().map(|wanted| wanted.text(Attribute::Form)).collect();
            let side_by_side =
                |wanted: &Definition| SideBySide { contract: wanted.to_string(), database: String::new() };
            let problem = Problem {
                expected: format!("the {} that each partition of {root} has", forms.join(" and ")),
                definitions: absent.into_iter().map(side_by_side).collect(),
                ..Problem::new(
                    FindingKind::PartitionLacks,
                    Reference::Item(Item::object(ObjectKind::Table, name).into()),
                )
            };
            if leaf.unread {
                result.undecided.push(problem);
            } else {
                result.failed.push(problem);
            }
        }
    }
}
