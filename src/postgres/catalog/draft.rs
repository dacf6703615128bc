//! Some slices as one snapshot has them: everything but the texts of their expressions.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use futures_util::future::OptionFuture;
use tokio_postgres::Client;

use super::{
    columns::Columns,
    constraints::{self, Constraint},
    fingerprint::{OBJECTS, SliceNumber, Version},
    grants, indexes,
    mentions::{Mention, Names, dependencies},
    objects,
    outline::{DueText, Outline},
    partitions, relations,
    secured::Secured,
    slice::Slice,
    texts::Texts,
};
use crate::model::{ObjectKind, Oid, ReadError, ReadErrorKind, Route};

#[derive(Default)]
pub(super) struct Draft {
    versions: BTreeMap<SliceNumber, Version>,
    /// The slice of each of their relations.
    slice_of: BTreeMap<Oid, SliceNumber>,
    outlines: Vec<Outline>,
    /// The place in `outlines` of each relation that is an object in its own right, as most partitions are not.
    by_relation: HashMap<Oid, usize>,
    /// The grants on their relations.
    grants: Vec<(SliceNumber, Secured)>,
    names: Names,
}

impl Draft {
    pub(super) async fn read(
        client: &Client,
        schemas: &BTreeSet<String>,
        versions: BTreeMap<SliceNumber, Version>,
    ) -> Result<Self, ReadError> {
        let placed = versions.iter().flat_map(|(number, version)| version.relations.iter().map(|oid| (*oid, *number)));
        let mut draft = Self { slice_of: placed.collect(), versions, ..Self::default() };
        if draft.versions.is_empty() {
            return Ok(draft);
        }
        let schemas: Vec<String> = schemas.iter().cloned().collect();
        draft.read_objects(client, &schemas).await?;
        let columns = draft.read_parts(client, &schemas).await?;

        let sources: Vec<_> = draft.outlines.iter().flat_map(Outline::sources).collect();
        let mut found = dependencies(client, &sources).await?.into_iter();
        draft.outlines.iter_mut().for_each(|outline| outline.note_dependencies(&mut found));
        let mentions: Vec<_> = draft.mentions().collect();
        draft.names.learn(client, mentions).await?;
        draft.outlines.iter_mut().for_each(|outline| outline.complete_keys(&columns, &draft.names));
        Ok(draft)
    }

    async fn read_objects(&mut self, client: &Client, schemas: &Vec<String>) -> Result<(), ReadError> {
        let sliced = self.slice_of.keys().copied().collect();
        let (relations, partitions, others) = tokio::join!(
            biased;
            relations::read(client, schemas, &sliced),
            partitions::read(client, schemas, &sliced),
            OptionFuture::from(self.versions.contains_key(&OBJECTS).then(|| objects::read(client, schemas))),
        );

        let mut places = HashMap::new();
        for row in relations?.into_iter().chain(partitions?).chain(others.transpose()?.into_iter().flatten()) {
            let at =
                *places.entry((row.kind, row.name.clone(), row.partition_name.clone())).or_insert(self.outlines.len());
            if at == self.outlines.len() {
                let slice = row.relation.and_then(|relation| self.slice_of.get(&relation)).copied().unwrap_or(OBJECTS);
                self.outlines.push(Outline::new(slice, &row));
            }
            self.outlines[at].add(row);
        }
        let objects = self.outlines.iter().enumerate().filter(|(_, outline)| outline.partition.is_none());
        self.by_relation = objects.filter_map(|(at, outline)| Some((outline.relation?, at))).collect();
        Ok(())
    }

    /// Columns, indexes, constraints and grants. They are most of a catalog, so each has a lean query of its own.
    async fn read_parts(&mut self, client: &Client, schemas: &Vec<String>) -> Result<Columns, ReadError> {
        let relations_but = |kind| {
            let relations = self.by_relation.iter().filter(|(_, at)| self.outlines[**at].entry.kind != kind);
            relations.map(|(relation, _)| *relation).collect()
        };
        let with_partitions = self.slice_of.keys().copied().collect();
        let (with_columns, relations) = (relations_but(ObjectKind::Sequence), relations_but(ObjectKind::Type));
        let (columns, indexes, constraints, grants) = tokio::try_join!(
            biased;
            Columns::read(client, &with_columns),
            indexes::read(client, &relations),
            constraints::read(client, schemas, &relations),
            grants::of_relations(client, schemas, &with_partitions),
        )?;
        let listed = || constraints.iter().filter(|constraint| constraint.is_listed());
        self.names.learn(client, listed().flat_map(Constraint::mentions).copied().collect()).await?;

        let unvalidated: HashSet<(Oid, i16)> =
            constraints.iter().filter_map(Constraint::unvalidated_not_null).collect();
        let invalid: HashSet<Oid> = indexes.iter().filter(|index| !index.valid).map(|index| index.oid).collect();
        let constraint_fact = |it: &Constraint| {
            let invalid = it.own_index().is_some_and(|index| invalid.contains(&index));
            (it.relation, it.fact(&columns, &self.names, invalid))
        };
        let facts = columns
            .facts(|relation, number| unvalidated.contains(&(relation, number)))
            .chain(indexes::facts(&indexes, &columns, &constraints.iter().filter_map(Constraint::own_index).collect()))
            .chain(listed().map(constraint_fact));
        for (relation, fact) in facts {
            if let Some(at) = self.by_relation.get(&relation) {
                self.outlines[*at].facts.push(fact);
            }
        }
        for grant in grants {
            let is_judged = self.by_relation.contains_key(&grant.object.oid)
                || matches!(grant.securable.route, Route::Partition { .. });
            if is_judged && let Some(slice) = self.slice_of.get(&grant.object.oid) {
                self.grants.push((*slice, grant));
            }
        }
        Ok(columns)
    }

    /// All that it names.
    pub(super) fn mentions(&self) -> impl Iterator<Item = Mention> {
        let facts = self.outlines.iter().flat_map(|outline| &outline.facts);
        let schemas = self.grants.iter().filter_map(|(_, grant)| grant.schema);
        facts.flat_map(|fact| &fact.mentions).copied().chain(schemas)
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = DueText<'_>> {
        let facts = self.outlines.iter().flat_map(|outline| outline.facts.iter().map(move |fact| (outline, fact)));
        facts.filter_map(|(outline, fact)| Some(DueText { outline, fact, expression: fact.expression.as_ref()? }))
    }

    pub(super) fn finish(self, texts: &Texts) -> impl Iterator<Item = (SliceNumber, Arc<Slice>)> + use<> {
        let empty = |(number, version)| (number, Slice { version, ..Slice::default() });
        let mut slices: BTreeMap<SliceNumber, Slice> = self.versions.into_iter().map(empty).collect();
        for outline in self.outlines {
            let slice = slices.entry(outline.slice).or_default();
            outline.finish(slice, texts, &self.names);
        }
        for (number, secured) in self.grants {
            let slice = slices.entry(number).or_default();
            slice.is_torn |= secured.is_torn();
            slice.securables.push(secured.securable);
            slice.mentions.extend(secured.schema.map(|schema| (schema, self.names.of(schema).clone())));
        }
        let is_out_of_time = texts.obstacle.as_ref().is_some_and(|error| error.kind == ReadErrorKind::StillPrinting);
        slices.into_iter().map(move |(number, mut slice)| {
            slice.is_left_to_recheck = is_out_of_time && !slice.is_whole();
            slice.sort();
            (number, Arc::new(slice))
        })
    }
}
