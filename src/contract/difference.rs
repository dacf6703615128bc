//! The one comparison of two sets of objects, which the schema gate, `diff` and `capture --also` share.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use super::{Definition, Object, ObjectKind, Objects, PartKind, sql::identifier};

/// An object, or one part of it. It displays as its label, such as `index shop.orders.orders_note_idx`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Item<'a> {
    /// The object's kind.
    pub kind: ObjectKind,
    /// The object's name.
    pub name: &'a str,
    /// The part's kind and unquoted name.
    pub part: Option<(PartKind, &'a str)>,
}

impl Item<'_> {
    /// The object that it is, or is a part of.
    pub fn whole(self) -> Self {
        Self { part: None, ..self }
    }

    /// Its definition among these objects.
    pub fn find_in(self, objects: &Objects) -> Option<&Definition> {
        let object = objects.get(&self.kind)?.get(self.name)?;
        self.part.map_or(Some(&object.definition), |(kind, part)| object.parts.get(&kind)?.get(part))
    }
}

impl fmt::Display for Item<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.part {
            None => write!(out, "{} {}", self.kind.to_string().replace('_', " "), self.name),
            Some((kind, part)) => write!(out, "{kind} {}.{}", self.name, identifier(part)),
        }
    }
}

/// An item that is missing, extra or changed.
#[derive(Debug, Clone, Copy)]
pub struct Difference<'a> {
    /// Which.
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
    Item::all(expected).for_each(|(item, object)| pairs.entry((item.kind, item.name)).or_default()[0] = Some(object));
    found.into_iter().for_each(|(item, object)| pairs.entry((item.kind, item.name)).or_default()[1] = Some(object));

    let mut differences = Vec::new();
    for ((kind, name), sides) in pairs.into_iter().filter(|(_, [expected, found])| expected != found) {
        let parts = sides.into_iter().flatten().filter(|_| sides[1].is_some()).flat_map(|object| &object.parts);
        let parts: BTreeSet<_> =
            parts.flat_map(|(kind, named)| named.keys().map(|part| Some((*kind, part.as_str())))).collect();
        for part in [None].into_iter().chain(parts) {
            let [expected, found] = sides
                .map(|side| part.map_or(Some(&side?.definition), |(kind, part)| side?.parts.get(&kind)?.get(part)));
            differences.extend((expected != found).then_some(Difference {
                item: Item { kind, name, part },
                expected,
                found,
            }));
        }
    }
    differences
}

impl<'a> Item<'a> {
    /// Each of the objects.
    pub fn all(objects: &'a Objects) -> impl Iterator<Item = (Self, &'a Object)> + Clone {
        objects.iter().flat_map(|(kind, named)| {
            named.iter().map(|(name, object)| (Self { kind: *kind, name, part: None }, object))
        })
    }
}
