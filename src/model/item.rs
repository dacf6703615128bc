//! References to a schema object, or to one of its parts.

use std::fmt;

use strum::VariantArray;

use super::{
    name::identifier,
    object::{Definition, Object, ObjectKind, Objects, PartKind},
};

/// An object, or one part of it. It displays as its label, such as `index shop.orders.orders_note_idx`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Item<'a> {
    /// The object's kind.
    pub kind: ObjectKind,
    /// The object's qualified name, as SQL spells it.
    pub name: &'a str,
    /// The part's kind and unquoted name.
    pub part: Option<(PartKind, &'a str)>,
}

impl<'a> Item<'a> {
    /// Each of the objects, as a whole.
    pub fn all(objects: &'a Objects) -> impl Iterator<Item = (Self, &'a Object)> + Clone {
        objects
            .iter()
            .flat_map(|(kind, named)| named.iter().map(|(name, object)| (Self::object(*kind, name), &**object)))
    }

    /// The words that a label can start with.
    pub fn kinds() -> impl Iterator<Item = String> {
        let objects = ObjectKind::VARIANTS.iter().map(|kind| kind.to_string().replace('_', " "));
        objects.chain(PartKind::VARIANTS.iter().map(PartKind::to_string))
    }

    /// A whole object.
    pub fn object(kind: ObjectKind, name: &'a str) -> Self {
        Self { kind, name, part: None }
    }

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

/// An [`Item`] that owns its names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OwnedItem {
    kind: ObjectKind,
    name: String,
    part: Option<(PartKind, String)>,
}

impl From<Item<'_>> for OwnedItem {
    fn from(Item { kind, name, part }: Item<'_>) -> Self {
        Self { kind, name: name.to_owned(), part: part.map(|(kind, name)| (kind, name.to_owned())) }
    }
}

impl fmt::Display for OwnedItem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = self.part.as_ref().map(|(kind, name)| (*kind, name.as_str()));
        Item { kind: self.kind, name: &self.name, part }.fmt(out)
    }
}
