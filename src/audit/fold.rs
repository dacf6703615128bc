//! Folds a history table's rows into what has been applied, as its tool would.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use crate::model::{HistoryRow, HistoryTool, Mark, Record};

/// A history, with nothing left that differs between environments.
#[derive(Default)]
pub(crate) struct Folded<'a> {
    /// The migrations that have run, by id.
    pub applied: BTreeMap<&'a str, Applied<'a>>,
    /// The ids of those that failed, are dirty, or are still running.
    pub failed: BTreeSet<&'a str>,
    /// Every version up to this counts as applied.
    pub baseline: Option<&'a str>,
}

pub(crate) struct Applied<'a> {
    /// This is empty if the row has no checksum.
    pub checksum: Cow<'a, str>,
    pub sequence: i64,
}

pub(crate) fn fold(tool: HistoryTool, rows: &[HistoryRow]) -> Folded<'_> {
    let mut in_order: Vec<&HistoryRow> = rows.iter().collect();
    in_order.sort();
    let mut folded = Folded::default();
    for row in in_order {
        let id = row.migration_id.as_str();
        match row.mark {
            Mark::Ignored => {}
            Mark::Failed => {
                folded.failed.insert(id);
            }
            Mark::Cancelled => {
                folded.applied.remove(id);
                folded.failed.remove(id);
            }
            Mark::Applied | Mark::Baseline => {
                let mut checksum = Cow::Borrowed(row.checksum.as_str());
                if row.mark == Mark::Baseline {
                    folded.baseline = Some(id);
                    checksum = Cow::Borrowed("");
                }
                // In a set, two different rows with one id are two migrations: Drizzle's ids can collide.
                if tool.layout().record == Record::Set
                    && let Some(earlier) = folded.applied.get(id).filter(|earlier| earlier.checksum != checksum)
                {
                    checksum = format!("{}+{checksum}", earlier.checksum).into();
                }
                folded.applied.insert(id, Applied { checksum, sequence: row.sequence });
            }
        }
    }
    folded
}

/// Orders ids as people do, with `2` before `10` and `1.9` before `1.10`.
pub(crate) fn natural(id: &str) -> Vec<(usize, &[u8])> {
    let runs = id.as_bytes().chunk_by(|one, other| one.is_ascii_digit() == other.is_ascii_digit());
    runs.map(|run| {
        let digits = &run[run.iter().take_while(|digit| **digit == b'0').count()..];
        if run[0].is_ascii_digit() { (digits.len(), digits) } else { (usize::MAX, run) }
    })
    .collect()
}
