//! The one comparison of two sets of objects, which the schema check, `diff` and `capture --also` share.

use std::collections::{BTreeMap, BTreeSet};

use super::sql::{is_same_sql, once_validated};
use crate::model::{Attribute, Definition, Item, Object, Objects, Value};

/// An item that is missing, extra or changed.
#[derive(Debug, Clone, Copy)]
pub struct Difference<'a> {
    /// The object or part that differs.
    pub item: Item<'a>,
    /// `None` if it is extra.
    pub expected: Option<&'a Definition>,
    /// `None` if it is missing.
    pub found: Option<&'a Definition>,
}

/// An extra object is followed by each of its parts. A missing one stands for all of them.
pub fn differences<'a>(
    expected: &'a Objects,
    found: impl IntoIterator<Item = (Item<'a>, &'a Object)>,
) -> Vec<Difference<'a>> {
    let mut pairs = BTreeMap::<_, [Option<&Object>; 2]>::new();
    for (item, object) in Item::all(expected) {
        pairs.entry((item.kind, item.name)).or_default()[0] = Some(object);
    }
    for (item, object) in found {
        pairs.entry((item.kind, item.name)).or_default()[1] = Some(object);
    }

    let mut differences = Vec::new();
    for ((kind, name), sides) in pairs.into_iter().filter(|(_, [expected, found])| expected != found) {
        let parts = sides.into_iter().flatten().filter(|_| sides[1].is_some()).flat_map(|object| &object.parts);
        let parts: BTreeSet<_> =
            parts.flat_map(|(kind, named)| named.keys().map(|part| Some((*kind, part.as_str())))).collect();
        for part in [None].into_iter().chain(parts) {
            let [expected, found] = sides
                .map(|side| part.map_or(Some(&side?.definition), |(kind, part)| side?.parts.get(&kind)?.get(part)));
            if !is_same(expected, found) {
                differences.push(Difference { item: Item { kind, name, part }, expected, found });
            }
        }
    }
    differences
}

/// Whether two definitions, either of which may be absent, mean the same.
pub fn is_same(one: Option<&Definition>, other: Option<&Definition>) -> bool {
    let Some((one, other)) = one.zip(other) else { return one == other };
    let agree = |pair: ((Attribute, &Value), (Attribute, &Value))| match pair {
        ((ours, Value::Text(one)), (theirs, Value::Text(other))) if ours == theirs && ours.is_private() => {
            is_same_sql(one, other)
        }
        (one, other) => one == other,
    };
    one.iter().count() == other.iter().count() && one.iter().zip(other.iter()).all(agree)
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
