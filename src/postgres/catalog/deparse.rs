//! Has PostgreSQL print expressions. This is the only step of a reading that locks a user's table.

use std::{
    collections::{BTreeSet, HashSet},
    time::Duration,
};

use itertools::Itertools;
use sha2::{Digest, Sha256};
use tokio::time::Instant;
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
    contract::sql::{normalise, normalise_index, normalise_statistics, normalise_trigger},
    model::{Attribute, ObjectKind, Oid, PartKind, ReadError, ReadErrorKind, Value},
    postgres::{
        connect::{step, unexpected_reply},
        text::optional_text,
        transaction::{CATALOG, limit_time, read_only},
    },
};

/// The most expressions that are printed in one transaction.
const MOST_EXPRESSIONS: usize = 500;
/// The most relations that one transaction keeps locked, unless a single query has more. The lock table is shared by
/// all sessions, and by default has room for this many for each.
const MOST_LOCKS: usize = 64;
/// How long a reading that leases wait on may spend printing.
const URGENT_TIME: Duration = Duration::from_secs(1);

/// How a reading goes about printing.
#[derive(Clone, Copy)]
pub(super) enum Printing<'a> {
    /// Leases wait on it, so what there is no time for is left to the recheck.
    Urgent,
    /// It takes as long as it takes.
    Unhurried,
    /// The same, and this other session to the database has nothing else to do.
    HelpedBy(&'a Client),
}

/// What came of printing some expressions on one connection.
#[derive(Default)]
struct Printed<'a, 'b> {
    texts: Vec<(TextKey, Text)>,
    obstacle: Option<ReadError>,
    /// Those that there was no time for.
    left: &'a [DueText<'b>],
}

impl Texts {
    /// Prints the draft's expressions that are not known yet. Those of the slices `to_reprint` are printed again, unless
    /// a lock is in the way.
    pub(super) async fn complete(
        &mut self,
        client: &Client,
        draft: &Draft,
        to_reprint: &BTreeSet<SliceNumber>,
        printing: Printing<'_>,
    ) -> Result<(), ReadError> {
        let deadline = matches!(printing, Printing::Urgent).then(|| Instant::now() + URGENT_TIME);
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
        let (mut blocked, mut free): (Vec<DueText>, Vec<DueText>) =
            due.into_iter().partition(|it| it.relations().any(|relation| locked.contains(&relation)));
        if let Printing::HelpedBy(helper) = printing
            && free.len() > MOST_EXPRESSIONS
        {
            // Behind a pooler the two may share one backend, where a slow query's text would have the other time out.
            let simple = free.extract_if(.., |it| !it.expression.is_query()).collect();
            self.print_on_both([client, helper], simple).await?;
        }
        self.print(client, free, deadline).await?;

        // These are tried too, since the lock may be brief, and not every kind of expression needs it.
        blocked.retain(|it| !self.known.contains_key(&it.expression.key));
        let needed: HashSet<Oid> = blocked.iter().flat_map(DueText::relations).collect();
        let in_the_way: BTreeSet<Lock> = locks.into_iter().filter(|(relation, _)| needed.contains(relation)).collect();
        if !in_the_way.is_subset(&self.waited_for) {
            self.print(client, blocked, deadline).await?;
            self.waited_for.extend(in_the_way);
        } else if !blocked.is_empty() {
            self.obstacle = Some(ReadErrorKind::LockHeld.into());
        }
        Ok(())
    }

    /// Prints these, or as many as there is time for.
    async fn print(
        &mut self,
        client: &Client,
        wanted: Vec<DueText<'_>>,
        deadline: Option<Instant>,
    ) -> Result<(), ReadError> {
        let mut wanted = distinct(wanted);
        // Views come last, since they are the slow ones, and only the builds that know one wait for it.
        wanted.sort_by_key(|it| (self.can_wait(it), it.outline.entry.kind == ObjectKind::View));
        self.keep(print_in_batches(client, &wanted, deadline).await?);
        Ok(())
    }

    async fn print_on_both(&mut self, [one, other]: [&Client; 2], wanted: Vec<DueText<'_>>) -> Result<(), ReadError> {
        let wanted = distinct(wanted);
        let (first, second) = wanted.split_at(wanted.len() / 2);
        // Both run to their ends, so that neither session is left inside a transaction.
        let (first, second) = tokio::join!(print_in_batches(one, first, None), print_in_batches(other, second, None));
        self.keep(first?);
        self.keep(second?);
        Ok(())
    }

    fn keep(&mut self, Printed { texts, obstacle, left }: Printed) {
        self.printed.extend(texts.iter().map(|(key, _)| *key));
        self.known.extend(texts);
        self.obstacle = obstacle.or(self.obstacle.take());
        for left in left {
            if !self.can_wait(left) {
                self.known.remove(&left.expression.key);
                self.obstacle = Some(ReadErrorKind::StillPrinting.into());
            }
        }
    }

    /// Whether an earlier text will do until the second reading. Its key covers the expression and all that it names,
    /// so a new text could differ only in its aliases.
    fn can_wait(&self, due: &DueText) -> bool {
        self.known.contains_key(&due.expression.key) && !self.unsettled.contains(&due.expression.key)
    }
}

/// One expression for each text.
fn distinct(wanted: Vec<DueText<'_>>) -> Vec<DueText<'_>> {
    wanted.into_iter().unique_by(|it| it.expression.key).collect()
}

async fn print_in_batches<'a, 'b>(
    client: &Client,
    wanted: &'a [DueText<'b>],
    deadline: Option<Instant>,
) -> Result<Printed<'a, 'b>, ReadError> {
    let mut printed = Printed { left: wanted, ..Printed::default() };
    while !printed.left.is_empty() {
        let batch = first_batch(printed.left);
        let done = match read_only(client, CATALOG, deparse(client, batch)).await {
            Ok(texts) => {
                let done = texts.len();
                printed.texts.extend(texts.into_iter().flatten());
                done
            }
            Err(error) if matches!(error.kind, ReadErrorKind::LockHeld | ReadErrorKind::CatalogChanging) => {
                printed.obstacle = Some(error);
                batch.len()
            }
            Err(error) => return Err(error),
        };
        printed.left = &printed.left[done..];
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            break;
        }
    }
    Ok(printed)
}

/// The first of the expressions, as many as one transaction may print.
fn first_batch<'a, 'b>(wanted: &'a [DueText<'b>]) -> &'a [DueText<'b>] {
    let mut held = HashSet::new();
    let fits = |next: &&DueText| {
        held.extend(next.relations().filter(|_| next.expression.is_query()));
        held.len() <= MOST_LOCKS
    };
    &wanted[..wanted.iter().take(MOST_EXPRESSIONS).take_while(fits).count().max(1)]
}

async fn exclusive_locks(client: &Client) -> Result<BTreeSet<Lock>, ReadError> {
    let lock = |row: &Row| Ok((row.try_get(0)?, row.try_get(1)?));
    Ok(rows(client, "SELECT locks", include_str!("sql/locks.sql"), &[], lock).await?.into_iter().collect())
}

/// The texts of the first of the batch, one at least.
async fn deparse(client: &Client, batch: &[DueText<'_>]) -> Result<Vec<Option<(TextKey, Text)>>, ReadError> {
    let (catalogs, objects) = batch.iter().map(|it| (it.expression.source.catalog, it.expression.source.oid)).unzip();
    let read = |row: &Row| Ok((row.try_get::<_, i64>(0)?, optional_text(row, 1)?, optional_text(row, 2)?));
    let ((), (), printed) = tokio::try_join!(
        biased;
        limit_time(client),
        step(client.batch_execute("SET LOCAL statement_timeout = '10s'")),
        rows(client, "SELECT definitions", include_str!("sql/deparse.sql"), &[oids(&catalogs), oids(&objects)], read),
    )?;
    // A clock that is set back could let a later row through after a gap.
    let in_order = printed.into_iter().zip(1..).take_while(|((position, ..), expected)| position == expected);
    let texts = in_order.zip(batch).map(|(((_, text, with_check), _), wanted)| {
        Some((wanted.expression.key, normalised(*wanted, text.as_deref(), with_check.as_deref())?))
    });
    Some(texts.collect::<Vec<_>>()).filter(|texts| !texts.is_empty()).ok_or_else(unexpected_reply)
}

/// The text in its canonical spelling, or `None` for something that has just been dropped.
fn normalised(wanted: DueText, text: Option<&str>, with_check: Option<&str>) -> Option<Text> {
    let DueText { outline, fact, expression } = wanted;
    let canonical = |attribute, text| match (attribute, fact.part_kind) {
        (Attribute::Body, _) => hex::encode(Sha256::digest(normalise(text))),
        (_, Some(PartKind::Index | PartKind::Constraint)) => normalise_index(text),
        _ if outline.partition.is_some() => normalise_trigger(text),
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
