//! The history tables of migration tools: as twelve of them really wrote them, and as the other three are documented to.

use std::{fs, path::Path};

use crate::lab::{Finished, Gate, Postgres, readygate};

/// A database that holds a history table and nothing else.
struct Bench {
    server: Postgres,
    contract: String,
}

impl Bench {
    fn new() -> Self {
        let mut server = Postgres::new();
        server.database = "app";
        Self { contract: server.path("app-1.toml").display().to_string(), server }
    }

    fn load(&self, sql: &str) {
        self.server.reset_to("template0");
        self.server.sql(sql);
    }

    fn capture(&self, sql: &str, flags: &str) -> Finished {
        self.load(sql);
        let _ = fs::remove_file(&self.contract);
        self.capture_as(1, flags)
    }

    fn capture_as(&self, version: u32, flags: &str) -> Finished {
        let (url, file) = (self.server.url("postgres"), self.server.path(&format!("app-{version}.toml")));
        Finished::of(readygate(&format!(
            "capture --database-url {url} --name app --version {version} --schema public --exact all --output {} {flags}",
            file.display()
        )))
    }

    fn run(&self, command: &str) -> Finished {
        Finished::of(readygate(&format!(
            "{command} --database-url {} --contract {}",
            self.server.url("postgres"),
            self.contract
        )))
    }

    /// The kinds of the findings, without "migration_", or "ready".
    fn judge(&self, sql: &str) -> String {
        self.load(sql);
        let checked = self.run("check --json");
        let kinds: Vec<String> = checked
            .findings()
            .iter()
            .map(|finding| finding.split(' ').next().unwrap().replace("migration_", ""))
            .collect();
        if kinds.is_empty() { checked.code() } else { kinds.join(" ") }
    }

    /// How a server judges `old` in each state, once `new` serves it.
    fn served(&self, old: &str, new: &str, states: &[&str]) -> Vec<String> {
        self.capture(old, "").succeeded();
        self.load(new);
        self.capture_as(2, &format!("--serves {}", self.contract)).succeeded();
        self.server.admin("DROP ROLE IF EXISTS gate; CREATE ROLE gate LOGIN IN ROLE pg_read_all_data");
        let serve = format!("--database-url {} --contract {}", self.server.url("gate"), self.server.path("").display());
        let judge = |state: &&str| {
            self.load(state);
            Gate::serve("app@1", &serve).code()
        };
        states.iter().map(judge).collect()
    }
}

fn recorded(tool: &str, state: &str) -> Option<String> {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/data/history/{tool}/{state}.sql")))
        .ok()
}

#[test]
fn each_tool_that_was_run_is_detected_and_its_states_mean_what_it_means() {
    let bench = Bench::new();
    let mut judged = 0;
    for tool in [
        "alembic",
        "dbmate",
        "diesel",
        "django",
        "drizzle",
        "knex",
        "liquibase",
        "prisma",
        "rails",
        "refinery",
        "sqlx",
        "typeorm",
    ] {
        let (two, three) = (recorded(tool, "two").unwrap(), recorded(tool, "three").unwrap());
        let flags = if tool == "dbmate" { "--history dbmate" } else { "" };
        let [behind, ahead] = if tool == "alembic" { ["unknown"; 2] } else { ["behind", "ahead"] };
        bench.capture(&two, flags).says(0, &format!("history     {tool} in "));
        assert_eq!(bench.judge(&three), ahead, "{tool}");

        bench.capture(&three, flags).succeeded();
        for (state, expected) in [
            ("two", behind),
            ("three", "ready"),
            ("rolled-back", behind),
            ("baseline", "ready"),
            ("failed", "failed"),
            ("edited", "edited"),
            ("three-v1", "ready"),
            ("upgraded-v1", "ready"),
        ] {
            // Not every tool has every state, so the total is checked below.
            if let Some(sql) = recorded(tool, state) {
                assert_eq!(bench.judge(&sql), expected, "{tool} {state}");
                judged += 1;
            }
        }
    }
    assert_eq!(judged, 48);
}

#[test]
fn a_repeatable_migration_that_has_changed_is_edited() {
    let bench = Bench::new();
    bench.capture(&recorded("liquibase", "repeatable-2").unwrap(), "").succeeded();
    assert_eq!(bench.judge(&recorded("liquibase", "repeatable-1").unwrap()), "edited");
    assert_eq!(bench.judge(&recorded("liquibase", "three").unwrap()), "behind");
    let cleared =
        recorded("liquibase", "repeatable-1").unwrap() + "UPDATE databasechangelog SET md5sum = '8:' || md5(id)";
    assert_eq!(bench.judge(&cleared), "ready");
}

#[test]
fn a_gap_is_told_from_being_behind_within_each_app() {
    let bench = Bench::new();
    let table = "CREATE TABLE django_migrations (id serial, app text, name text, applied timestamptz);";
    let rows = |rows: &str| {
        format!(
            "{table} INSERT INTO django_migrations (app, name) SELECT split_part(r, '.', 1), split_part(r, '.', 2) FROM unnest('{{{rows}}}'::text[]) r"
        )
    };
    bench.capture(&rows("a.1,a.2,a.10,b.1"), "").succeeded();
    assert_eq!(
        ["a.1,a.2,b.1", "a.1,a.10,b.1", "b.1,a.10,a.2,a.1,a.1"].map(|state| bench.judge(&rows(state))),
        ["behind", "gap", "ready"]
    );
}

#[test]
fn an_ambiguous_table_is_asked_about_and_one_elsewhere_or_home_made_can_be_named() {
    let bench = Bench::new();
    bench
        .capture(&recorded("dbmate", "two").unwrap(), "")
        .says(1, "dbmate in public.schema_migrations or rails in public.schema_migrations; say which with --history");

    let moved = recorded("knex", "two").unwrap()
        + "CREATE SCHEMA meta; ALTER TABLE knex_migrations SET SCHEMA meta; ALTER TABLE meta.knex_migrations RENAME TO \"Log\"";
    bench.capture(&moved, "--history knex").says(1, "name it with --history-table");
    bench.capture(&moved, "--history-table meta.\"Log\"").says(0, "knex in meta.\"Log\"");
    bench.capture_as(1, "").says(0, "knex in meta.\"Log\"");

    let home_made = "CREATE TABLE releases (version text); CREATE TABLE \"Patches\" (\"user\" int, at date); INSERT INTO \"Patches\" VALUES (1), (2);";
    bench.capture(home_made, "").says(0, "history     none");
    bench.capture(home_made, "--history Patches:user").says(0, "custom in public.\"Patches\", 2 applied");
    assert_eq!(bench.judge(&home_made.replace("(1), (2)", "(2), (3)")), "gap ahead");
}

fn flyway(rows: &str) -> String {
    format!(
        "CREATE TABLE flyway_schema_history (installed_rank serial, version text, description text DEFAULT 'view', type text, script text,
                                             checksum int, success boolean DEFAULT true);
         INSERT INTO flyway_schema_history (version, type, checksum, success) VALUES {rows}"
    )
}

#[test]
fn flyways_log_is_folded() {
    let bench = Bench::new();
    let (early, last, view) =
        ("('1.9', 'SQL', 1, true), ('1.10', 'SQL', 2, true)", "('2', 'SQL', 3, true)", "(NULL, 'SQL', 9, true)");
    bench.capture(&flyway(&format!("{early}, {last}, {view}")), "").says(0, "flyway in");
    for (rows, expected) in [
        (format!("(NULL, 'SCHEMA', NULL, true), {last}, (NULL, 'SQL', 8, true), {early}, {view}"), "ready"),
        (format!("('1.10', 'BASELINE', NULL, true), {last}, {view}"), "ready"),
        (format!("{early}, {last}, ('2', 'UNDO_SQL', 4, true), {last}, {view}"), "ready"),
        (format!("('1.9', 'BASELINE', NULL, true), {last}, {view}"), "gap"),
        (format!("('3', 'BASELINE', NULL, true), {view}"), "ahead"),
        (format!("{early}, {last}, {view}, ('2', 'DELETE', 3, true)"), "behind"),
        (format!("{early}, ('2', 'SQL', 3, false), {view}"), "failed"),
        (format!("{early}, {last}, {view}, (NULL, 'SQL', 8, true)"), "edited"),
    ] {
        assert_eq!(bench.judge(&flyway(&rows)), expected, "{rows}");
    }
    bench.capture(&flyway(&format!("('1.10', 'BASELINE', NULL, true), {last}")), "").succeeded();
    assert_eq!(bench.judge(&flyway(&format!("{early}, {last}"))), "ready");
}

#[test]
fn gooses_log_is_folded() {
    let bench = Bench::new();
    let goose = |rows: &str| {
        format!(
            "CREATE TABLE goose_db_version (id serial, version_id bigint, is_applied boolean, tstamp timestamp);
             INSERT INTO goose_db_version (version_id, is_applied) VALUES (0, true), (1, true), {rows}"
        )
    };
    bench.capture(&goose("(2, true)"), "").says(0, "goose in public.goose_db_version, 2 applied");
    let states = ["(2, true), (2, false)", "(2, true), (2, false), (2, true), (3, true), (3, false)"];
    assert_eq!(states.map(|rows| bench.judge(&goose(rows))), ["behind", "ready"]);
}

fn golang_migrate(row: &str) -> String {
    format!(
        "CREATE TABLE schema_migrations (version bigint PRIMARY KEY, dirty boolean); INSERT INTO schema_migrations VALUES ({row})"
    )
}

#[test]
fn a_head_only_table_says_what_it_can_and_explain_says_what_it_cannot() {
    let bench = Bench::new();
    bench.capture(&golang_migrate("10, false"), "").says(0, "golang-migrate in");
    bench.run("explain").says(0, "the history table holds only the latest");
    assert_eq!(
        ["9, false", "11, false", "10, true", "5, true"].map(|row| bench.judge(&golang_migrate(row))),
        ["behind", "ahead", "failed", "behind failed"]
    );
    bench.load(&golang_migrate("5, false"));
    bench.capture_as(2, &format!("--serves {}", bench.contract)).says(1, "breaking  - migration 10");
}

#[test]
fn a_served_build_bears_the_next_ones_migrations_unfinished_or_done() {
    let bench = Bench::new();
    const INVALID: &str = "migration_history_invalid";
    let states =
        ["10, false", "11, true", "11, false", "12, false", "10, true", "9, false", "13, false"].map(golang_migrate);
    let codes = bench.served(&states[0], &states[3], &states.each_ref().map(String::as_str));
    assert_eq!(codes, ["ready", "ready", "ready", "ready", INVALID, INVALID, INVALID]);

    let bench = Bench::new();
    let [two, three] = ["two", "three"].map(|state| recorded("alembic", state).unwrap());
    let emptied = two.clone() + "DELETE FROM alembic_version";
    assert_eq!(bench.served(&two, &three, &[&two, &three, &emptied]), ["ready", "ready", INVALID]);

    let bench = Bench::new();
    let [two, three, running] = ["two", "three", "failed"].map(|state| recorded("prisma", state).unwrap());
    assert_eq!(bench.served(&two, &three, &[&running]), ["ready"]);
}
