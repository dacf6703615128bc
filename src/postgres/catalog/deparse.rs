//! The texts of expressions. Reading them takes locks, so each is kept under a key of all that it depends on.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use sha2::{Digest, Sha256};
use tokio_postgres::{Client, Row};

use super::{
    draft::Draft,
    fact::{Expression, Fact, Key},
    query::{oids, rows},
    reading::Slice,
};
use crate::{
    audit::snapshot::Trouble,
    contract::{
        Attribute, ObjectKind, PartKind, Value,
        sql::{normalise, normalise_index, normalise_statistics},
    },
    postgres::transaction::{CATALOG, read_only},
    verdict::FindingKind,
};

/// Expressions to a transaction. Deparsing a view keeps its locks until the transaction ends.
const BATCH: usize = 500;

/// The attributes that come from deparsing one expression.
pub(super) type Text = Arc<[(Attribute, Value)]>;

/// The texts that could be had.
pub(super) struct Texts {
    pub(super) known: HashMap<Key, Text>,
    /// What stood in the way of any others.
    pub(super) obstacle: Trouble,
}

/// An expression, and what it is a part of.
type Wanted<'a> = (ObjectKind, &'a Fact, &'a Expression);

/// The texts for a draft. Those of the slices that it replaces serve again, unless this is a recheck.
pub(super) async fn texts<'a>(
    client: &Client,
    draft: &Draft,
    replaced: impl Iterator<Item = &'a Slice>,
    recheck: bool,
) -> Result<Texts, Trouble> {
    let known = replaced.flat_map(|slice| slice.texts.clone()).collect();
    let mut texts = Texts { known, obstacle: FindingKind::CatalogChanging.into() };
    let mut seen = HashSet::new();
    let distinct = draft.expressions().filter(|(.., expression)| seen.insert(expression.key));
    // Kept apart, so that a lock on something known cannot hold up something new.
    let (mut due, missing): (Vec<Wanted>, Vec<Wanted>) =
        distinct.partition(|(.., expression)| texts.known.contains_key(&expression.key));
    due.retain(|_| recheck);
    for batch in missing.chunks(BATCH).chain(due.chunks(BATCH)) {
        match read_only(client, CATALOG, deparse(client, batch)).await {
            Ok(read) => texts.known.extend(read),
            Err(trouble) if matches!(trouble.kind, FindingKind::LockHeld | FindingKind::CatalogChanging) => {
                texts.obstacle = trouble;
            }
            Err(trouble) => return Err(trouble),
        }
    }
    Ok(texts)
}

async fn deparse(client: &Client, batch: &[Wanted<'_>]) -> Result<Vec<(Key, Text)>, Trouble> {
    let (catalogs, objects) = batch.iter().map(|(.., it)| (it.source.catalog, it.source.oid)).unzip();
    let mut wanted = batch.iter();
    let read = |row: &Row| {
        let (text, with_check) = (row.try_get(0)?, row.try_get(1)?);
        Ok(wanted.next().and_then(|wanted| Some((wanted.2.key, normalised(*wanted, text, with_check)?))))
    };
    let texts =
        rows(client, "SELECT definitions", include_str!("sql/deparse.sql"), &[oids(&catalogs), oids(&objects)], read)
            .await?;
    Ok(texts.into_iter().flatten().collect())
}

/// `None` for something that has just been dropped.
fn normalised((kind, fact, expression): Wanted, text: Option<&str>, with_check: Option<&str>) -> Option<Text> {
    let canonical = |attribute, text| match (attribute, fact.part_kind) {
        (Attribute::Body, _) => hex::encode(Sha256::digest(normalise(text))),
        (_, Some(PartKind::Index | PartKind::Constraint)) => normalise_index(text),
        _ if kind == ObjectKind::Statistics => normalise_statistics(text),
        _ => normalise(text),
    };
    let both = [(expression.attribute, text), (Attribute::WithCheck, with_check)];
    let texts =
        both.into_iter().filter_map(|(attribute, text)| Some((attribute, Value::Text(canonical(attribute, text?)))));
    // A policy need have neither.
    (text.is_some() || fact.part_kind == Some(PartKind::Policy)).then(|| texts.collect())
}
