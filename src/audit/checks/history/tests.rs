use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::*;
use crate::{audit::migrations::MAX_TIME, contract::sql::table_name, model::HistoryTool};

fn checksum(number: usize) -> String {
    format!("{number:064x}")
}

/// Each migration accepts two checksums.
fn history(length: usize) -> History {
    let migration = |number| Migration {
        id: format!("m{number}"),
        checksums: [number, number + 100].map(checksum).into(),
        optional: false,
    };
    History {
        tool: HistoryTool::Qinglong,
        table: table_name("s.ledger").unwrap(),
        column: None,
        baseline: None,
        earlier: None,
        stream: Some("main".to_owned()),
        dialect: Some("postgresql".to_owned()),
        migrations: (0..length).map(migration).collect(),
    }
}

/// A history, and sound rows for at least two of its first migrations, in any order.
fn prefix() -> impl Strategy<Value = (History, Vec<HistoryRow>)> {
    let times = prop_oneof![Just(0), Just(MAX_TIME), 0..=MAX_TIME];
    (prop::collection::vec((any::<bool>(), times), 2..12), 0..3_usize).prop_flat_map(|(applied, pending)| {
        let row = |(number, (alternative, time)): (usize, &(bool, u64))| HistoryRow {
            migration_id: format!("m{number}"),
            stream_id: "main".to_owned(),
            dialect: "postgresql".to_owned(),
            checksum: checksum(number + 100 * usize::from(*alternative)),
            applied_at_ms: time.to_string(),
            ..HistoryRow::default()
        };
        (
            Just(history(applied.len() + pending)),
            Just(applied.iter().enumerate().map(row).collect::<Vec<_>>()).prop_shuffle(),
        )
    })
}

fn findings(history: &History, rows: &[HistoryRow]) -> Vec<(FindingKind, String)> {
    audit_history(history, rows).err().into_iter().flatten().map(|finding| (finding.kind, finding.object)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(39), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_sound_prefix_is_accepted_with_the_rest_pending((history, rows) in prefix()) {
        prop_assert_eq!(audit_history(&history, &rows), Ok(Progress { pending: history.migrations[rows.len()..].iter().collect() }));
    }

    #[test]
    fn any_one_damaged_row_is_found_and_named((history, mut rows) in prefix(), victim: Index, damage in 0..9) {
        let victim = victim.index(rows.len());
        let mut row = rows[victim].clone();
        let kind = match damage {
            0 => { rows.push(row.clone()); FindingKind::MigrationDuplicate }
            1 => { rows.push(row.clone()); row.migration_id.push('x'); FindingKind::MigrationAhead }
            2 => { row.checksum = checksum(99); FindingKind::MigrationEdited }
            3 => { row.stream_id.push(' '); FindingKind::MigrationMalformed }
            4 => { row.dialect.make_ascii_uppercase(); FindingKind::MigrationMalformed }
            time => {
                row.applied_at_ms = ["-1", "9007199254740992", "1.5", ""][time as usize - 5].to_owned();
                FindingKind::MigrationMalformed
            }
        };
        let object = format!("migration {}", row.migration_id);
        rows[victim] = row;
        prop_assert_eq!(findings(&history, &rows), [(kind, object)]);
    }

    #[test]
    fn a_row_missing_before_the_last_is_a_gap((history, mut rows) in prefix(), victim: Index) {
        let id = format!("m{}", victim.index(rows.len() - 1));
        rows.retain(|row| row.migration_id != id);
        prop_assert_eq!(findings(&history, &rows), [(FindingKind::MigrationGap, format!("migration {id}"))]);
    }
}

#[test]
fn an_empty_history_has_everything_pending() {
    assert_eq!(audit_history(&history(3), &[]).unwrap().pending.len(), 3);
}
