//! Checks that the contracted schemas hold exactly the contract's objects.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use crate::{
    audit::{
        partitions::add_lacking,
        policy::{is_ignored, needs_text},
        question::{AuditedRole, Terms},
        result::{CheckResult, Coverage, count},
    },
    contract::{
        Contract, Difference, ItemLabel, differences, finished, is_same,
        sql::{ConstraintForm, KeyColumns},
    },
    model::{
        Attribute, Catalog, Definition, Item, Object, ObjectKind, PartKind, PolicyRole, Problem, Reference, Value,
        identifier,
        verdict::{FindingKind, SideBySide},
    },
};

/// `named` are the audited roles that some policy names.
pub(in crate::audit) fn check(catalog: &Catalog, terms: &Terms, named: &[AuditedRole]) -> CheckResult {
    let contract = &terms.contract;
    let names: Vec<String> = contract.schemas.iter().map(|schema| identifier(schema)).collect();
    let summary = format!("{} in {}", count(Item::all(&contract.objects).count(), "object"), names.join(", "));
    let absent = contract.schemas.iter().filter(|schema| !catalog.schemas.contains_key(*schema));
    let missing = |name: &String| Problem::new(FindingKind::ObjectMissing, Reference::Schema(identifier(name)));
    let mut result = CheckResult::new(summary, absent.map(missing));
    let schemas = contract.schemas.iter().filter_map(|name| catalog.schemas.get(name));
    let unread: BTreeMap<_, _> = schemas.flat_map(|schema| &schema.unread).collect();
    let may_be_an_alternative = |name: &str| terms.successors.iter().any(|newer| newer.alternatives.concern(name));
    if unread.iter().any(|(object, error)| needs_text(contract, object, error) || may_be_an_alternative(&object.1)) {
        result.coverage = Coverage::Part;
    }

    let players: Vec<(&str, &str)> = contract
        .bound_roles(&terms.bindings)
        .chain(named.iter().map(|role| (role.profile.as_str(), role.name.as_str())))
        .chain(terms.successors.iter().flat_map(|successor| successor.bound_roles(&terms.bindings)))
        .collect();
    let found = objects_by_profile(catalog, &contract.schemas, &players);
    let all = differences(&contract.objects, found.iter().map(|(item, object)| (*item, &**object)));
    let unread = unread.into_keys().map(|(kind, name)| (*kind, name.as_str())).collect();
    let tolerance = Tolerance { terms, all: &all, unread, is_partial: result.coverage == Coverage::Part };
    // The parts of an extra object follow it in the list, and would only repeat its problem.
    let mut extra_object = None;
    for difference in &all {
        if extra_object != Some(difference.item.whole()) && !tolerance.allows(difference) {
            extra_object = Some(difference.item).filter(|item| item.part.is_none() && difference.expected.is_none());
            result.failed.push(problem(difference));
        }
    }
    add_lacking(catalog, terms, &mut result);
    result
}

/// Every entry in the lists of roles of the catalog's policies.
pub(in crate::audit) fn policy_roles(catalog: &Catalog) -> BTreeSet<String> {
    let objects = catalog.schemas.values().flat_map(|schema| &schema.objects);
    let policies = objects.filter_map(|(.., object)| object.parts.get(&PartKind::Policy)).flat_map(BTreeMap::values);
    let mut named = BTreeSet::new();
    for policy in policies {
        if let Some(Value::List(roles)) = policy.get(Attribute::Roles) {
            named.extend(roles.iter().cloned());
        }
    }
    named
}

/// Decides which differences from the build's own contract are no problem.
struct Tolerance<'a> {
    terms: &'a Terms,
    all: &'a [Difference<'a>],
    /// The objects with expressions that could not be read, so that the lack of one proves nothing.
    unread: BTreeSet<(ObjectKind, &'a str)>,
    /// Whether the check cannot pass for want of those.
    is_partial: bool,
}

impl Tolerance<'_> {
    fn allows(&self, difference: &Difference) -> bool {
        let Terms { contract, successors, .. } = self.terms;
        is_ignored(self.terms, difference.item, difference.found.or(difference.expected))
            || self.fits(difference, contract, false)
            || successors.iter().any(|successor| self.fits(difference, successor, true))
            || (self.is_partial && self.may_be_an_unread_alternative(difference.item))
    }

    /// Whether the item is as this contract has it, is on its way there, or is one of its alternatives.
    fn fits(&self, difference: &Difference, contract: &Contract, is_newer: bool) -> bool {
        let Difference { item, expected, found } = *difference;
        let wanted = item.find_in(&contract.objects);
        if self.is_as(item, wanted, found) || contract.alternatives.allow(difference, self.all, is_newer) {
            return true;
        }
        // What only a newer build has may be half made, since its migration takes several commits.
        match (expected, wanted, found) {
            (None, Some(wanted), Some(found)) if self.is_unfinished(item, wanted, found) => true,
            (None, _, Some(found)) => is_newer && self.is_index_for_a_key(contract, item, found),
            _ => false,
        }
    }

    fn lacks_texts(&self, item: Item) -> bool {
        self.unread.contains(&(item.kind, item.name))
    }

    fn is_as(&self, item: Item, wanted: Option<&Definition>, found: Option<&Definition>) -> bool {
        match wanted.zip(found) {
            Some((wanted, found)) if self.lacks_texts(item) => {
                differing(wanted, found).all(|(attribute, _, found)| attribute.is_private() && found.is_none())
            }
            _ => is_same(wanted, found),
        }
    }

    /// Whether `found` lacks only the last steps to `wanted`: an index is not yet valid, or a column not yet NOT NULL.
    fn is_unfinished(&self, item: Item, wanted: &Definition, found: &Definition) -> bool {
        let mut completed = finished(found);
        // A column can do without its default for as long as it takes nulls.
        if let Some(default) = wanted.get(Attribute::Default)
            && !found.has(Attribute::NotNull)
            && !found.has(Attribute::Default)
        {
            completed.set(Attribute::Default, default.clone());
        }
        if wanted.has(Attribute::NotNull) {
            completed.set(Attribute::NotNull, Value::Flag(true));
        }
        self.is_as(item, Some(&finished(wanted)), Some(&completed))
    }

    /// A key is added with no downtime by building its index first, under the key's name.
    fn is_index_for_a_key(&self, contract: &Contract, item: Item, index: &Definition) -> bool {
        let Some((PartKind::Index, name)) = item.part else { return false };
        let constraint = Item { part: Some((PartKind::Constraint, name)), ..item }.find_in(&contract.objects);
        let Some(ConstraintForm::Key(columns)) = constraint.map(|it| ConstraintForm::of(it.text(Attribute::Sql)))
        else {
            return false;
        };
        let is_unread = self.lacks_texts(item) && !index.has(Attribute::Sql);
        index.has(Attribute::Unique) && (is_unread || KeyColumns::of_index(index.text(Attribute::Sql)) == Some(columns))
    }

    /// Without its text, an item cannot be matched to an alternative for it, nor to the other half of its rename.
    fn may_be_an_unread_alternative(&self, item: Item) -> bool {
        let label = ItemLabel::from(item);
        let mut of_any = self.terms.contracts().flat_map(|contract| &contract.alternatives.0);
        of_any.any(|other| *other.named.as_ref().unwrap_or(&other.item) == label)
            || self.terms.contract.alternatives.0.iter().any(|other| other.item == label)
    }
}

/// The objects of the schemas, with policies naming roles by profile, so that one contract serves every environment.
/// `players` pairs a profile with a role; a role takes the first profile that it is paired with.
pub(crate) fn objects_by_profile<'a>(
    catalog: &'a Catalog,
    schemas: &'a BTreeSet<String>,
    players: &[(&str, &str)],
) -> Vec<(Item<'a>, Cow<'a, Object>)> {
    let by_profile = |named: &String| {
        let player = players.iter().find(|(_, role)| PolicyRole::Role(role).to_string() == *named);
        player.map_or_else(|| named.clone(), |(profile, _)| PolicyRole::Profile(profile).to_string())
    };
    let mut all: Vec<_> = catalog.objects(schemas).map(|(item, object)| (item, Cow::Borrowed(object))).collect();
    for (_, object) in all.iter_mut().filter(|(_, object)| object.parts.contains_key(&PartKind::Policy)) {
        for policy in object.to_mut().parts.entry(PartKind::Policy).or_default().values_mut() {
            if let Some(Value::List(roles)) = policy.get(Attribute::Roles) {
                let roles: BTreeSet<String> = roles.iter().map(by_profile).collect();
                policy.set(Attribute::Roles, Value::List(roles.into_iter().collect()));
            }
        }
    }
    all
}

fn differing<'a>(
    expected: &'a Definition,
    found: &'a Definition,
) -> impl Iterator<Item = (Attribute, Option<&'a Value>, Option<&'a Value>)> {
    let attributes: BTreeSet<Attribute> = expected.iter().chain(found.iter()).map(|(attribute, _)| attribute).collect();
    let sides = attributes.into_iter().map(|attribute| (attribute, expected.get(attribute), found.get(attribute)));
    sides.filter(|(_, expected, found)| expected != found)
}

fn problem(difference: &Difference) -> Problem {
    let about = |kind| Problem::new(kind, Reference::Item(difference.item.into()));
    let (expected, found) = match (difference.expected, difference.found) {
        (Some(expected), Some(found)) => (expected, found),
        (Some(_), None) => return about(FindingKind::ObjectMissing),
        (None, _) => return about(FindingKind::ObjectExtra),
    };
    let (mut wanted, mut seen, mut definitions) = (Vec::new(), Vec::new(), Vec::new());
    for (attribute, expected, found) in differing(expected, found) {
        wanted.push(in_words(attribute, expected, "the contract's"));
        seen.push(in_words(attribute, found, if expected.is_some() { "another" } else { "some" }));
        if attribute.is_private() {
            let text = |value: Option<&Value>| value.map(Value::to_string).unwrap_or_default();
            definitions.push(SideBySide { contract: text(expected), database: text(found) });
        }
    }
    Problem { definitions, ..about(FindingKind::ObjectChanged).expected(wanted.join(", ")).found(seen.join(", ")) }
}

/// An attribute's value, with `whose` in place of text that must not leave the server.
fn in_words(attribute: Attribute, value: Option<&Value>, whose: &str) -> String {
    let name = if attribute == Attribute::Sql { "definition".to_owned() } else { attribute.to_string() };
    match value {
        None => format!("no {name}"),
        Some(_) if attribute.is_private() => format!("{whose} {name}"),
        Some(Value::Flag(_)) => name,
        Some(value) => format!("{name} {value}"),
    }
}

#[cfg(test)]
mod tests;
