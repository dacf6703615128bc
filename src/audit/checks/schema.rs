//! Checks that the contracted schemas hold the contract's objects, and that what those depend on is as it was.

use std::{
    borrow::Cow,
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
};

use crate::{
    audit::{
        installation, partitions,
        policy::needs_text,
        question::{AuditedRole, Terms},
        result::{CheckResult, Coverage, count},
        tolerance::Tolerance,
    },
    contract::{Classifier, Contract, Difference, differences, sql::schema_of},
    model::{
        Attribute, Catalog, Consequence, Contents, Item, Object, ObjectKind, PartKind, PolicyRole, Problem, Reference,
        Value, identifier,
        verdict::{Class, FindingKind, SideBySide},
    },
};

/// `named` are the audited roles that some policy names.
pub(in crate::audit) fn check(
    contents: &Contents,
    catalog: &Catalog,
    terms: &Terms,
    named: &[AuditedRole],
) -> CheckResult {
    let contract = &terms.contract;
    let names: Vec<String> = contract.schemas.iter().map(|schema| identifier(schema)).collect();
    let summary = format!("{} in {}", count(Item::all(&contract.objects).count(), "object"), names.join(", "));
    let absent = contract.schemas.iter().filter(|schema| !catalog.schemas.contains_key(*schema));
    let missing = |name: &String| {
        Problem::classed(FindingKind::ObjectMissing, Reference::Schema(identifier(name)), Consequence::MayBeInUse)
    };
    let mut result = CheckResult::new(summary, absent.map(missing));
    check_objects(catalog, terms, named, &mut result);
    partitions::check(catalog, terms, &mut result);
    if let Some(installed) = contents.installation.as_ref().filter(|_| contract.has_dependencies()) {
        installation::check(installed, contract, &mut result);
    }
    result
}

fn check_objects(catalog: &Catalog, terms: &Terms, named: &[AuditedRole], result: &mut CheckResult) {
    let contract = &terms.contract;
    let read = contract.schemas_to_read();
    let unread: BTreeMap<_, _> =
        read.iter().filter_map(|name| catalog.schemas.get(name)).flat_map(|it| &it.unread).collect();
    let may_be_an_alternative = |name: &str| terms.successors.iter().any(|newer| newer.alternatives.concern(name));
    if unread.iter().any(|(object, error)| needs_text(contract, object, error) || may_be_an_alternative(&object.1)) {
        result.coverage = Coverage::Part;
    }

    let players: Vec<(&str, &str)> = contract
        .bound_roles(&terms.bindings)
        .chain(named.iter().map(|role| (role.profile.as_str(), role.name.as_str())))
        .chain(terms.successors.iter().flat_map(|successor| successor.bound_roles(&terms.bindings)))
        .collect();
    let mut found = objects_by_profile(catalog, &contract.schemas, &players);
    found.extend(objects_elsewhere(catalog, Item::all(&contract.dependencies).map(|(item, _)| item), &players));
    let all = differences(contract.all_objects(), found.iter().map(|(item, object)| (*item, &**object)));
    let unread = unread.into_keys().map(|(kind, name)| (*kind, name.as_str())).collect();
    let tolerance = Tolerance { terms, all: &all, unread, is_partial: result.coverage == Coverage::Part };

    let classifier = LazyCell::new(|| Classifier::new(contract, catalog.objects(&read), contract.has_dependencies()));
    // The parts of an extra object follow it in the list, and would only repeat its problem.
    let mut extra_object = None;
    for difference in &all {
        if extra_object == Some(difference.item.whole()) || tolerance.allows(difference) {
            continue;
        }
        extra_object = Some(difference.item).filter(|item| item.part.is_none() && difference.expected.is_none());
        let is_column = matches!(difference.item.part, Some((PartKind::Column, _)));
        let is_plain_from_names = difference.objects.contains(&None) || (is_column && difference.found.is_none());
        let rests_on_texts = !is_plain_from_names;
        let consequence = match classifier.of(difference) {
            it if it.class() == Class::Breaking && rests_on_texts && tolerance.lacks_texts(difference.item) => {
                Consequence::Untold
            }
            it => it,
        };
        result.failed.push(problem(contract, difference, consequence));
    }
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

/// The objects of the schemas, with policies naming roles by profile, so that one contract serves every environment.
/// `players` pairs a profile with a role; a role takes the first profile that it is paired with.
pub(crate) fn objects_by_profile<'a>(
    catalog: &'a Catalog,
    schemas: &'a BTreeSet<String>,
    players: &[(&str, &str)],
) -> Vec<(Item<'a>, Cow<'a, Object>)> {
    catalog.objects(schemas).map(|(item, object)| (item, by_profile(Cow::Borrowed(object), players))).collect()
}

/// The same for those of these objects of other schemas that the catalog has. Of a table, only its row security counts.
pub(crate) fn objects_elsewhere<'a>(
    catalog: &'a Catalog,
    wanted: impl Iterator<Item = Item<'a>>,
    players: &[(&str, &str)],
) -> Vec<(Item<'a>, Cow<'a, Object>)> {
    let find = |item: Item<'a>| {
        let object = catalog.object(&schema_of(item.name)?, item.kind, item.name)?;
        let judged =
            if item.kind == ObjectKind::Table { Cow::Owned(object.row_security()) } else { Cow::Borrowed(object) };
        Some((item, by_profile(judged, players)))
    };
    wanted.filter_map(find).collect()
}

fn by_profile<'a>(mut object: Cow<'a, Object>, players: &[(&str, &str)]) -> Cow<'a, Object> {
    if !object.parts.contains_key(&PartKind::Policy) {
        return object;
    }
    let renamed = |named: &String| {
        let player = players.iter().find(|(_, role)| PolicyRole::Role(role).to_string() == *named);
        player.map_or_else(|| named.clone(), |(profile, _)| PolicyRole::Profile(profile).to_string())
    };
    for policy in object.to_mut().parts.entry(PartKind::Policy).or_default().values_mut() {
        if let Some(Value::List(roles)) = policy.get(Attribute::Roles) {
            let roles: BTreeSet<String> = roles.iter().map(renamed).collect();
            policy.set(Attribute::Roles, Value::List(roles.into_iter().collect()));
        }
    }
    object
}

fn problem(contract: &Contract, difference: &Difference, consequence: Consequence) -> Problem {
    let about = |kind| Problem::classed(kind, Reference::Item(difference.item.into()), consequence);
    let (expected, found) = match (difference.expected, difference.found) {
        (Some(expected), Some(found)) => (expected, found),
        (Some(_), None) => return about(FindingKind::ObjectMissing),
        (None, _) => return about(FindingKind::ObjectExtra),
    };
    let (mut wanted, mut seen, mut definitions) = (Vec::new(), Vec::new(), Vec::new());
    for attribute in contract.unmet(expected, found) {
        let (expected, found) = (expected.get(attribute), found.get(attribute));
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
