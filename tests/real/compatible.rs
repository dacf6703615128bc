//! Which checks are exact, what a compatible one makes of the history, and the flags that say what no catalog can.

use std::{fs, time::Duration};

use crate::lab::{Desk, Finished, Gate, Shop, readygate};

const NEXT_MIGRATION: &str = "INSERT INTO schema_migrations VALUES ('20300101000004')";

fn line_of(file: &str, key: &str) -> String {
    fs::read_to_string(file).unwrap().lines().find(|line| line.starts_with(key)).unwrap_or_default().to_owned()
}

#[test]
fn a_new_capture_has_no_exact_check_unless_it_is_of_qinglongs_ledger_and_a_choice_is_kept() {
    let (desk, shop) = (Desk::new(), Shop::new());
    let head = |file: &str| [line_of(file, "exact"), line_of(file, "postgresql")];
    assert_eq!(head(&desk.contract), ["exact = []", "postgresql = { min = 16 }"]);
    assert_eq!(
        head(&shop.contract),
        [r#"exact = ["history", "schema", "role"]"#, "postgresql = { min = 16, max = 18 }"]
    );

    desk.capture(1, &["--exact", "role,history"]).0.succeeded();
    for (version, flags) in [(1, &[][..]), (2, &["--serves", &desk.contract])] {
        let (captured, file) = desk.capture(version, flags);
        captured.succeeded();
        assert_eq!(line_of(&file, "exact"), r#"exact = ["history", "role"]"#);
    }
    desk.capture(1, &["--exact", "roles"]).0.says(2, "expected all, none, or some of history,schema,role");
}

#[test]
fn each_check_is_exact_by_itself() {
    let desk = Desk::new();
    for (exact, code) in [
        ("none", "ready"),
        ("role", "runtime_role_invalid"),
        ("schema", "schema_contract_invalid"),
        ("history", "migration_history_invalid"),
    ] {
        desk.reset();
        desk.capture(1, &["--exact", exact]).0.succeeded();
        desk.sql(&format!("{NEXT_MIGRATION}; CREATE INDEX ON agents (name); GRANT DELETE ON agents TO shop_app"));
        assert_eq!(desk.run("check --json").code(), code);
    }
}

#[test]
fn a_locked_history_is_a_warning_to_a_server_that_has_read_it() {
    let desk = Desk::new();
    let gate = desk.serve("--lease 2s");
    let _lock = desk.server.hold("LOCK TABLE desk.schema_migrations");
    assert_eq!(gate.wait_for_kind("lock_held")["warnings"][0]["class"], "risky");
    gate.assert_never_closes_within(Duration::from_secs(3));
    assert_eq!(desk.run("check --json").code(), "unavailable");
}

#[test]
fn a_locked_table_that_the_build_does_not_know_holds_nothing_up() {
    let desk = Desk::new();
    desk.sql("CREATE TABLE loading (n int CHECK (n > 0))");
    let _lock = desk.server.hold("LOCK TABLE desk.loading");
    assert_eq!(desk.run("check --json").code(), "ready");
}

#[test]
fn a_build_that_is_closed_closes_at_the_first_migration_and_only_while_the_new_contract_is_loaded() {
    let desk = Desk::new();
    desk.capture(2, &["--closes", &desk.contract]).0.says(2, "would close nothing");
    desk.sql(&format!("{NEXT_MIGRATION}, ('20300101000005')"));
    desk.capture(2, &["--closes", &desk.contract, "--serves", &desk.contract]).0.says(2, "both served and closed");
    let (captured, next) = desk.capture(2, &["--closes", &desk.contract]);
    captured.succeeded();
    desk.capture(2, &[]).0.succeeded();

    desk.reset();
    let (with, without) = (desk.serve(&format!("--contract {next}")), desk.serve(""));
    desk.sql(NEXT_MIGRATION);
    assert_eq!(with.wait_for("migration_history_invalid")["findings"][0]["kind"], "migration_closes");
    without.assert_never_closes_within(Duration::ZERO);
}

fn alembic(flags: &str) -> Desk {
    let table = "CREATE TABLE alembic_version (version_num varchar(32) PRIMARY KEY); INSERT INTO alembic_version VALUES ('own');
                 GRANT SELECT ON alembic_version TO shop_owner, shop_auditor";
    Desk::with(table, &format!("--history alembic {flags}"))
}

fn stamp(desk: &Desk, head: &str) {
    desk.sql(&format!("UPDATE alembic_version SET version_num = '{head}'"));
}

#[test]
fn an_unknown_head_of_alembics_is_ahead_only_for_a_server_that_saw_the_builds_own_first() {
    let desk = alembic("");
    stamp(&desk, "backfill");
    let gate = Gate::serve("desk@1", &desk.arguments());
    assert_eq!(gate.wait_for("unavailable")["findings"][0]["kind"], "migration_unknown");
    stamp(&desk, "own");
    gate.wait_for("ready");
    stamp(&desk, "next");
    gate.assert_never_closes_within(Duration::ZERO);
    // Another server cannot tell, and must not outweigh this one.
    assert_eq!(desk.run("check --json").code(), "unavailable");
    stamp(&desk, "backfill");
    assert_eq!(gate.wait_for("migration_history_invalid")["findings"][0]["kind"], "migration_behind");
}

#[test]
fn with_its_revisions_a_contract_tells_ahead_from_behind_at_one_look() {
    let desk = alembic("--revisions base,backfill,own");
    desk.capture(1, &[]).0.succeeded();
    for (head, code) in [("backfill", "migration_history_invalid"), ("next", "ready")] {
        stamp(&desk, head);
        assert_eq!(desk.run("check --json").code(), code);
    }
    desk.capture(1, &[]).0.says(0, "the earlier revisions are dropped");
    desk.capture(1, &["--history", "rails", "--revisions", "a"]).0.says(1, "--revisions is for Alembic");
}

#[test]
fn diff_fails_on_the_class_that_it_is_given() {
    let desk = Desk::new();
    for (sql, statuses) in [
        ("", [0, 0, 0]),
        (&*format!("ALTER TABLE tickets ADD due date; {NEXT_MIGRATION}"), [1, 0, 0]),
        ("ALTER TYPE state ADD VALUE 'parked'", [1, 1, 0]),
        ("ALTER TABLE tickets DROP price", [1, 1, 1]),
    ] {
        desk.sql(sql);
        let (captured, next) = desk.capture(2, &[]);
        captured.succeeded();
        let status =
            |class| Finished::of(readygate(&format!("diff {} {next} --fail-on {class}", desk.contract))).status;
        assert_eq!(["any", "risky", "breaking"].map(status), statuses, "{sql}");
    }
}

#[test]
fn accepting_a_table_accepts_its_sequence_and_privileges_and_a_risky_change_needs_no_accepting() {
    let desk = Desk::with("CREATE TABLE old (id serial); GRANT ALL ON old, old_id_seq TO shop_app", "");
    let release = "DROP TABLE old; CREATE UNIQUE INDEX ON agents (name)";
    desk.sql(release);
    let (captured, next) = desk.capture(2, &["--serves", &desk.contract, "--accept", "table desk.old"]);
    captured.succeeded();
    assert_eq!(line_of(&next, "accepted"), r#"accepted = ["table desk.old"]"#);
    desk.reset();
    let gate = desk.serve(&format!("--contract {next}"));
    desk.sql(release);
    gate.assert_never_closes_within(Duration::ZERO);
}

#[test]
fn ignoring_reaches_a_childs_link_and_routes_from_other_schemas_and_an_idle_pattern_is_reported() {
    let desk = Desk::with("CREATE SCHEMA chunks; CREATE TABLE chunks.one () INHERITS (secrets)", "");
    let patterns = ["--exact", "all", "--ignore", "table chunks.*", "--ignore", "routine monitor.*"];
    let captured = desk.capture(1, &patterns).0;
    captured.says(0, r#"the pattern "routine monitor.*" matches nothing"#);
    assert!(!captured.stderr.contains("chunks") && !desk.contract_text().contains("chunks.one"));
    desk.sql(
        "CREATE TABLE chunks.two () INHERITS (secrets); CREATE SCHEMA monitor; GRANT USAGE ON SCHEMA monitor TO PUBLIC;
         CREATE FUNCTION monitor.sessions() RETURNS int SECURITY DEFINER RETURN 1",
    );
    assert_eq!(desk.run("check --json").code(), "ready");
    desk.sql("CREATE FUNCTION common.sessions() RETURNS int SECURITY DEFINER RETURN 1");
    assert_eq!(desk.run("check --json").code(), "runtime_role_invalid");
    desk.capture(1, &["--ignore", "tables desk.*"]).0.says(2, "would match nothing");
}

#[test]
fn a_long_definition_is_wrapped_so_that_a_change_to_it_is_one_line() {
    let view = |price: &str| {
        format!(
            "CREATE OR REPLACE VIEW report AS SELECT t.id, t.subject, t.minutes, {price} AS price, a.handle, a.team
             FROM tickets t LEFT JOIN agents a ON a.id = t.agent_id WHERE t.state = 'open' AND t.minutes > 0"
        )
    };
    let desk = Desk::with(&view("t.price + 1"), "");
    let before = desk.contract_text();
    desk.sql(&view("t.price + 2"));
    desk.capture(1, &[]).0.succeeded();
    let after = desk.contract_text();
    let changed: Vec<&str> = after.lines().filter(|line| !before.lines().any(|old| old == *line)).collect();
    assert_eq!(changed, ["    (t.price + (2)::numeric) AS price, \\"]);
    fs::write(&desk.contract, after.replace('\n', "\r\n")).unwrap();
    assert_eq!(desk.run("check --json").code(), "ready");
}
