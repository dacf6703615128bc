//! The contracted schemas hold exactly the contract's objects.

use std::{borrow::Cow, collections::BTreeSet};

use super::{Audited, Question, partitions, report::Judgement, snapshot::Catalog};
use crate::{
    contract::{
        Attribute, Contract, Definition, Difference, Item, Object, PartKind, Value, differences, sql::identifier,
    },
    verdict::{Finding, FindingKind, SideBySide},
};

pub(super) fn judge(catalog: &Catalog, contract: &Contract, question: &Question, audited: &[Audited]) -> Judgement {
    let names: Vec<String> = contract.schemas.iter().map(|schema| identifier(schema)).collect();
    let summary = format!("{} in {}", super::count(Item::all(&contract.objects).count(), "object"), names.join(", "));
    let absent = contract.schemas.iter().filter(|schema| !catalog.schemas.contains_key(*schema));
    let mut findings: Vec<Finding> =
        absent.map(|name| Finding::new(FindingKind::ObjectMissing, format!("schema {}", identifier(name)))).collect();

    let players: Vec<(&str, &str)> = contract
        .bound_roles(&question.bindings)
        .chain(audited.iter().map(|audited| (audited.profile, audited.role)))
        .chain(question.successors.iter().flat_map(|successor| successor.bound_roles(&question.bindings)))
        .collect();
    let found = objects_by_profile(catalog, &contract.schemas, &players);
    let all = differences(&contract.objects, found.iter().map(|(item, object)| (*item, &**object)));
    // If some expressions could not be read, the lack of one proves nothing.
    let incomplete =
        contract.schemas.iter().any(|name| catalog.schemas.get(name).is_some_and(|schema| schema.unread.is_some()));

    let mut extra_object = None;
    for difference in &all {
        if extra_object != Some(difference.item.whole())
            && !is_excused(difference, &all, contract, question, incomplete)
        {
            extra_object = Some(difference.item).filter(|item| item.part.is_none() && difference.expected.is_none());
            findings.push(finding(difference));
        }
    }

    let (lacking, unread) = partitions::lacking(catalog, contract, question);
    findings.extend(lacking);
    let judgement = Judgement::of(findings, summary);
    if incomplete || !unread.is_empty() { judgement.with_doubts(unread) } else { judgement }
}

/// The only way in which who is audited bears on this gate.
pub(super) fn named_by_policies(catalog: &Catalog, audited: &[Audited]) -> Vec<[String; 2]> {
    let objects = catalog.schemas.values().flat_map(|schema| &schema.objects);
    let policies =
        objects.filter_map(|(.., object)| object.parts.get(&PartKind::Policy)).flat_map(|named| named.values());
    let named: BTreeSet<&str> = policies
        .filter_map(|policy| if let Value::List(roles) = policy.get(Attribute::Roles)? { Some(roles) } else { None })
        .flatten()
        .filter_map(|named| named.strip_prefix("role "))
        .collect();
    audited.iter().filter(|it| named.contains(it.role)).map(|it| [it.profile, it.role].map(str::to_owned)).collect()
}

fn is_excused(
    difference: &Difference,
    all: &[Difference],
    contract: &Contract,
    question: &Question,
    incomplete: bool,
) -> bool {
    let Difference { item, expected, found } = *difference;
    let is_as = |wanted: Option<&Definition>, found: Option<&Definition>| match wanted.zip(found) {
        Some((wanted, found)) if incomplete => {
            differing(wanted, found).all(|(attribute, _, found)| attribute.is_private() && found.is_none())
        }
        _ => wanted == found,
    };
    // What only a newer build has may be half made: an index not yet valid, or a column not yet NOT NULL.
    let is_unfinished = |new: Option<&Definition>| {
        let (None, Some(new), Some(found)) = (expected, new, found) else { return false };
        let mut finished = found.finished();
        // A column can do without its default for as long as it takes nulls.
        if let Some(default) =
            new.get(Attribute::Default).filter(|_| !found.has(Attribute::NotNull) && !found.has(Attribute::Default))
        {
            finished.set(Attribute::Default, default.clone());
        }
        if new.has(Attribute::NotNull) {
            finished.set(Attribute::NotNull, Value::Flag(true));
        }
        is_as(Some(&new.finished()), Some(&finished))
    };
    let allows = |contract: &Contract, is_newer: bool| {
        let own = item.find_in(&contract.objects);
        let unread_alternative = || {
            incomplete
                && contract
                    .alternatives
                    .iter()
                    .any(|other| other.named.as_ref().unwrap_or(&other.item) == &item.to_string())
        };
        is_as(own, found)
            || is_unfinished(own)
            || contract.ignores(item, found.or(expected))
            || contract.has_alternative(difference, all, is_newer)
            || (is_newer && expected.is_none() && is_index_for_a_key(contract, item, found, incomplete))
            || unread_alternative()
    };
    // A rename's other half may be what is unread.
    let awaits_rename = || {
        incomplete && contract.alternatives.iter().any(|other| other.named.is_some() && other.item == item.to_string())
    };
    allows(contract, false) || question.successors.iter().any(|successor| allows(successor, true)) || awaits_rename()
}

/// A key is added with no downtime by building its index first, under the key's name.
fn is_index_for_a_key(contract: &Contract, item: Item, found: Option<&Definition>, incomplete: bool) -> bool {
    let (Some((PartKind::Index, name)), Some(index)) = (item.part, found) else { return false };
    let key = Item { part: Some((PartKind::Constraint, name)), ..item }
        .find_in(&contract.objects)
        .map(|key| key.text(Attribute::Sql));
    let columns = key.and_then(|sql| sql.strip_prefix("UNIQUE ").or(sql.strip_prefix("PRIMARY KEY ")));
    index.has(Attribute::Unique)
        && columns.is_some()
        && (index.text(Attribute::Sql).strip_prefix("USING btree") == columns
            || (incomplete && !index.has(Attribute::Sql)))
}

/// Everything in the schemas, less the partitions of their own tables.
pub(super) fn objects<'a>(
    catalog: &'a Catalog,
    schemas: &'a BTreeSet<String>,
) -> impl Iterator<Item = (Item<'a>, &'a Object)> {
    schemas.iter().filter_map(|name| catalog.schemas.get(name)).flat_map(move |schema| {
        schema
            .objects
            .iter()
            .map(|(kind, name, object)| (Item { kind: *kind, name, part: None }, &**object))
            .filter(move |(item, _)| !schema.partitions.get(item.name).is_some_and(|root| schemas.contains(root)))
    })
}

/// The same, with policies naming roles by profile, so that one contract serves every environment.
/// `players` pairs a profile with a role; a role takes the first profile that it is paired with.
pub(super) fn objects_by_profile<'a>(
    catalog: &'a Catalog,
    schemas: &'a BTreeSet<String>,
    players: &[(&str, &str)],
) -> Vec<(Item<'a>, Cow<'a, Object>)> {
    let mut all: Vec<_> = objects(catalog, schemas).map(|(item, object)| (item, Cow::Borrowed(object))).collect();
    for (_, object) in all.iter_mut().filter(|(_, object)| object.parts.contains_key(&PartKind::Policy)) {
        for policy in object.to_mut().parts.entry(PartKind::Policy).or_default().values_mut() {
            let Some(Value::List(mut roles)) = policy.get(Attribute::Roles).cloned() else { continue };
            for named in roles.iter_mut() {
                if let Some((profile, _)) = players.iter().find(|(_, role)| named.strip_prefix("role ") == Some(role)) {
                    *named = format!("profile {profile}");
                }
            }
            roles.sort();
            roles.dedup();
            policy.set(Attribute::Roles, Value::List(roles));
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

fn finding(difference: &Difference) -> Finding {
    let about = |kind| Finding::new(kind, difference.item.to_string());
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
    Finding { definitions, ..about(FindingKind::ObjectChanged).expected(wanted.join(", ")).found(seen.join(", ")) }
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
