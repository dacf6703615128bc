//! Has PostgreSQL print expressions. This is the only step of a reading that locks a user's table.

use std::collections::{BTreeSet, HashSet};

use sha2::{Digest, Sha256};
use tokio_postgres::{Client, Row};

use super::{
    draft::Draft,
    fact::TextKey,
    fingerprint::SliceNumber,
    outline::DueText,
    query::{oids, rows},
    texts::{Lock, Text, Texts},
};
use crate::{
    contract::sql::{normalise, normalise_index, normalise_statistics},
    model::{Attribute, ObjectKind, Oid, PartKind, ReadError, ReadErrorKind, Value},
    postgres::transaction::{CATALOG, limit_time, read_only},
};

/// The most expressions that are printed in one transaction.
const MOST_EXPRESSIONS: usize = 500;
/// The most relations that one transaction keeps locked, unless a single query has more. The lock table is shared by
/// all sessions, and by default has room for this many for each.
const MOST_LOCKS: usize = 64;

impl Texts {
    /// Prints the draft's expressions that are not known yet. Those of the slices `to_reprint` are printed again, unless
    /// a lock is in the way.
    pub(super) async fn complete(
        &mut self,
        client: &Client,
        draft: &Draft,
        to_reprint: &BTreeSet<SliceNumber>,
    ) -> Result<(), ReadError> {
        let is_due = |it: &DueText| {
            to_reprint.contains(&it.outline.slice)
                || self.known.get(&it.expression.key).is_none_or(|text| text.columns != it.expression.columns)
        };
        let due: Vec<DueText> = draft.expressions().filter(is_due).collect();
        if due.is_empty() {
            return Ok(());
        }
        let locks = read_only(client, CATALOG, exclusive_locks(client)).await?;
        self.waited_for.retain(|lock| locks.contains(lock));
        let locked: HashSet<Oid> = locks.iter().map(|(relation, _)| *relation).collect();
        // The two are kept apart, so that a lock on one table holds up the texts of no other.
        let (mut blocked, free): (Vec<DueText>, Vec<DueText>) =
            due.into_iter().partition(|it| it.relations().any(|relation| locked.contains(&relation)));
        self.print(client, free).await?;

        // These are tried too, since the lock may be brief, and not every kind of expression needs it.
        blocked.retain(|it| !self.known.contains_key(&it.expression.key));
        let needed: HashSet<Oid> = blocked.iter().flat_map(DueText::relations).collect();
        let in_the_way: BTreeSet<Lock> = locks.into_iter().filter(|(relation, _)| needed.contains(relation)).collect();
        if !in_the_way.is_subset(&self.waited_for) {
            self.print(client, blocked).await?;
            self.waited_for.extend(in_the_way);
        } else if !blocked.is_empty() {
            self.obstacle = Some(ReadErrorKind::LockHeld.into());
        }
        Ok(())
    }

    async fn print(&mut self, client: &Client, mut wanted: Vec<DueText<'_>>) -> Result<(), ReadError> {
        let mut seen = HashSet::new();
        wanted.retain(|it| seen.insert(it.expression.key));
        for batch in batches(&wanted) {
            match read_only(client, CATALOG, deparse(client, batch)).await {
                Ok(read) => {
                    self.printed.extend(read.iter().map(|(key, _)| *key));
                    self.known.extend(read);
                }
                Err(error) if matches!(error.kind, ReadErrorKind::LockHeld | ReadErrorKind::CatalogChanging) => {
                    self.obstacle = Some(error);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// Splits the expressions into those for each transaction.
fn batches<'a, 'b>(wanted: &'a [DueText<'b>]) -> Vec<&'a [DueText<'b>]> {
    let (mut batches, mut start, mut held) = (Vec::new(), 0, HashSet::new());
    for (at, next) in wanted.iter().enumerate() {
        let kept: HashSet<Oid> = next.relations().filter(|_| next.expression.is_query()).collect();
        let locks = held.len() + kept.difference(&held).count();
        if at - start == MOST_EXPRESSIONS || (at > start && locks > MOST_LOCKS) {
            batches.push(&wanted[start..at]);
            start = at;
            held.clear();
        }
        held.extend(kept);
    }
    if start < wanted.len() {
        batches.push(&wanted[start..]);
    }
    batches
}

async fn exclusive_locks(client: &Client) -> Result<BTreeSet<Lock>, ReadError> {
    let lock = |row: &Row| Ok((row.try_get(0)?, row.try_get(1)?));
    Ok(rows(client, "SELECT locks", include_str!("sql/locks.sql"), &[], lock).await?.into_iter().collect())
}

async fn deparse(client: &Client, batch: &[DueText<'_>]) -> Result<Vec<(TextKey, Text)>, ReadError> {
    let (catalogs, objects) = batch.iter().map(|it| (it.expression.source.catalog, it.expression.source.oid)).unzip();
    let mut wanted = batch.iter();
    let read = |row: &Row| {
        let (text, with_check) = (row.try_get(0)?, row.try_get(1)?);
        Ok(wanted.next().and_then(|wanted| Some((wanted.expression.key, normalised(*wanted, text, with_check)?))))
    };
    let ((), texts) = tokio::try_join!(
        biased;
        limit_time(client),
        rows(client, "SELECT definitions", include_str!("sql/deparse.sql"), &[oids(&catalogs), oids(&objects)], read),
    )?;
    Ok(texts.into_iter().flatten().collect())
}

/// The text in its canonical spelling, or `None` for something that has just been dropped.
fn normalised(wanted: DueText, text: Option<&str>, with_check: Option<&str>) -> Option<Text> {
    let DueText { outline, fact, expression } = wanted;
    let canonical = |attribute, text| match (attribute, fact.part_kind) {
        (Attribute::Body, _) => hex::encode(Sha256::digest(normalise(text))),
        (_, Some(PartKind::Index | PartKind::Constraint)) => normalise_index(text),
        _ if outline.entry.kind == ObjectKind::Statistics => normalise_statistics(text),
        _ => normalise(text),
    };
    let both = [(expression.attribute, text), (Attribute::WithCheck, with_check)];
    let texts =
        both.into_iter().filter_map(|(attribute, text)| Some((attribute, Value::Text(canonical(attribute, text?)))));
    // A policy may lack both USING and WITH CHECK, so no text does not mean that it was dropped.
    (text.is_some() || fact.part_kind == Some(PartKind::Policy))
        .then(|| Text { attributes: texts.collect(), columns: expression.columns })
}
