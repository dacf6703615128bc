//! Partitions come and go like rows. What is judged is what each must have, and what must hold of them together.

use std::collections::{BTreeMap, BTreeSet};

use super::{question::Terms, result::CheckResult};
use crate::{
    contract::{Contract, Partitions, of_lost_rule, of_new_trigger, sql::schema_of},
    model::{
        Attribute, Bound, Catalog, Consequence, Definition, Item, ObjectKind, Partition, Problem, Reference,
        verdict::{Class, FindingKind, SideBySide},
    },
};

/// One of a contract's partitioned tables, as the catalog has it.
pub(crate) struct Partitioned<'a> {
    pub(crate) name: &'a String,
    contract: &'a Contract,
    all: Vec<(&'a String, &'a Partition)>,
}

/// Each of the contract's partitioned tables that the catalog has.
pub(crate) fn partitioned<'a>(catalog: &'a Catalog, contract: &'a Contract) -> impl Iterator<Item = Partitioned<'a>> {
    let tables = contract.objects.get(&ObjectKind::Table).into_iter().flatten();
    tables
        .filter(|(name, table)| table.definition.has(Attribute::PartitionBy) && !contract.ignores_table(name))
        .filter_map(move |(name, _)| {
            let schema = schema_of(name)?;
            catalog.object(&schema, ObjectKind::Table, name)?;
            let all = catalog.schemas.get(&schema)?.partitions.get(name).into_iter().flatten().collect();
            Some(Partitioned { name, contract, all })
        })
}

impl<'a> Partitioned<'a> {
    /// An ignored partition still takes its rows, but what it has of its own is not judged.
    fn judged(&self) -> impl Iterator<Item = (&'a String, &'a Partition)> {
        self.all.iter().copied().filter(|(name, _)| !self.contract.ignores_table(name))
    }

    /// The judged partitions that hold rows.
    pub(crate) fn leaves(&self) -> impl Iterator<Item = (&'a String, &'a Partition)> {
        self.judged().filter(|(_, partition)| partition.is_leaf)
    }

    fn triggers(&self) -> impl Iterator<Item = (Item<'a>, &'a Definition)> {
        let all = self.judged().flat_map(|(name, partition)| {
            let item =
                |(kind, part): &'a (_, String)| Item { kind: ObjectKind::Table, name, part: Some((*kind, part)) };
            partition.triggers.iter().map(move |(key, trigger)| (item(key), trigger))
        });
        all.filter(|(item, _)| !self.contract.ignores(*item, None))
    }

    /// What all the leaves have of their own.
    pub(crate) fn in_common(&self) -> BTreeSet<Definition> {
        let own = |leaf: &Partition| leaf.own.iter().chain(leaf.triggers.values()).cloned().collect::<BTreeSet<_>>();
        self.leaves().map(|(_, leaf)| own(leaf)).reduce(|all, one| &all & &one).unwrap_or_default()
    }

    /// What holds of the partitions together, if there are any. `of_each` is what each is required to have.
    pub(crate) fn summary(&self, of_each: &BTreeSet<Definition>) -> Option<Partitions> {
        let mut triggers = BTreeMap::<String, BTreeSet<Definition>>::new();
        for (item, trigger) in self.triggers().filter(|(_, trigger)| !of_each.contains(trigger)) {
            triggers.entry(item.name.to_owned()).or_default().insert(trigger.clone());
        }
        (!self.all.is_empty()).then(|| Partitions {
            default: self.all.iter().any(|(_, it)| it.parent == *self.name && it.bound == Bound::Default),
            gaps: self.with_gaps().next().is_some(),
            triggers,
        })
    }

    /// The table, or those of its partitions, whose hash partitions do not take every row.
    fn with_gaps(&self) -> impl Iterator<Item = &'a String> {
        let mut moduli = BTreeMap::<&String, Vec<u32>>::new();
        for (_, partition) in &self.all {
            if let Bound::Hash(modulus) = partition.bound {
                moduli.entry(&partition.parent).or_default().push(modulus.max(1));
            }
        }
        // PostgreSQL lets no two overlap, and has each modulus divide every larger one.
        let has_gap = |moduli: &[u32]| {
            let largest = moduli.iter().copied().max().unwrap_or(0);
            moduli.iter().map(|modulus| largest / modulus).sum::<u32>() < largest
        };
        moduli.into_iter().filter(move |(_, moduli)| has_gap(moduli)).map(|(parent, _)| parent)
    }

    /// Whether a share of all the table's rows goes to this one. Under a range or a list, it may be for rows to come.
    fn takes_a_share(&self, name: &str) -> bool {
        let partition = self.all.iter().find(|(its, _)| *its == name);
        partition.is_none_or(|(_, it)| matches!(it.bound, Bound::Hash(_)) && self.takes_a_share(&it.parent))
    }

    /// How the partitions together fall short of what a contract of format 2 recorded.
    fn faults(&self, contract: &Contract) -> Vec<Problem> {
        let (wanted, allowed) = (contract.partitions.get(self.name), contract.partition_triggers(self.name));
        let missing = |table: &str, consequence, what: &str| {
            let about = Reference::Item(Item::object(ObjectKind::Table, table).into());
            Problem::classed(FindingKind::PartitionMissing, about, consequence).expected(what)
        };
        let mut problems = Vec::new();
        match (wanted, self.summary(&BTreeSet::new())) {
            (None, _) => {}
            (Some(_), None) => problems.push(missing(self.name, Consequence::NoPartition, "some partition")),
            (Some(wanted), Some(found)) => {
                if wanted.default && !found.default {
                    problems.push(missing(self.name, Consequence::NoDefaultPartition, "a default partition"));
                }
                for table in self.with_gaps().filter(|_| !wanted.gaps) {
                    let consequence = if self.takes_a_share(table) {
                        Consequence::NoPartition
                    } else {
                        Consequence::NoDefaultPartition
                    };
                    problems.push(missing(table, consequence, "a partition for every hash"));
                }
            }
        }
        for (item, trigger) in self.triggers().filter(|(_, trigger)| !allowed.contains(trigger)) {
            let consequence = if trigger.has(Attribute::Sql) { of_new_trigger(trigger) } else { Consequence::Untold };
            problems.push(Problem::classed(FindingKind::ObjectExtra, Reference::Item(item.into()), consequence));
        }
        for (name, partition) in self.judged() {
            let mut its_own = wanted.and_then(|wanted| wanted.triggers.get(name)).into_iter().flatten();
            if let Some(lost) = its_own.find(|wanted| !partition.triggers.values().any(|trigger| trigger == *wanted)) {
                let consequence = if partition.unread { Consequence::Untold } else { of_lost_rule(lost) };
                let about = Reference::Item(Item::object(ObjectKind::Table, name).into());
                let expected = format!("the {} that it had", lost.text(Attribute::Form));
                problems.push(Problem::classed(FindingKind::PartitionLacks, about, consequence).expected(expected));
            }
        }
        problems
    }
}

/// Adds what is wrong with the partitions of the contract's tables. What could not be read in full is only undecided.
pub(super) fn check(catalog: &Catalog, terms: &Terms, result: &mut CheckResult) {
    for table in partitioned(catalog, &terms.contract) {
        add_lacking(&table, terms, result);
        if !terms.contract.has_dependencies() {
            continue;
        }
        let mut faults = table.faults(&terms.contract);
        for newer in terms.successors.iter().filter(|newer| newer.has_dependencies()) {
            let theirs = table.faults(newer);
            faults.retain(|fault| theirs.contains(fault));
        }
        for fault in faults {
            match (&fault.kind, fault.consequence) {
                (_, Some(Consequence::Untold)) => result.undecided.push(fault),
                // Partitions come and go under an exact check too.
                (FindingKind::PartitionMissing, Some(it)) if it.class() < Class::Breaking => {
                    result.warnings.push(fault)
                }
                _ => result.failed.push(fault),
            }
        }
    }
}

fn add_lacking(table: &Partitioned, terms: &Terms, result: &mut CheckResult) {
    let is_still_wanted = |wanted: &&Definition| {
        terms
            .successors
            .iter()
            .all(|newer| newer.each_partition.get(table.name).is_some_and(|all| all.contains(wanted)))
    };
    let required: Vec<&Definition> =
        terms.contract.each_partition.get(table.name).into_iter().flatten().filter(is_still_wanted).collect();
    for (name, leaf) in table.leaves() {
        let has = |wanted: &Definition| leaf.own.contains(wanted) || leaf.triggers.values().any(|it| it == wanted);
        let absent: Vec<&Definition> = required.iter().copied().filter(|wanted| !has(wanted)).collect();
        let Some(consequence) = Consequence::gravest(absent.iter().copied().map(of_lost_rule)) else { continue };
        let forms: Vec<&str> = absent.iter().map(|wanted| wanted.text(Attribute::Form)).collect();
        let side_by_side = |wanted: &Definition| SideBySide { contract: wanted.to_string(), database: String::new() };
        let about = Reference::Item(Item::object(ObjectKind::Table, name).into());
        let problem = Problem {
            expected: format!("the {} that each partition of {} has", forms.join(" and "), table.name),
            definitions: absent.into_iter().map(side_by_side).collect(),
            ..Problem::classed(FindingKind::PartitionLacks, about, consequence)
        };
        if leaf.unread {
            result.undecided.push(problem);
        } else {
            result.failed.push(problem);
        }
    }
}
