//! What has been read, slice by slice, how far each slice is trusted, and how they become a snapshot's catalog.
//!
//! Names and texts come from functions that ignore the snapshot, so a slice earns trust in two steps. It is *settled*
//! once a later snapshot shows that nothing it rests on changed while it was read. It is *confirmed* once a second
//! reading, made when every backend's caches have caught up, has found the same.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use super::{
    fact::TextKey,
    fingerprint::{Fingerprint, Movement, SliceNumber},
    moment::Moment,
    rights::Rights,
    slice::{PartitionEntry, Slice, SliceEntry},
    texts::{Lock, Texts},
};
use crate::model::{Catalog, Schema, SecurableKind};

pub(super) type Slices = BTreeMap<SliceNumber, Arc<Slice>>;

/// A catalog, and the fingerprint that it had.
#[derive(Clone)]
pub(super) struct Reading {
    pub(super) fingerprint: Fingerprint,
    pub(super) catalog: Arc<Catalog>,
    pub(super) slices: Slices,
    pub(super) rights: Rights,
    /// A digest of what the built-in objects were called.
    pub(super) built_in_names: String,
    /// The slices that were read in this fingerprint's snapshot, with no later one to settle them.
    pub(super) unsettled: BTreeSet<SliceNumber>,
    /// The slices that await a second reading.
    pub(super) unconfirmed: BTreeSet<SliceNumber>,
    /// Whether a recheck has found something else, so that this must be brought up to date before it is used.
    pub(super) is_contradicted: bool,
    /// How many times the fingerprint has moved since the first reading.
    pub(super) changes: u64,
    /// Whether a name that was looked up for it may have come from a cache that lagged a commit.
    pub(super) has_new_names: bool,
    /// The texts that were printed for the unsettled slices.
    pub(super) printed: Arc<HashSet<TextKey>>,
    /// The locks that printing has already waited for.
    pub(super) waited_for: BTreeSet<Lock>,
}

/// Joins the slices and the rights.
pub(super) fn catalog(schemas: &BTreeSet<String>, slices: &Slices, rights: &Rights) -> Catalog {
    let authority = rights.with(slices.values().flat_map(|slice| &slice.securables).cloned());
    let existing = authority.securables.iter().filter(|securable| securable.kind == Some(SecurableKind::Schema));
    let names = existing.filter_map(|schema| schema.schema.clone()).filter(|name| schemas.contains(name));
    let mut catalog = Catalog {
        schemas: names.map(|name| (name, Schema::default())).collect(),
        authority,
        namesakes: rights.namesakes.clone(),
        unpublishable: rights.unpublishable.clone(),
    };
    for slice in slices.values() {
        for SliceEntry { schema, kind, name, root_schema, object, unread, .. } in &slice.entries {
            let Some(into) = catalog.schemas.get_mut(schema) else { continue };
            into.objects.push((*kind, name.clone(), object.clone()));
            if let Some(root_schema) = root_schema {
                into.root_schemas.insert(name.clone(), root_schema.clone());
            }
            if let Some(error) = unread {
                into.unread.insert((*kind, name.clone()), error.clone());
            }
        }
        for PartitionEntry { schema, table, name, partition } in &slice.partitions {
            let Some(into) = catalog.schemas.get_mut(schema) else { continue };
            into.partitions.entry(table.clone()).or_default().insert(name.clone(), partition.clone());
        }
    }
    for schema in catalog.schemas.values_mut() {
        schema.objects.sort_unstable_by(|one, other| (one.0, &one.1).cmp(&(other.0, &other.1)));
    }
    catalog
}

impl Reading {
    /// The texts that the next reading can start from.
    pub(super) fn texts(&self) -> Texts {
        let known = self.slices.values().flat_map(|slice| slice.texts.clone()).collect();
        let unsettled = if self.unsettled.is_empty() { Arc::default() } else { self.printed.clone() };
        Texts { known, unsettled, waited_for: self.waited_for.clone(), ..Texts::default() }
    }

    /// Whether it can stand for the catalog at `moment`, with no further query.
    pub(super) fn is_current(&self, schemas: &BTreeSet<String>, moment: &Moment) -> bool {
        self.fingerprint.holds_at(moment)
            && *self.fingerprint.schemas == *schemas
            && !self.is_contradicted
            && !self.slices.values().any(|slice| slice.awaits_a_poll())
    }

    /// Whether this reading can be used although it is not settled, given the one before. If the same things had the
    /// same names before it and after, those were their names in it. Partitions, grants and other schemas may never
    /// stop changing, and need no such check.
    pub(super) fn agrees_with(&self, earlier: &Self) -> bool {
        let [ours, theirs] = [self, earlier].map(|it| it.slices.values().flat_map(|slice| &slice.entries));
        ours.eq(theirs) && !self.rights.is_torn() && !self.slices.values().any(|slice| slice.is_torn)
    }

    /// Holds this reading to a recheck, which began from `start`. True if the recheck contradicts what was trusted,
    /// although the fingerprint showed no change.
    ///
    /// No slice is taken from a recheck, since it can be torn like any reading. It only confirms a slice, or has it read
    /// again, with the texts that were left for it to print.
    pub(super) fn hold_to(&mut self, start: &Self, recheck: &Self) -> bool {
        if recheck.fingerprint.moment.origin != self.fingerprint.moment.origin {
            return false;
        }
        let unseen = Movement::between(&recheck.fingerprint, &self.fingerprint);
        let mut contradicts_trusted = recheck.rights != start.rights;
        self.is_contradicted |= contradicts_trusted && recheck.rights != self.rights;
        for (number, theirs) in &recheck.slices {
            let Some((ours, was)) = self.slices.get_mut(number).zip(start.slices.get(number)) else { continue };
            let is_comparable = Arc::ptr_eq(ours, was) && !Arc::ptr_eq(ours, theirs) && ours.version == theirs.version;
            if ours.is_left_to_recheck && is_comparable && !recheck.unsettled.contains(number) {
                *ours = Arc::new(ours.completed_by(theirs));
                self.is_contradicted = true;
                continue;
            }
            if !is_comparable || !ours.is_whole() || !theirs.is_whole() {
                continue;
            }
            if !ours.agrees_with(theirs) {
                *ours = Arc::new(ours.contradicted_by(theirs));
                self.is_contradicted = true;
                contradicts_trusted |= !start.unconfirmed.contains(number);
            } else if !theirs.has_old_texts
                && !recheck.unsettled.contains(number)
                && !ours.may_have_other_texts(&unseen)
            {
                self.unconfirmed.remove(number);
            }
        }
        contradicts_trusted && recheck.changes == start.changes && !start.has_new_names
    }
}
