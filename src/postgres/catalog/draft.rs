//! Some slices as one snapshot has them: everything but the texts of their expressions.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use futures_util::future::OptionFuture;
use tokio_postgres::{Client, types::Type};

use super::{
    authority,
    columns::Columns,
    constraints::{self, Constraint},
    deparse::Texts,
    fact::{Expression, Fact},
    fingerprint::{ENTANGLED, SliceNumber, Version},
    indexes,
    mentions::{Names, PG_CONSTRAINT, dependencies},
    outline::Outline,
    query::{oids, rows},
    reading::Slice,
    row::ObjectRow,
};
use crate::{
    audit::snapshot::{Oid, Securable, Trouble},
    contract::{Attribute, ObjectKind, Value},
};

const RELATIONS: &str = include_str!("sql/relations.sql");
const OBJECTS: &str = concat!(include_str!("sql/members.sql"), include_str!("sql/objects.sql"));
const PARTITIONS: &str = include_str!("sql/partitions.sql");

#[derive(Default)]
pub(super) struct Draft {
    versions: BTreeMap<SliceNumber, Version>,
    outlines: Vec<Outline>,
    /// Places in `outlines`.
    by_host: HashMap<Oid, usize>,
    /// The constraints with a trigger that does not fire.
    unenforced: HashSet<Oid>,
    names: Names,
}

impl Draft {
    pub(super) async fn read(
        client: &Client,
        schemas: &BTreeSet<String>,
        versions: BTreeMap<SliceNumber, Version>,
    ) -> Result<Self, Trouble> {
        let mut draft = Self { versions, ..Self::default() };
        if draft.versions.is_empty() {
            return Ok(draft);
        }
        draft.read_objects(client, schemas).await?;
        let columns = draft.read_parts(client).await?;

        let sources: Vec<_> = draft.outlines.iter().flat_map(Outline::sources).collect();
        let mut found = dependencies(client, &sources).await?.into_iter();
        draft.outlines.iter_mut().for_each(|outline| outline.note_dependencies(&mut found));
        let facts = draft.outlines.iter().flat_map(|outline| &outline.facts);
        let mentions: Vec<_> = facts.flat_map(|fact| &fact.mentions).copied().collect();
        draft.names.learn(client, mentions).await?;
        draft.outlines.iter_mut().for_each(|outline| outline.complete_keys(&columns, &draft.names));
        Ok(draft)
    }

    async fn read_objects(&mut self, client: &Client, schemas: &BTreeSet<String>) -> Result<(), Trouble> {
        let placed =
            self.versions.iter().flat_map(|(number, version)| version.relations.iter().map(|oid| (*oid, *number)));
        let slice_of: BTreeMap<Oid, SliceNumber> = placed.collect();
        let (relations, schemas): (_, Vec<&String>) = (slice_of.keys().copied().collect(), schemas.iter().collect());
        let arguments = [oids(&relations), (&schemas as _, Type::TEXT_ARRAY)];
        let others = || rows(client, "SELECT objects", OBJECTS, &arguments[1..], ObjectRow::of);
        let (relations, others, unenforced) = tokio::join!(
            biased;
            rows(client, "SELECT relations", RELATIONS, &arguments, ObjectRow::of),
            OptionFuture::from(self.versions.contains_key(&ENTANGLED).then(others)),
            constraints::unenforced(client),
        );
        let mut all = relations?;
        let is_root = |row: &&ObjectRow| row.deparsed == Some(Attribute::PartitionBy) && row.root_schema.is_none();
        let roots: Vec<Oid> = all.iter().filter(is_root).filter_map(|row| row.host).collect();
        all.extend(others.transpose()?.into_iter().flatten());
        self.unenforced.extend(unenforced?);
        if !roots.is_empty() {
            all.extend(rows(client, "SELECT partitions", PARTITIONS, &[oids(&roots)], ObjectRow::of).await?);
        }

        let mut places = HashMap::new();
        for row in all {
            let at = *places.entry((row.kind, row.name.clone())).or_insert(self.outlines.len());
            if at == self.outlines.len() {
                let slice = row.host.and_then(|host| slice_of.get(&host)).copied().unwrap_or(ENTANGLED);
                self.outlines.push(Outline::new(slice, &row));
            }
            let mut definition = row.definition();
            if row.source.is_some_and(|source| source.catalog == PG_CONSTRAINT && self.unenforced.contains(&source.oid))
            {
                definition.set(Attribute::TriggersDisabled, Value::Flag(true));
            }
            self.outlines[at].add(row, definition);
        }
        self.by_host = self.outlines.iter().enumerate().filter_map(|(at, outline)| Some((outline.host?, at))).collect();
        Ok(())
    }

    /// Columns, indexes, constraints and grants. They are most of a catalog, so each has a lean query of its own.
    async fn read_parts(&mut self, client: &Client) -> Result<Columns, Trouble> {
        let hosts_but =
            |kind| self.outlines.iter().filter(|it| it.entry.kind != kind).filter_map(|it| it.host).collect();
        let (with_columns, relations) = (hosts_but(ObjectKind::Sequence), hosts_but(ObjectKind::Type));
        let (columns, indexes, constraints, securables) = tokio::try_join!(
            biased;
            Columns::read(client, &with_columns),
            indexes::read(client, &relations),
            constraints::read(client, &relations),
            authority::of_relations(client, &relations),
        )?;
        let listed = || constraints.iter().filter(|constraint| constraint.is_listed());
        self.names.learn(client, listed().flat_map(Constraint::mentions).copied().collect()).await?;

        let unvalidated: HashSet<(Oid, i16)> =
            constraints.iter().filter_map(Constraint::unvalidated_not_null).collect();
        let invalid: HashSet<Oid> = indexes.iter().filter(|index| !index.valid).map(|index| index.oid).collect();
        let constraint_fact = |it: &Constraint| {
            let invalid = it.own_index().is_some_and(|index| invalid.contains(&index));
            (it.host, it.fact(&columns, &self.names, invalid, self.unenforced.contains(&it.oid)))
        };
        let facts = columns
            .facts(|host, number| unvalidated.contains(&(host, number)))
            .chain(indexes::facts(&indexes, &columns, &constraints.iter().filter_map(Constraint::own_index).collect()))
            .chain(listed().map(constraint_fact));
        for (host, fact) in facts {
            if let Some(at) = self.by_host.get(&host) {
                self.outlines[*at].facts.push(fact);
            }
        }
        self.add_securables(securables);
        Ok(columns)
    }

    fn add_securables(&mut self, securables: Vec<Securable>) {
        let relations = self.by_host.values().map(|at| (self.outlines[*at].entry.name.clone(), *at));
        let by_name: HashMap<String, usize> = relations.collect();
        for securable in securables {
            if let Some(at) = by_name.get(&securable.name) {
                self.outlines[*at].securables.push(securable);
            }
        }
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = (ObjectKind, &Fact, &Expression)> {
        let facts =
            self.outlines.iter().flat_map(|outline| outline.facts.iter().map(|fact| (outline.entry.kind, fact)));
        facts.filter_map(|(kind, fact)| Some((kind, fact, fact.expression.as_ref()?)))
    }

    pub(super) fn finish(self, texts: &Texts) -> impl Iterator<Item = (SliceNumber, Arc<Slice>)> + use<> {
        let empty = |(number, version)| (number, Slice { version, ..Slice::default() });
        let mut slices: BTreeMap<SliceNumber, Slice> = self.versions.into_iter().map(empty).collect();
        for outline in self.outlines {
            let slice = slices.entry(outline.slice).or_default();
            outline.finish(slice, texts, &self.names);
        }
        slices.into_iter().map(|(number, mut slice)| {
            slice.entries.sort_unstable_by(|one, other| (one.kind, &one.name).cmp(&(other.kind, &other.name)));
            slice.securables.sort_unstable();
            (number, Arc::new(slice))
        })
    }
}
