//! What has been read, slice by slice, and how that becomes a snapshot's catalog.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::{
    authority::Rights,
    deparse::Text,
    fact::Key,
    fingerprint::{Fingerprint, Outside, SliceNumber, Version},
    mentions::{Mention, PG_CLASS, PG_TYPE},
};
use crate::{
    audit::snapshot::{Catalog, Leaf, Oid, Route, Schema, Securable, Trouble},
    contract::{Object, ObjectKind, SecurableKind},
};

/// A catalog, and the fingerprint that it had.
#[derive(Clone)]
pub(in crate::postgres) struct Reading {
    pub(in crate::postgres) fingerprint: Fingerprint,
    pub(in crate::postgres) catalog: Arc<Catalog>,
    pub(super) slices: BTreeMap<SliceNumber, Arc<Slice>>,
    pub(super) rights: Rights,
    pub(super) outside: Arc<Outside>,
}

/// Some of the objects, which are read again together when any of them changes.
#[derive(Default)]
pub(super) struct Slice {
    pub(super) version: Version,
    /// Whether it has been read again, some time after its last change.
    pub(super) confirmed: AtomicBool,
    pub(super) entries: Vec<Entry>,
    pub(super) securables: Vec<Securable>,
    /// What its texts name, and what each of those was called.
    pub(super) mentions: HashMap<Mention, Arc<str>>,
    pub(super) texts: HashMap<Key, Text>,
    /// By schema, why some expressions are missing.
    pub(super) unread: BTreeMap<String, Trouble>,
}

/// One object.
#[derive(PartialEq)]
pub(super) struct Entry {
    pub(super) schema: String,
    pub(super) kind: ObjectKind,
    pub(super) name: String,
    pub(super) root_schema: Option<String>,
    pub(super) object: Arc<Object>,
    /// What it names, its partitions aside.
    pub(super) mentioned: Vec<Mention>,
    pub(super) leaves: BTreeMap<String, Leaf>,
}

impl Slice {
    pub(super) fn is_whole(&self) -> bool {
        self.unread.is_empty() && !self.entries.iter().flat_map(|entry| entry.leaves.values()).any(|leaf| leaf.unread)
    }
}

impl Entry {
    fn without_partitions(&self) -> impl PartialEq + '_ {
        (&self.name, self.kind, &self.mentioned, &self.object)
    }
}

impl Reading {
    pub(super) fn new(fingerprint: Fingerprint, slices: BTreeMap<SliceNumber, Arc<Slice>>, rights: Rights) -> Self {
        let authority = rights.with(slices.values().flat_map(|slice| &slice.securables).cloned());
        let schemas = authority.securables.iter().filter(|securable| securable.kind == Some(SecurableKind::Schema));
        let names =
            schemas.filter_map(|schema| schema.schema.clone()).filter(|name| fingerprint.schemas.contains(name));
        let mut catalog = Catalog { schemas: names.map(|name| (name, Schema::default())).collect(), authority };
        for slice in slices.values() {
            for Entry { schema, kind, name, root_schema, object, leaves, .. } in &slice.entries {
                let Some(into) = catalog.schemas.get_mut(schema) else { continue };
                into.objects.push((*kind, name.clone(), object.clone()));
                into.partitions.extend(root_schema.clone().map(|root_schema| (name.clone(), root_schema)));
                into.leaves.extend((!leaves.is_empty()).then(|| (name.clone(), leaves.clone())));
                into.unread = into.unread.take().or_else(|| slice.unread.get(schema).cloned());
            }
        }
        for schema in catalog.schemas.values_mut() {
            schema.objects.sort_unstable_by(|one, other| (one.0, &one.1).cmp(&(other.0, &other.1)));
        }
        Self { fingerprint, catalog: catalog.into(), outside: outside(&slices).into(), slices, rights }
    }

    /// The same, at a later moment at which nothing had changed.
    pub(super) fn at(&self, fingerprint: Fingerprint) -> Self {
        Self { fingerprint, ..self.clone() }
    }

    /// Whether every expression has its text.
    pub(in crate::postgres) fn is_whole(&self) -> bool {
        self.slices.values().all(|slice| slice.is_whole())
    }

    /// Whether this reading is not torn, given the one before. Names are looked up outside the snapshot.
    /// If the same things had the same names before it and after, those were their names in it.
    /// Partitions, grants and other schemas may never stop changing, and need no such check.
    pub(super) fn agrees_with(&self, earlier: &Self) -> bool {
        let [ours, theirs] = [self, earlier]
            .map(|it| it.slices.values().flat_map(|slice| &slice.entries).map(Entry::without_partitions));
        let was_dropped = |securable: &Securable| {
            !matches!(securable.route, Route::Partition { .. }) && securable.name.parse::<u32>().is_ok()
        };
        ours.eq(theirs) && !self.catalog.authority.securables.iter().any(was_dropped)
    }

    /// Takes what a recheck has found, wherever no change has overtaken it. Nearly always that is nothing new.
    pub(in crate::postgres) fn adopt(&mut self, recheck: Self) {
        let is_current = recheck.fingerprint.is_like(&self.fingerprint);
        let mut differs = is_current && recheck.rights != self.rights;
        if differs {
            self.rights = recheck.rights;
        }
        for (number, new) in recheck.slices.into_iter().filter(|(_, new)| new.is_whole()) {
            let Some(old) = self.slices.get_mut(&number) else { continue };
            if old.version != new.version || (old.mentions != new.mentions && !is_current) {
                continue;
            }
            if (&old.entries, &old.securables, &old.mentions) != (&new.entries, &new.securables, &new.mentions) {
                (*old, differs) = (new, true);
            }
            old.confirmed.store(true, Relaxed);
        }
        if differs {
            *self = Self::new(self.fingerprint.clone(), std::mem::take(&mut self.slices), self.rights.clone());
        }
    }
}

fn outside(slices: &BTreeMap<SliceNumber, Arc<Slice>>) -> Outside {
    let inside: HashSet<&Oid> = slices.values().flat_map(|slice| &slice.version.relations).collect();
    let mentioned = |catalog| {
        let all = slices.values().flat_map(|slice| slice.mentions.keys());
        let distinct: BTreeSet<Oid> =
            all.filter(|it| it.catalog == catalog && !inside.contains(&it.oid)).map(|it| it.oid).collect();
        distinct.into_iter().collect()
    };
    Outside { relations: mentioned(PG_CLASS), types: mentioned(PG_TYPE) }
}
