//! One object of a draft: its facts, until they have their texts and become an entry of a slice.

use std::{collections::BTreeSet, sync::Arc};

use sha2::{Digest, Sha256};

use super::{
    columns::Columns,
    fact::{Expression, Fact},
    fingerprint::SliceNumber,
    mentions::{Mention, Names, PG_AUTHID, PG_CLASS},
    row::ObjectRow,
    slice::{PartitionEntry, Slice, SliceEntry},
    texts::Texts,
};
use crate::{
    contract::sql::normalise,
    model::{
        Action, Attribute, Grant, Oid, PUBLIC, Partition, ReadErrorKind, Route, Securable, SecurableKind, identifier,
        interned,
    },
};

pub(super) struct Outline {
    pub(super) slice: SliceNumber,
    pub(super) entry: SliceEntry,
    /// The relation that holds its columns.
    pub(super) relation: Option<Oid>,
    /// The partition and its name, if this is about one of the entry's partitions and not the entry itself.
    pub(super) partition: Option<(String, Partition)>,
    pub(super) facts: Vec<Fact>,
    pub(super) securables: Vec<Securable>,
}

/// An expression, and what it is a part of.
#[derive(Clone, Copy)]
pub(super) struct DueText<'a> {
    pub(super) outline: &'a Outline,
    pub(super) fact: &'a Fact,
    pub(super) expression: &'a Expression,
}

impl DueText<'_> {
    /// The relations that printing it may lock.
    pub(super) fn relations(&self) -> impl Iterator<Item = Oid> {
        let all = self.fact.mentions.iter().filter_map(Mention::relation).chain(self.outline.relation);
        all.filter(|_| self.expression.attribute != Attribute::Default)
    }
}

impl Outline {
    /// An empty outline of the object that the row is about.
    pub(super) fn new(slice: SliceNumber, row: &ObjectRow) -> Self {
        let (root_schema, object, mentioned) = Default::default();
        let (schema, name) = (row.schema.clone(), normalise(&row.name));
        let entry = SliceEntry { schema, kind: row.kind, name, root_schema, object, mentioned, unread: None };
        let partition = row.partition_name.as_deref().map(|name| (normalise(name), Partition::default()));
        Self { slice, entry, relation: None, partition, facts: Vec::new(), securables: Vec::new() }
    }

    pub(super) fn add(&mut self, row: ObjectRow) {
        let definition = row.definition();
        let ObjectRow { part_kind, part, root_schema, partition, roles, deparsed, source, relation, raw, .. } = row;
        let mut sources = Vec::new();
        if part_kind.is_none() {
            sources.extend(relation.map(|relation| Mention::of(PG_CLASS, relation)));
            sources.extend(source.filter(|source| deparsed.is_none() && source.catalog != PG_CLASS));
            self.relation = relation;
            self.entry.root_schema = root_schema;
        }
        if let Some(((_, own), read)) = self.partition.as_mut().zip(partition) {
            *own = Partition { parent: normalise(&read.parent), ..read };
        }
        if let (Some(name), Some(roles)) = (&part, &roles) {
            self.securables.push(policy(&self.entry, name, roles));
        }
        self.facts.push(Fact {
            part_kind,
            part,
            definition,
            expression: deparsed.zip(source).map(|(attribute, source)| Expression::new(attribute, source, raw)),
            sources,
            mentions: roles.into_iter().flatten().map(|role| Mention::of(PG_AUTHID, role)).collect(),
        });
    }

    /// Each catalog row whose dependencies it names, with the table that the row is on.
    pub(super) fn sources(&self) -> impl Iterator<Item = (Mention, Oid)> {
        self.facts.iter().flat_map(Fact::all_sources).map(|source| (source, self.relation.unwrap_or(0)))
    }

    /// Takes the dependencies of each of [`Outline::sources`].
    pub(super) fn note_dependencies(&mut self, found: &mut impl Iterator<Item = Vec<Mention>>) {
        for fact in &mut self.facts {
            let sources = fact.all_sources().count();
            fact.mentions.extend(found.by_ref().take(sources).flatten());
            if fact.expression.as_ref().is_some_and(Expression::is_query) {
                let lists: BTreeSet<Mention> = fact.mentions.iter().filter_map(Mention::all_columns).collect();
                fact.mentions.extend(lists);
            }
        }
    }

    /// Adds to each expression's key the names that its text may have.
    pub(super) fn complete_keys(&mut self, columns: &Columns, names: &Names) {
        let mut own_names = Sha256::new_with_prefix(&self.entry.name);
        for (number, name) in self.relation.iter().flat_map(|relation| columns.names(*relation)) {
            [&number.to_le_bytes()[..], name.as_bytes(), &[0]].iter().for_each(|bytes| own_names.update(bytes));
        }
        for Fact { expression, mentions, .. } in &mut self.facts {
            let Some(expression) = expression else { continue };
            // A default names no column, so one text serves every `now()`.
            let mut key = if expression.attribute == Attribute::Default { Sha256::new() } else { own_names.clone() };
            key.update(expression.key);
            let mut lists = Sha256::new();
            for mention in mentions {
                let digest = if mention.column.is_some() { &mut key } else { &mut lists };
                digest.update(names.of(*mention).as_bytes());
                digest.update([0]);
            }
            expression.key = key.finalize().into();
            expression.columns = lists.finalize().into();
        }
    }

    pub(super) fn finish(self, slice: &mut Slice, texts: &Texts, names: &Names) {
        let Self { mut entry, mut partition, facts, securables, .. } = self;
        let object = Arc::make_mut(&mut entry.object);
        for Fact { part_kind, part, mut definition, expression, mentions, .. } in facts {
            let is_read = expression.is_none_or(|expression| slice.take_text(&expression, texts, &mut definition));
            slice.mentions.extend(mentions.iter().map(|mention| (*mention, names.of(*mention).clone())));
            if let Some((_, partition)) = &mut partition {
                partition.unread |= !is_read;
                match (part_kind, part) {
                    (Some(kind), Some(name)) => drop(partition.triggers.insert((kind, name), definition)),
                    (Some(_), None) if is_read => drop(partition.own.insert(definition)),
                    _ => {}
                }
                continue;
            }
            match part_kind.zip(part) {
                Some((kind, part)) => drop(object.parts.entry(kind).or_default().insert(part, definition)),
                None => object.definition = definition,
            }
            entry.mentioned.extend(mentions);
            if !is_read {
                entry.unread = Some(texts.obstacle.clone().unwrap_or(ReadErrorKind::CatalogChanging.into()));
            }
        }
        entry.mentioned.sort_unstable();
        slice.securables.extend(securables);
        match partition {
            Some((name, partition)) => {
                slice.partitions.push(PartitionEntry { schema: entry.schema, table: entry.name, name, partition });
            }
            None => slice.entries.push(SliceEntry { object: interned(entry.object), ..entry }),
        }
    }
}

/// A policy that names roles applies to their members only, so a stand-in for a role must be one.
fn policy(table: &SliceEntry, name: &str, roles: &[Oid]) -> Securable {
    Securable {
        name: format!("{}.{}", table.name, identifier(name)),
        route: Route::Direct,
        kind: Some(SecurableKind::Policy),
        column: None,
        schema: Some(table.schema.clone()),
        owner: None,
        grants: roles
            .iter()
            .map(|role| Grant { grantee: *role, grantor: PUBLIC, action: Action::Applies, grantable: false })
            .collect(),
    }
}
