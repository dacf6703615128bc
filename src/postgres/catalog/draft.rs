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
    fingerprint::{OBJECTS, Present, SliceNumber, Version},
    grants,
    indexes::{self, Index},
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

/// The rows of the relations' parts, before they are made into facts.
#[derive(Default)]
pub(super) struct Parts {
    columns: Columns,
    indexes: Vec<Index>,
    constraints: Vec<Constraint>,
    grants: Vec<Secured>,
}

impl Draft {
    /// It is not whole until it has been [completed](Self::complete) with the parts.
    pub(super) async fn read(
        client: &Client,
        schemas: &BTreeSet<String>,
        present: Present,
        versions: BTreeMap<SliceNumber, Version>,
    ) -> Result<(Self, Parts), ReadError> {
        let placed = versions.iter().flat_map(|(number, version)| version.relations.iter().map(|oid| (*oid, *number)));
        let mut draft = Self { slice_of: placed.collect(), versions, ..Self::default() };
        if draft.versions.is_empty() {
            return Ok((draft, Parts::default()));
        }
        let schemas: Vec<String> = schemas.iter().cloned().collect();
        draft.read_objects(client, &schemas, present).await?;
        let parts = draft.read_parts(client, &schemas).await?;
        Ok((draft, parts))
    }

    /// Adds the parts, and reads what everything refers to.
    pub(super) async fn complete(&mut self, client: &Client, parts: Parts) -> Result<(), ReadError> {
        if self.versions.is_empty() {
            return Ok(());
        }
        let columns = self.add_parts(parts);
        let sources: Vec<_> = self.outlines.iter().flat_map(Outline::sources).collect();
        let mut found = dependencies(client, &sources).await?.into_iter();
        self.outlines.iter_mut().for_each(|outline| outline.note_dependencies(&mut found));
        let mentions: Vec<_> = self.mentions().collect();
        self.names.learn(client, mentions).await?;
        self.outlines.iter_mut().for_each(|outline| outline.complete_keys(&columns, &self.names));
        Ok(())
    }

    async fn read_objects(
        &mut self,
        client: &Client,
        schemas: &Vec<String>,
        present: Present,
    ) -> Result<(), ReadError> {
        let sliced = self.slice_of.keys().copied().collect();
        let (relations, partitions, others) = tokio::join!(
            biased;
            relations::read(client, schemas, &sliced),
            OptionFuture::from(present.partitions.then(|| partitions::read(client, schemas, &sliced))),
            OptionFuture::from(self.versions.contains_key(&OBJECTS).then(|| objects::read(client, schemas))),
        );

        let mut places = HashMap::new();
        for row in [Some(relations?), partitions.transpose()?, others.transpose()?].into_iter().flatten().flatten() {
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
    async fn read_parts(&mut self, client: &Client, schemas: &Vec<String>) -> Result<Parts, ReadError> {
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
        let listed = constraints.iter().filter(|constraint| constraint.is_listed());
        self.names.learn(client, listed.flat_map(Constraint::mentions).copied().collect()).await?;
        Ok(Parts { columns, indexes, constraints, grants })
    }

    /// Gives the columns back, since the keys of expressions rest on their names.
    fn add_parts(&mut self, Parts { columns, indexes, constraints, grants }: Parts) -> Columns {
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
            .chain(constraints.iter().filter(|constraint| constraint.is_listed()).map(constraint_fact));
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
        columns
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
