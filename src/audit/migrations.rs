//! Compares the rows of a history table with a contract's migrations.

use std::collections::{HashMap, HashSet};

use super::fold::{Folded, fold, natural};
use crate::{
    contract::{History, Migration},
    model::{Consequence, HistoryRow, HistoryTool, Problem, Record, Reference, verdict::FindingKind},
};

/// The largest integer that JavaScript, which writes QingLong's ledger, holds exactly.
pub(super) const MAX_TIME: u64 = (1 << 53) - 1;

/// Longer ids are cut in findings, so that a damaged table cannot inflate every verdict.
const MAX_ID_LENGTH: usize = 255;

/// Where a migration that a build does not know stands to that build's own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Earlier,
    Later,
    Unknown,
}

/// A build's history, and those of the newer builds that serve it.
pub(super) struct Expected<'a> {
    history: &'a History,
    own: HashMap<&'a str, &'a Migration>,
    newer: Vec<(&'a History, HashMap<&'a str, &'a Migration>)>,
    /// The heads that the table has had, in the order in which this server first saw them.
    seen: &'a [String],
}

impl<'a> Expected<'a> {
    pub(super) fn new(history: &'a History, newer: &[&'a History], seen: &'a [String]) -> Self {
        let by_id = |history: &'a History| {
            history.migrations.iter().map(|migration| (migration.id.as_str(), migration)).collect()
        };
        Self { history, own: by_id(history), newer: newer.iter().map(|newer| (*newer, by_id(newer))).collect(), seen }
    }

    /// What is wrong, and what has merely yet to run.
    pub(super) fn compare(&self, rows: &[HistoryRow]) -> (Vec<Problem>, Vec<&'a Migration>) {
        let folded = fold(self.history.tool, rows);
        let mut problems = ledger_faults(self.history, rows);
        for id in folded.failed.iter().filter(|id| !self.is_on_the_way(id)) {
            let mut problem = about(FindingKind::MigrationFailed, id);
            if !self.own.contains_key(id) && !self.is_earlier(id) {
                problem.consequence = Some(Consequence::OthersMigration);
            }
            problems.push(problem);
        }
        // A baseline is no migration, so it is ahead only if it is past all of the build's.
        let is_low_baseline =
            |id: &str| folded.baseline == Some(id) && !self.own.contains_key(id) && self.goes_past(id);
        let faults = folded
            .applied
            .iter()
            .filter(|(id, _)| !is_low_baseline(id))
            .filter_map(|(id, applied)| Some((self.fault(id, &applied.checksum)?, id)));
        let may_lack_a_branch = self.may_lack_a_branch(&folded);
        problems.extend(faults.map(|(kind, id)| match kind {
            FindingKind::MigrationAhead if may_lack_a_branch => about(FindingKind::MigrationUnknown, id),
            kind => about(kind, id),
        }));

        let heads_only = self.history.tool.layout().record == Record::Heads;
        let moved_on = recorded(&folded).any(|id| self.is_on_the_way(id));
        // A wrong head says all that there is to say, unless it is known to be an earlier one.
        let wrong_head = heads_only && !problems.is_empty() && !recorded(&folded).any(|id| self.is_earlier(id));
        // A head that a newer build retires must have been replaced.
        let is_excused = |id: &str| {
            // The baseline of the database that was captured need not be the version of any migration.
            let is_own_baseline = self.history.baseline.as_deref() == Some(id) && self.goes_past(id);
            wrong_head
                || is_own_baseline
                || ((moved_on || !heads_only) && self.newer.iter().any(|(_, newer)| !newer.contains_key(id)))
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

    /// How many checksums are accepted although they are not the contract's, since they cannot be compared with it.
    pub(super) fn uncompared(&self, rows: &[HistoryRow]) -> usize {
        let is_uncompared = |row: &&HistoryRow| {
            let own = self.own.get(row.migration_id.as_str()).filter(|own| !own.checksums.is_empty());
            own.is_some_and(|own| !own.checksums.contains(&row.checksum) && self.accepts(own, &row.checksum))
        };
        rows.iter().filter(is_uncompared).count()
    }

    /// Whether the build needs a later version than this.
    fn goes_past(&self, version: &str) -> bool {
        self.history.required().any(|own| is_version(&own.id) && !is_within(Some(version), &own.id))
    }

    /// What is wrong with an applied migration, if anything.
    fn fault(&self, id: &str, checksum: &str) -> Option<FindingKind> {
        let newer = self.newer.iter().map(|(_, migrations)| migrations);
        let mut known = std::iter::once(&self.own).chain(newer).filter_map(|migrations| migrations.get(id)).peekable();
        if known.peek().is_some() {
            return (!known.any(|migration| self.accepts(migration, checksum))).then_some(FindingKind::MigrationEdited);
        }
        match self.place(id) {
            _ if self.is_on_the_way(id) || is_within(self.history.baseline.as_deref(), id) => None,
            // The database is behind, which the problem of the missing head will say.
            Place::Earlier => None,
            Place::Later => Some(FindingKind::MigrationAhead),
            Place::Unknown => Some(FindingKind::MigrationUnknown),
        }
    }

    /// A table that keeps every migration has nothing earlier that a build does not know.
    fn place(&self, id: &str) -> Place {
        let is_earlier = match (self.history.tool, &self.history.earlier) {
            (HistoryTool::GolangMigrate, _) => self.own.keys().any(|own| natural(id) < natural(own)),
            (HistoryTool::Alembic, Some(earlier)) => earlier.contains(id),
            (HistoryTool::Alembic, None) => match self.seen_at(id).zip(self.own_heads_seen_at()) {
                Some((its, own)) => its < own,
                None => return Place::Unknown,
            },
            _ => false,
        };
        if is_earlier { Place::Earlier } else { Place::Later }
    }

    fn is_earlier(&self, id: &str) -> bool {
        !self.own.contains_key(id) && self.place(id) == Place::Earlier
    }

    fn seen_at(&self, id: &str) -> Option<usize> {
        self.seen.iter().position(|seen| seen == id)
    }

    /// When the last of the build's own heads was first seen, if all of them have been.
    fn own_heads_seen_at(&self) -> Option<usize> {
        self.history.required().map(|head| self.seen_at(&head.id)).collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    /// With fewer heads than the build has, two of Alembic's branches were merged, or one was never begun.
    fn may_lack_a_branch(&self, folded: &Folded) -> bool {
        self.history.tool == HistoryTool::Alembic
            && folded.applied.len() < self.history.required().count()
            && self.own_heads_seen_at().is_none()
    }

    /// The first recorded migration that belongs to the newer history and not to the build's. A head says nothing of the
    /// migrations before it, so any that is not known to be an earlier one counts.
    pub(super) fn first_of(&self, newer: &History, rows: &[HistoryRow]) -> Option<String> {
        let folded = fold(self.history.tool, rows);
        let is_new = |id: &str| !self.own.contains_key(id) && !is_within(self.history.baseline.as_deref(), id);
        if self.history.tool.layout().record == Record::Heads {
            return recorded(&folded).find(|id| is_new(id) && !self.is_earlier(id)).map(str::to_owned);
        }
        newer.required().map(|migration| &migration.id).find(|id| is_new(id) && is_recorded(&folded, id)).cloned()
    }

    /// Whether the rows have left the build's history for a newer one, and have yet to get there.
    pub(super) fn is_underway(&self, rows: &[HistoryRow]) -> bool {
        let folded = fold(self.history.tool, rows);
        let is_done =
            |newer: &History| newer.required().all(|it| is_recorded(&folded, &it.id)) && folded.failed.is_empty();
        recorded(&folded).any(|id| self.is_on_the_way(id)) && !self.newer.iter().any(|(newer, _)| is_done(newer))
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
        let comes_before = |newer: &History| match self.history.tool {
            HistoryTool::GolangMigrate => newer.required().any(|head| natural(id) < natural(&head.id)),
            _ => newer.earlier.as_ref().is_some_and(|earlier| earlier.contains(id)),
        };
        let leads_to = |(newer, its): &(&History, HashMap<&str, _>)| {
            its.contains_key(id) || (comes_before(newer) && self.place(id) == Place::Later)
        };
        self.newer.iter().any(leads_to) && !self.own.contains_key(id)
    }

    /// Migrations run in order within a stream. `None` for one that has no place in any order.
    fn stream_of(&self, id: &'a str) -> Option<&'a str> {
        match self.history.tool {
            HistoryTool::Django => id.split('.').next(),
            HistoryTool::Sqitch => id.split(':').next(),
            HistoryTool::Alembic => None,
            HistoryTool::Flyway if !is_version(id) => None,
            _ => Some(""),
        }
    }
}

/// The ids that have a row, whether they have run or failed.
fn recorded<'a>(folded: &Folded<'a>) -> impl Iterator<Item = &'a str> {
    folded.applied.keys().chain(&folded.failed).copied()
}

fn is_recorded(folded: &Folded, id: &str) -> bool {
    folded.applied.contains_key(id) || folded.failed.contains(id) || is_within(folded.baseline, id)
}

fn is_within(baseline: Option<&str>, id: &str) -> bool {
    let version = |text| HistoryTool::Flyway.canonical(text);
    baseline
        .and_then(|baseline| version(baseline).zip(version(id)))
        .is_some_and(|(baseline, id)| natural(&id) <= natural(&baseline))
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

pub(super) fn about(kind: FindingKind, id: &str) -> Problem {
    let consequence = match kind {
        FindingKind::MigrationAhead => Consequence::Ahead,
        FindingKind::MigrationUnknown => Consequence::Untold,
        FindingKind::MigrationCloses => Consequence::Closed,
        FindingKind::MigrationBehind | FindingKind::MigrationGap | FindingKind::MigrationFailed => Consequence::Behind,
        _ => Consequence::OtherHistory,
    };
    Problem::classed(kind, Reference::Migration(id.chars().take(MAX_ID_LENGTH).collect()), consequence)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Mark;

    fn history(tool: &str, ids: &str) -> History {
        let rows: Vec<String> = ids.split(' ').map(|id| format!("{{ id = '{id}' }}")).collect();
        toml::from_str(&format!("tool = '{tool}'\ntable = 's.h'\nmigrations = [{}]", rows.join(","))).unwrap()
    }

    /// An id that ends in `!` has failed.
    fn rows(ids: &str) -> Vec<HistoryRow> {
        let row = |id: &str| HistoryRow {
            migration_id: id.trim_end_matches('!').to_owned(),
            mark: if id.ends_with('!') { Mark::Failed } else { Mark::Applied },
            ..HistoryRow::default()
        };
        ids.split(' ').map(row).collect()
    }

    fn gravest(history: &History, seen: &str, ids: &str) -> Option<Consequence> {
        let seen: Vec<String> = seen.split_whitespace().map(str::to_owned).collect();
        let (problems, pending) = Expected::new(history, &[], &seen).compare(&rows(ids));
        let behind = pending.first().map(|_| Consequence::Behind);
        Consequence::gravest(behind.into_iter().chain(problems.iter().filter_map(|problem| problem.consequence)))
    }

    #[test]
    fn a_newer_builds_migration_is_risky_and_the_builds_own_must_have_run() {
        for (tool, own, recorded, expected) in [
            ("sqlx", "1 2", "1 2 3", Consequence::Ahead),
            ("sqlx", "1 2", "1 2 3!", Consequence::OthersMigration),
            ("sqlx", "1 2", "1 2!", Consequence::Behind),
            ("sqlx", "1 2", "1 3", Consequence::Behind),
            ("golang-migrate", "9", "10", Consequence::Ahead),
            ("golang-migrate", "9", "10!", Consequence::OthersMigration),
            ("golang-migrate", "9", "8!", Consequence::Behind),
        ] {
            assert_eq!(gravest(&history(tool, own), "", recorded), Some(expected), "{tool} {recorded}");
        }
    }

    #[test]
    fn another_head_of_alembics_is_later_only_by_the_list_or_by_what_the_server_saw() {
        let listed = |heads| History { earlier: Some(["base".to_owned()].into()), ..history("alembic", heads) };
        for (history, seen, heads, expected) in [
            (history("alembic", "own"), "x", "x", Consequence::Untold),
            (history("alembic", "own"), "own x", "x", Consequence::Ahead),
            (history("alembic", "own"), "x own", "x", Consequence::Behind),
            (listed("own"), "", "x", Consequence::Ahead),
            (listed("own"), "own base", "base", Consequence::Behind),
            (listed("left right"), "", "x base", Consequence::Behind),
            (listed("left right"), "", "x", Consequence::Untold),
            (listed("left right"), "left right x", "x", Consequence::Ahead),
        ] {
            assert_eq!(gravest(&history, seen, heads), Some(expected), "{heads} after {seen}");
        }
    }

    #[test]
    fn a_release_is_underway_from_its_first_migration_until_its_last_has_run() {
        for (tool, old, new, stages) in [
            ("sqlx", "1", "1 2 3", [("1", false), ("1 2!", true), ("1 2", true), ("1 2 3!", true), ("1 2 3", false)]),
            ("golang-migrate", "1", "3", [("1", false), ("2", true), ("3!", true), ("3", false), ("4", false)]),
        ] {
            let (old, new) = (history(tool, old), history(tool, new));
            let expected = Expected::new(&old, &[&new], &[]);
            for (recorded, is_underway) in stages {
                assert_eq!(expected.is_underway(&rows(recorded)), is_underway, "{tool} {recorded}");
                assert_eq!(expected.first_of(&new, &rows(recorded)).is_some(), recorded != "1", "{tool} {recorded}");
            }
        }
    }
}
