//! Gives each migration one id, where its tool takes several for the same.

use std::{borrow::Cow, collections::HashMap};

use crate::{
    contract::History,
    model::{HistoryRow, HistoryTool},
};

/// The id that Liquibase makes up for a tag on an empty database. Contracts of format 1 may list one.
const LIQUIBASE_TAG: &str = "liquibase-internal::";

/// The first spelling of each id that it is given stands for all later ones, so findings have the contract's own.
pub(super) struct Spellings {
    tool: HistoryTool,
    first: HashMap<String, String>,
}

impl Spellings {
    pub(super) fn of(tool: HistoryTool) -> Self {
        Self { tool, first: HashMap::new() }
    }

    pub(super) fn history<'a>(&mut self, history: &'a History) -> Cow<'a, History> {
        let mut respelled = Cow::Borrowed(history);
        for (at, migration) in history.migrations.iter().enumerate() {
            if let Some(id) = self.other_spelling(&migration.id) {
                respelled.to_mut().migrations[at].id = id;
            }
            if self.tool == HistoryTool::Liquibase && migration.id.starts_with(LIQUIBASE_TAG) {
                respelled.to_mut().migrations[at].optional = true;
            }
        }
        respelled
    }

    pub(super) fn rows<'a>(&mut self, rows: &'a [HistoryRow]) -> Cow<'a, [HistoryRow]> {
        let mut respelled = Cow::Borrowed(rows);
        for (at, row) in rows.iter().enumerate() {
            if let Some(id) = self.other_spelling(&row.migration_id) {
                respelled.to_mut()[at].migration_id = id;
            }
        }
        respelled
    }

    fn other_spelling(&mut self, id: &str) -> Option<String> {
        let first = self.first.entry(self.tool.canonical(id)?).or_insert_with(|| id.to_owned());
        (first != id).then(|| first.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spellings_of_one_id_are_the_same_and_those_of_others_differ() {
        let groups = |tool: HistoryTool, groups: &[&str]| -> Vec<Vec<String>> {
            let mut spellings = Spellings::of(tool);
            let mut first = |id: &str| spellings.other_spelling(id).unwrap_or(id.to_owned());
            groups.iter().map(|group| group.split(' ').map(&mut first).collect()).collect()
        };
        for (tool, given) in [
            (HistoryTool::Flyway, ["1 1.0.0 001 1_0", "10 010.0", "1.0.1 01.00.1", "0 0.0"]),
            (
                HistoryTool::Liquibase,
                [
                    "a/b::1::x classpath:a/b::1::x classpath:/a/b::1::x ./a/b::1::x",
                    "../a/b::1::x",
                    "a/b::01::x",
                    ".a/b::1::x",
                ],
            ),
        ] {
            for (group, found) in given.iter().zip(groups(tool, &given)) {
                assert!(found.iter().all(|id| Some(id.as_str()) == group.split(' ').next()), "{group}: {found:?}");
            }
        }
    }
}
