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
