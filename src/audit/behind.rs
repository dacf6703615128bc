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
mod tests;
