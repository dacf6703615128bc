//! Checks that the migration history is the contract's. The migrator uses the same auditor.

use std::collections::{HashMap, HashSet};

use crate::{
    audit::{
        fold::{Folded, fold, natural},
        question::Terms,
        result::{CheckResult, count},
    },
    contract::{History, Migration},
    model::{
        HistoryRow, HistoryTool, Ledgers, MAX_ROWS, Problem, Record, Reference, Rows,
        verdict::{Finding, FindingKind},
    },
};

/// The largest integer that JavaScript, which writes QingLong's ledger, holds exactly.
const MAX_TIME: u64 = (1 << 53) - 1;

/// Longer ids are cut in findings, so that a damaged table cannot inflate every verdict.
const MAX_ID_LENGTH: usize = 255;

/// How far a sound history has got.
#[derive(Debug, PartialEq, Eq)]
pub struct Progress<'a> {
    /// What is still to run, in order.
    pub pending: Vec<&'a Migration>,
}

/// Accepts rows that are exactly some prefix of the history's migrations.
pub fn audit_history<'a>(history: &'a History, rows: &[HistoryRow]) -> Result<Progress<'a>, Vec<Finding>> {
    let (problems, pending) = Expected::new(history, &[]).compare(rows);
    if problems.is_empty() { Ok(Progress { pending }) } else { Err(problems.into_iter().map(Finding::from).collect()) }
}

/// A build's history, and those of the newer builds that serve it.
struct Expected<'a> {
    history: &'a History,
    own: HashMap<&'a str, &'a Migration>,
    newer: Vec<HashMap<&'a str, &'a Migration>>,
}

impl<'a> Expected<'a> {
    fn new(history: &'a History, newer: &[&'a History]) -> Self {
        let by_id = |history: &'a History| {
            history.migrations.iter().map(|migration| (migration.id.as_str(), migration)).collect()
        };
        Self { history, own: by_id(history), newer: newer.iter().copied().map(by_id).collect() }
    }

    /// What is wrong, and what has merely yet to run.
    fn compare(&self, rows: &[HistoryRow]) -> (Vec<Problem>, Vec<&'a Migration>) {
        let folded = fold(self.history.tool, rows);
        let mut problems = ledger_faults(self.history, rows);
        let failed = folded.failed.iter().filter(|id| !self.is_on_the_way(id));
        problems.extend(failed.map(|id| about(FindingKind::MigrationFailed, id)));
        problems.extend(
            folded.applied.iter().filter_map(|(id, applied)| Some(about(self.fault(id, &applied.checksum)?, id))),
        );

        let heads_only = self.history.tool.layout().record == Record::Heads;
        let moved_on = folded.applied.keys().chain(&folded.failed).any(|id| self.is_on_the_way(id));
        // A wrong head says all that there is to say, unless it is known to be an earlier one.
        let wrong_head = heads_only && !problems.is_empty() && !folded.failed.iter().any(|id| self.is_earlier(id));
        // A head that a newer build retires must have been replaced.
        let is_excused = |id: &str| {
            wrong_head || ((moved_on || !heads_only) && self.newer.iter().any(|newer| !newer.contains_key(id)))
        };
        let (mut gaps, mut pending, mut streams_reached) = (Vec::new(), Vec::new(), HashSet::new());
        for migration in self.history.required().rev() {
            let stream = self.stream_of(&migration.id);
            if is_recorded(&folded, &migration.id) {
                streams_reached.extend(stream);
            } else if is_excused(&migration.id) {
            } else if stream.is_some_and(|stream| streams_reached.contains(stream)) {
                gaps.push(about(FindingKind::MigrationGap, &migration.id));
            } else {
                pending.push(migration);
            }
        }
        pending.reverse();
        (problems.into_iter().chain(gaps).collect(), pending)
    }

    /// What is wrong with an applied migration, if anything.
    fn fault(&self, id: &str, checksum: &str) -> Option<FindingKind> {
        let mut known =
            std::iter::once(&self.own).chain(&self.newer).filter_map(|migrations| migrations.get(id)).peekable();
        if known.peek().is_some() {
            return (!known.any(|migration| self.accepts(migration, checksum))).then_some(FindingKind::MigrationEdited);
        }
        match self.history.tool {
            _ if self.is_on_the_way(id) || is_within(self.history.baseline.as_deref(), id) => None,
            HistoryTool::Alembic => Some(FindingKind::MigrationUnknown),
            // The database is behind, which the problem of the missing head will say.
            _ if self.is_earlier(id) => None,
            _ => Some(FindingKind::MigrationAhead),
        }
    }

    /// Whether it is a head that comes before this build's, where the ids tell.
    fn is_earlier(&self, id: &str) -> bool {
        self.history.tool == HistoryTool::GolangMigrate && self.own.keys().any(|own| natural(id) < natural(own))
    }

    fn accepts(&self, migration: &Migration, checksum: &str) -> bool {
        let mut accepted = migration.checksums.iter();
        match self.history.tool {
            _ if migration.checksums.is_empty() || migration.checksums.contains(checksum) => true,
            // A baseline row has no checksum.
            HistoryTool::Flyway => checksum.is_empty(),
            // Liquibase's checksums start with the version of their algorithm, and two versions cannot be compared.
            HistoryTool::Liquibase => accepted.all(|accepted| accepted.split(':').next() != checksum.split(':').next()),
            _ => false,
        }
    }

    /// Whether it is a step from this build's history to a newer one's, which may be unfinished.
    fn is_on_the_way(&self, id: &str) -> bool {
        let is_between = |newer: &HashMap<&str, _>| {
            self.history.tool == HistoryTool::GolangMigrate
                && self.own.keys().all(|own| natural(own) < natural(id))
                && newer.keys().any(|head| natural(id) < natural(head))
        };
        !self.own.contains_key(id) && self.newer.iter().any(|newer| newer.contains_key(id) || is_between(newer))
    }

    /// Migrations run in order within a stream. `None` for one that has no place in any order.
    fn stream_of(&self, id: &'a str) -> Option<&'a str> {
        match self.history.tool {
            HistoryTool::Django => id.split('.').next(),
            HistoryTool::Alembic => None,
            HistoryTool::Flyway if !is_version(id) => None,
            _ => Some(""),
        }
    }
}

fn is_recorded(folded: &Folded, id: &str) -> bool {
    folded.applied.contains_key(id) || folded.failed.contains(id) || is_within(folded.baseline, id)
}

fn is_within(baseline: Option<&str>, id: &str) -> bool {
    baseline.is_some_and(|baseline| is_version(id) && natural(id) <= natural(baseline))
}

/// Whether the id is a version, as opposed to the name of one of Flyway's repeatable migrations.
fn is_version(id: &str) -> bool {
    id.starts_with(|first: char| first.is_ascii_digit())
}

/// QingLong's rules for each row. A row's own values are never repeated.
fn ledger_faults(history: &History, rows: &[HistoryRow]) -> Vec<Problem> {
    let Some((stream, dialect)) = history.stream.as_ref().zip(history.dialect.as_ref()) else { return Vec::new() };
    let mut seen = HashSet::new();
    let fault = |row: &'_ HistoryRow| {
        let malformed =
            |expected: String| Some(about(FindingKind::MigrationMalformed, &row.migration_id).expected(expected));
        if !seen.insert(row.migration_id.clone()) {
            Some(about(FindingKind::MigrationDuplicate, &row.migration_id))
        } else if row.stream_id != *stream {
            malformed(format!("the stream {stream}"))
        } else if row.dialect != *dialect {
            malformed(format!("the dialect {dialect}"))
        } else if !row.applied_at_ms.parse().is_ok_and(|time: u64| time <= MAX_TIME) {
            malformed("a time that is an integer from 0 to 2^53 - 1".to_owned())
        } else {
            None
        }
    };
    rows.iter().filter_map(fault).collect()
}

fn about(kind: FindingKind, id: &str) -> Problem {
    Problem::new(kind, Reference::Migration(id.chars().take(MAX_ID_LENGTH).collect()))
}

pub(in crate::audit) fn check(ledgers: &Ledgers, terms: &Terms) -> CheckResult {
    let Some(history) = &terms.contract.history else { return CheckResult::passed("none in the contract") };
    let table = Reference::Ledger(history.table.clone());
    let problems = match ledgers.histories.get(&history.source()) {
        None | Some(Rows::Unread(_)) => return CheckResult::not_reached(),
        Some(Rows::NoTable) => vec![Problem::new(FindingKind::HistoryTableMissing, table)],
        Some(Rows::Malformed) => {
            let expected = format!("the columns of a {} history, and at most {MAX_ROWS} rows", history.tool);
            vec![Problem::new(FindingKind::HistoryUnreadable, table).expected(expected)]
        }
        Some(Rows::Read(rows)) => {
            let newer = terms.successors.iter().filter_map(|successor| successor.history.as_ref());
            let newer: Vec<&History> = newer.filter(|newer| newer.source() == history.source()).collect();
            let (problems, pending) = Expected::new(history, &newer).compare(rows);
            problems
                .into_iter()
                .chain(pending.iter().map(|next| about(FindingKind::MigrationBehind, &next.id)))
                .collect()
        }
    };
    let noun = if history.tool.layout().record == Record::Heads { "head" } else { "migration" };
    CheckResult::new(format!("{}, {}", history.tool, count(history.required().count(), noun)), problems)
}

/// What the tool's table cannot prove.
pub(in crate::audit) fn limit(history: Option<&History>) -> Option<&'static str> {
    let Some(history) = history else { return Some("migration history: the contract has none") };
    match history.tool.layout() {
        layout if layout.record == Record::Heads => {
            Some("whether earlier migrations ran, or were edited: the history table holds only the latest")
        }
        layout if !layout.has_checksums() => {
            Some("whether a migration was edited after it ran: the history table has no checksums")
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests;
