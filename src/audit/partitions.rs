//! What every partition had of its own at capture is required of each.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Question,
    snapshot::{Catalog, Leaf},
};
use crate::{
    contract::{Attribute, Contract, Definition, Item, ObjectKind},
    verdict::{Finding, FindingKind, SideBySide},
};

/// By partitioned table, the partitions that are not ignored.
fn leaves<'a>(
    catalog: &'a Catalog,
    contract: &'a Contract,
) -> impl Iterator<Item = (&'a String, Vec<(&'a String, &'a Leaf)>)> {
    let is_judged = |name: &str| !contract.ignores(Item { kind: ObjectKind::Table, name, part: None }, None);
    let all = contract.schemas.iter().filter_map(|name| catalog.schemas.get(name)).flat_map(|schema| &schema.leaves);
    all.filter(move |(root, _)| is_judged(root))
        .map(move |(root, leaves)| (root, leaves.iter().filter(|(name, _)| is_judged(name)).collect()))
}

/// By partitioned table, what all of its partitions have.
pub(super) fn in_common(catalog: &Catalog, contract: &Contract) -> BTreeMap<String, BTreeSet<Definition>> {
    let shared =
        |leaves: Vec<(_, &Leaf)>| leaves.iter().map(|(_, leaf)| leaf.own.clone()).reduce(|all, one| &all & &one);
    leaves(catalog, contract)
        .filter_map(|(root, leaves)| Some((root.clone(), shared(leaves).filter(|shared| !shared.is_empty())?)))
        .collect()
}

/// The partitions that lack something, and those that may, but could not be read in full.
pub(super) fn lacking(catalog: &Catalog, contract: &Contract, question: &Question) -> (Vec<Finding>, Vec<Finding>) {
    let (mut lacking, mut unread) = (Vec::new(), Vec::new());
    for (root, leaves) in leaves(catalog, contract) {
        let still_wanted = |wanted: &&Definition| {
            question
                .successors
                .iter()
                .all(|successor| successor.each_partition.get(root).is_some_and(|theirs| theirs.contains(wanted)))
        };
        let required: Vec<&Definition> =
            contract.each_partition.get(root).into_iter().flatten().filter(still_wanted).collect();
        for (name, leaf) in leaves {
            let absent: Vec<&&Definition> = required.iter().filter(|wanted| !leaf.own.contains(wanted)).collect();
            if absent.is_empty() {
                continue;
            }
            let forms: Vec<&str> = absent.iter().map(|wanted| wanted.text(Attribute::Form)).collect();
            let side_by_side =
                |wanted: &&&Definition| SideBySide { contract: wanted.to_string(), database: String::new() };
            let finding = Finding::new(FindingKind::PartitionLacks, format!("table {name}"));
            let finding = finding.expected(format!("the {} that each partition of {root} has", forms.join(" and ")));
            let list = if leaf.unread { &mut unread } else { &mut lacking };
            list.push(Finding { definitions: absent.iter().map(side_by_side).collect(), ..finding });
        }
    }
    (lacking, unread)
}
