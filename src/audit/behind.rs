//! Tells whether all that is wrong with a database is that a build's migrations have yet to run.

use std::sync::Arc;

use super::{checks::history::check_rows, fold::natural, policy::Ruling, question::Terms};
use crate::{
    contract::Contract,
    model::{Catalog, Contents, Item, ObjectKind, Problem, Reference, Rows, verdict::FindingKind},
};

/// `rulings` are those of the contents. The schema and the privileges may differ in any way, since migrations change
/// them. That is why only a history, or an empty database, can tell one that is behind from one that is damaged.
pub(super) fn is_only_behind(contents: &Contents, terms: &Terms, rulings: &[Arc<Ruling>]) -> bool {
    let Ok(catalog) = &contents.catalog else { return false };
    if rulings.iter().any(|ruling| ruling.outlasts_migrations) {
        return false;
    }
    let Some(history) = &terms.contract.history else { return has_none_of_its_tables(catalog, &terms.contract) };
    match contents.ledgers.histories.get(&history.source()) {
        Some(Rows::NoTable) => true,
        Some(Rows::Read(rows)) => {
            let seen = contents.ledgers.memory.heads.get(&history.source()).map_or(&[][..], Vec::as_slice);
            only_lacks_migrations(&check_rows(history, rows, seen, terms))
        }
        Some(Rows::Malformed | Rows::Unread(_)) | None => false,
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
    use crate::audit::migrations::about;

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
