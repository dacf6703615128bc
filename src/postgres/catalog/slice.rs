//! Some of the objects, which are read again together when any of them changes.

use std::{collections::HashMap, sync::Arc};

use super::{
    fact::{Expression, TextKey},
    fingerprint::{Movement, Version},
    mentions::Mention,
    texts::{Text, Texts},
};
use crate::model::{Definition, Object, ObjectKind, Partition, ReadError, Securable};

#[derive(Default)]
pub(super) struct Slice {
    pub(super) version: Version,
    pub(super) entries: Vec<SliceEntry>,
    pub(super) partitions: Vec<PartitionEntry>,
    pub(super) securables: Vec<Securable>,
    /// What it names, and what each of those was called.
    pub(super) mentions: HashMap<Mention, Arc<str>>,
    pub(super) texts: HashMap<TextKey, Text>,
    /// Whether some text is that of a [query](Expression::is_query).
    pub(super) has_queries: bool,
    /// Whether some text was taken from an earlier reading, and not printed for this one.
    pub(super) has_old_texts: bool,
    /// Whether an object that it has grants on was dropped while it was read.
    pub(super) is_torn: bool,
    /// Whether it lacks texts that there was no time to print. The recheck prints them, since it holds up no poll.
    pub(super) is_left_to_recheck: bool,
}

/// One object.
#[derive(PartialEq)]
pub(super) struct SliceEntry {
    pub(super) schema: String,
    pub(super) kind: ObjectKind,
    pub(super) name: String,
    pub(super) root_schema: Option<String>,
    pub(super) object: Arc<Object>,
    pub(super) mentioned: Vec<Mention>,
    /// Why some of its expressions are missing, if any are.
    pub(super) unread: Option<ReadError>,
}

/// One partition. Its table is usually in another slice.
#[derive(PartialEq)]
pub(super) struct PartitionEntry {
    /// The table's schema.
    pub(super) schema: String,
    pub(super) table: String,
    pub(super) name: String,
    pub(super) partition: Partition,
}

impl Slice {
    /// Whether every expression has its text.
    pub(super) fn is_whole(&self) -> bool {
        self.entries.iter().all(|entry| entry.unread.is_none())
            && !self.partitions.iter().any(|entry| entry.partition.unread)
    }

    /// Whether it lacks texts that the next poll should try for, as it does after a lock.
    pub(super) fn awaits_a_poll(&self) -> bool {
        !self.is_left_to_recheck && !self.is_whole()
    }

    /// Whether the movement touches anything that its names and texts rest on, other than its own rows.
    pub(super) fn is_disturbed_by(&self, movement: &Movement) -> bool {
        movement.names
            || self.mentions.keys().filter_map(Mention::relation).any(|oid| movement.relations.contains(&oid))
    }

    /// Whether the movement can change its texts even if all that they mention keeps its name.
    pub(super) fn may_have_other_texts(&self, movement: &Movement) -> bool {
        movement.foundation || (self.has_queries && self.is_disturbed_by(movement))
    }

    /// Whether two readings of one slice found the same.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        self.entries == other.entries
            && self.partitions == other.partitions
            && self.securables == other.securables
            && self.mentions == other.mentions
    }

    /// What is left of it once `other` has contradicted it. This matches no version, so the slice is read again. The
    /// texts that both agree on are kept, since a lock might prevent printing them.
    pub(super) fn contradicted_by(&self, other: &Self) -> Self {
        let mut texts = self.texts.clone();
        texts.retain(|key, text| other.texts.get(key).is_none_or(|theirs| theirs == text));
        Self { texts, ..Self::default() }
    }

    /// Only its texts and those that `other` has printed. This matches no version either.
    pub(super) fn completed_by(&self, other: &Self) -> Self {
        Self { texts: other.texts.clone().into_iter().chain(self.texts.clone()).collect(), ..Self::default() }
    }

    /// Adds the expression's text to its definition, and keeps it. False if the text could not be had.
    pub(super) fn take_text(&mut self, expression: &Expression, texts: &Texts, definition: &mut Definition) -> bool {
        self.has_queries |= expression.is_query();
        let Some(text) = texts.known.get(&expression.key) else { return false };
        for (attribute, value) in text.attributes.iter() {
            definition.set(*attribute, value.clone());
        }
        self.has_old_texts |= !texts.printed.contains(&expression.key);
        self.texts.insert(expression.key, text.clone());
        true
    }

    /// Puts it in an order that does not depend on any query's plan.
    pub(super) fn sort(&mut self) {
        self.entries.sort_unstable_by(|one, other| (one.kind, &one.name).cmp(&(other.kind, &other.name)));
        self.partitions.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        self.securables.sort_unstable();
    }
}
