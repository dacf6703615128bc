//! The one comparison of two sets of objects, which the schema check, `diff` and `capture --also` share.

use std::{
    collections::{BTreeMap, BTreeSet},
    ptr,
};

use itertools::{
    EitherOrBoth::{Both, Left, Right},
    Itertools,
};
use strum::VariantArray;

use super::{
    model::Contract,
    sql::{is_same_sql, once_validated},
    tolerances::{Alternative, Alternatives, ItemLabel},
};
use crate::model::{Attribute, Definition, Item, Object, PartKind, Value};

/// An item that is missing, extra or changed.
#[derive(Debug, Clone, Copy)]
pub struct Difference<'a> {
    /// The object or part that differs.
    pub item: Item<'a>,
    /// `None` if it is extra.
    pub expected: Option<&'a Definition>,
    /// `None` if it is missing.
    pub found: Option<&'a Definition>,
    /// The whole object that the item is or belongs to, as it is expected and as it was found.
    pub objects: [Option<&'a Object>; 2],
}

/// An extra object is followed by each of its parts. A missing one stands for all of them.
pub fn differences<'a>(
    expected: impl IntoIterator<Item = (Item<'a>, &'a Object)>,
    found: impl IntoIterator<Item = (Item<'a>, &'a Object)>,
) -> Vec<Difference<'a>> {
    let by_name = |(item, object): (Item<'a>, &'a Object)| ((item.kind, item.name), object);
    let expected: BTreeMap<_, _> = expected.into_iter().map(by_name).collect();
    let found: BTreeMap<_, _> = found.into_iter().map(by_name).collect();

    let mut differences = Vec::new();
    for pair in expected.into_iter().merge_join_by(found, |(one, _), (other, _)| one.cmp(other)) {
        let ((kind, name), sides) = match pair {
            // Nearly every object is one interned copy on both sides.
            Both((_, expected), (_, found)) if ptr::eq(expected, found) => continue,
            Both((key, expected), (_, found)) => (key, [Some(expected), Some(found)]),
            Left((key, expected)) => (key, [Some(expected), None]),
            Right((key, found)) => (key, [None, Some(found)]),
        };
        for part in [None].into_iter().chain(unequal_parts(sides).into_iter().map(Some)) {
            let [expected, found] =
                sides.map(|side| part.map_or(Some(&side?.definition), |(kind, part)| side?.part(kind, part)));
            if !is_same(expected, found) {
                differences.push(Difference { item: Item { kind, name, part }, expected, found, objects: sides });
            }
        }
    }
    differences
}

/// The parts that the sides do not have letter for letter, in order. There are none if the object is missing.
fn unequal_parts([expected, found]: [Option<&Object>; 2]) -> BTreeSet<(PartKind, &str)> {
    let mut unequal = BTreeSet::new();
    let Some(found) = found else { return unequal };
    for &kind in PartKind::VARIANTS {
        let expected = expected.into_iter().flat_map(|object| object.parts_of(kind));
        for pair in expected.merge_join_by(found.parts_of(kind), |(one, _), (other, _)| one.cmp(other)) {
            if pair.as_ref().both().is_none_or(|((_, one), (_, other))| one != other) {
                unequal.insert((kind, pair.into_left().0.as_str()));
            }
        }
    }
    unequal
}

/// Whether two definitions, either of which may be absent, mean the same.
pub fn is_same(one: Option<&Definition>, other: Option<&Definition>) -> bool {
    one == other || one.zip(other).is_some_and(|(one, other)| differing(one, other).next().is_none())
}

/// The attributes in which two definitions differ, in order.
pub fn differing<'a>(one: &'a Definition, other: &'a Definition) -> impl Iterator<Item = Attribute> + use<'a> {
    let attributes: BTreeSet<Attribute> = one.iter().chain(other.iter()).map(|(attribute, _)| attribute).collect();
    attributes.into_iter().filter(|attribute| match (one.get(*attribute), other.get(*attribute)) {
        _ if attribute.is_note() => false,
        (Some(Value::Text(one)), Some(Value::Text(other))) if attribute.is_private() => !is_same_sql(one, other),
        (one, other) => one != other,
    })
}

impl Contract {
    /// Whether `found` is what the contract means by `wanted`, either of which may be absent.
    pub fn accepts(&self, wanted: Option<&Definition>, found: Option<&Definition>) -> bool {
        wanted == found || wanted.zip(found).is_some_and(|(wanted, found)| self.unmet(wanted, found).next().is_none())
    }

    /// The attributes in which `found` differs from `wanted`, other than by what changes by itself.
    pub fn unmet<'a>(&'a self, wanted: &'a Definition, found: &'a Definition) -> impl Iterator<Item = Attribute> {
        let body = |of: &'a Definition| of.get(Attribute::BodyWithLineFeeds).or(of.get(Attribute::Body));
        let children = |of: &'a Definition| of.list(Attribute::InheritedBy).iter().filter(|it| !self.ignores_table(it));
        differing(wanted, found).filter(move |attribute| match attribute {
            Attribute::InheritedBy => children(wanted).ne(children(found)),
            Attribute::Body if self.has_dependencies() => body(wanted) != body(found),
            Attribute::Unpopulated if self.has_dependencies() => found.has(Attribute::Unpopulated),
            _ => true,
        })
    }
}

/// A definition as it will be once its index is built, its constraint validated, or its view filled.
pub fn finished(definition: &Definition) -> Definition {
    use Attribute::{Invalid, NotNullUnvalidated, Unpopulated};
    let lasting =
        definition.iter().filter(|(attribute, _)| !matches!(attribute, Invalid | NotNullUnvalidated | Unpopulated));
    let mut finished: Definition = lasting.map(|(attribute, value)| (attribute, value.clone())).collect();
    if let Some(validated) = once_validated(definition.text(Attribute::Sql)) {
        finished.set(Attribute::Sql, Value::Text(validated.to_owned()));
    }
    finished
}

impl Alternatives {
    /// Whether one of them allows `difference`. `all` is needed because a rename is two differences.
    /// They may be differences from an older contract, to which the item's usual name is unknown.
    pub fn allow(&self, difference: &Difference, all: &[Difference], from_older: bool) -> bool {
        if self.is_empty() {
            return false;
        }
        let label = ItemLabel::from(difference.item);
        let is_found = |label: &ItemLabel, found: Option<&Definition>| {
            all.iter().any(|other| is_same(other.found, found) && ItemLabel::from(other.item) == *label)
        };
        let is_unmentioned = |label: &ItemLabel| !all.iter().any(|other| ItemLabel::from(other.item) == *label);
        self.0.iter().any(|Alternative { item, named, may_be }| match named {
            None => *item == label && is_same(may_be.as_ref(), difference.found),
            Some(named) => {
                [item, named].contains(&&label)
                    && (is_found(item, None) || (from_older && is_unmentioned(item)))
                    && is_found(named, may_be.as_ref())
            }
        })
    }
}
