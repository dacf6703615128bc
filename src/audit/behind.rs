//! Tells whether all that is wrong with a database is that a build's migrations have yet to run.

use std::sync::Arc;

use super::{checks::history::check_rows, fold::natural, policy::Ruling, question::Terms};
use crate::{
    contract::Contract,
    model::{Catalog, Contents, Item, Ledgers, ObjectKind, Problem, Reference, Rows, verdict::FindingKind},
};

/// `rulings` are those of the contents. The schema and the privileges may differ in any way, since migrations change
/// them. That is why only a history, or an empty database, can tell one that is behind from one that is damaged.
pub(super) fn is_only_behind(
    contents: &Contents,
    terms: &Terms,
    rulings: &[Arc<Ruling>],
    history_is_behind: bool,
) -> bool {
    let Ok(catalog) = &contents.catalog else { return false };
    if rulings.iter().any(|ruling| ruling.outlasts_migrations) {
        return false;
    }
    if terms.contract.history.is_some() { history_is_behind } else { has_none_of_its_tables(catalog, &terms.contract) }
}

/// Whether the history lacks migrations, and has no other fault. `found` is what its check found wrong.
pub(super) fn history_is_behind(ledgers: &Ledgers, terms: &Terms, found: &[Problem]) -> bool {
    let Some(history) = &terms.contract.history else { return false };
    match (ledgers.histories.get(&history.source()), ledgers.memory.heads.get(&history.source())) {
        (Some(Rows::NoTable), _) => true,
        // An exact check leaves out the heads that were seen before, and they may show that this one is earlier.
        (Some(Rows::Read(rows)), Some(seen)) => only_lacks_migrations(&check_rows(history, rows, seen, terms)),
        (Some(Rows::Read(_)), None) => only_lacks_migrations(found),
        (Some(Rows::Malformed | Rows::Unread(_)) | None, _) => false,
    }
}

fn has_none_of_its_tables(catalog: &Catalog, contract: &Contract) -> bool {
    let is_one = |item: Item| item.kind == ObjectKind::Table && contract.object(item.kind, item.name).is_some();
    !catalog.objects(&contract.schemas).any(|(item, _)| is_one(item))
}

/// Some home-made tables hold only the current version. An older one and a newer one are then both unknown to the build,
/// and only their order tells them apart.
fn only_lacks_migrations(problems: &[Problem]) -> bool {
    fn order(problem: &Problem) -> Option<Vec<(usize, &[u8])>> {
        if let Reference::Migration(id) = &problem.about { Some(natural(id)) } else { None }
    }
    let is_lacking =
        |problem: &&Problem| matches!(problem.kind, FindingKind::MigrationBehind | FindingKind::MigrationGap);
    let (lacking, others): (Vec<&Problem>, Vec<&Problem>) = problems.iter().partition(is_lacking);
    let Some(last) = lacking.into_iter().map(order).max() else { return false };
    others.into_iter().all(|problem| problem.kind == FindingKind::MigrationAhead && order(problem) < last)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        audit::{
            contents::ContentsAuditor,
            migrations::about,
            question::Question,
            testing::{TestDatabase, terms},
        },
        model::HistoryRow,
    };

    #[test]
    fn every_subject_is_told_whether_the_history_is_only_behind() {
        for (tool, recorded, seen, is_behind) in [
            ("sqlx", "1", "", true),
            ("sqlx", "3", "", false),
            ("alembic", "3", "3 2", true),
            ("alembic", "3", "2 3", false),
        ] {
            let terms = terms(&[&format!("[history]\ntool = '{tool}'\ntable = 's.h'\nmigrations = [{{ id = '2' }}]")]);
            let source = terms.contract.history.as_ref().unwrap().source();
            let mut contents = TestDatabase::new().contents();
            let row = HistoryRow { migration_id: recorded.to_owned(), ..HistoryRow::default() };
            contents.ledgers.histories.insert(source.clone(), Rows::Read(vec![row]));
            if !seen.is_empty() {
                contents.ledgers.memory.heads.insert(source, seen.split(' ').map(str::to_owned).collect());
            }
            let auditor = ContentsAuditor::new(contents.into(), Vec::new());
            for subject in ["first", "second"] {
                let audit = auditor.audit(&Question::new(terms.clone(), None, None), drop);
                assert_eq!(audit.is_only_behind, is_behind, "{tool} at {recorded} after {seen:?}, {subject} subject");
            }
        }
    }

    #[test]
    fn a_history_is_behind_if_it_lacks_migrations_and_has_nothing_later_or_wrong() {
        use FindingKind::{MigrationAhead, MigrationBehind, MigrationEdited, MigrationFailed, MigrationGap};
        for (problems, is_behind) in [
            (vec![], false),
            (vec![(MigrationBehind, "3")], true),
            (vec![(MigrationGap, "2")], true),
            (vec![(MigrationBehind, "100"), (MigrationAhead, "99")], true),
            (vec![(MigrationBehind, "99"), (MigrationAhead, "100")], false),
            (vec![(MigrationBehind, "3"), (MigrationFailed, "2")], false),
            (vec![(MigrationBehind, "3"), (MigrationEdited, "1")], false),
        ] {
            let problems: Vec<Problem> = problems.into_iter().map(|(kind, id)| about(kind, id)).collect();
            assert_eq!(only_lacks_migrations(&problems), is_behind, "{problems:?}");
        }
    }
}
