//! The history tables of migration tools: as nearly all of them really wrote them.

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
    for folder in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/history")).unwrap() {
        let name = folder.unwrap().file_name();
        let tool = name.to_str().unwrap();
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
            // Sqitch notes a failure only among its events.
            ("failed", if tool == "sqitch" { behind } else { "failed" }),
            ("edited", "edited"),
            ("low-baseline", "ready"),
            ("resolved", "ready"),
            ("respelled", "ready"),
            ("tagged", "ready"),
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
    assert_eq!(judged, 93);
}

#[test]
fn a_repeatable_migration_that_has_changed_is_edited() {
    let bench = Bench::new();
    bench.capture(&recorded("liquibase", "repeatable-2").unwrap(), "").succeeded();
    assert_eq!(bench.judge(&recorded("liquibase", "repeatable-1").unwrap()), "edited");
    assert_eq!(bench.judge(&recorded("liquibase", "three").unwrap()), "behind");
    // Liquibase's command writes none of these spellings today, but reads them all.
    let respelled = "UPDATE databasechangelog SET filename = (ARRAY['classpath:', 'classpath:/', './'])[orderexecuted % 3 + 1] || filename";
    assert_eq!(bench.judge(&(recorded("liquibase", "repeatable-2").unwrap() + respelled)), "ready");
    let cleared =
        recorded("liquibase", "repeatable-1").unwrap() + "UPDATE databasechangelog SET md5sum = '8:' || md5(id)";
    assert_eq!(bench.judge(&cleared), "ready");
    bench.run("explain").says(0, "4 checksums not compared");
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

/// The recorded state, and then some rows that no recording has.
fn flyway_with(state: &str, rows: &str) -> String {
    recorded("flyway", state).unwrap()
        + &format!(
            "INSERT INTO flyway_schema_history SELECT 10 + row_number() OVER (), version, '', type, '', NULL, '', now(), 0, true
             FROM (VALUES {rows}) rows (version, type)"
        )
}

#[test]
fn flyways_rows_are_read_as_flyway_reads_them() {
    let bench = Bench::new();
    let state = |state| recorded("flyway", state).unwrap();
    bench.capture(&state("three"), "").succeeded();
    assert_eq!(bench.judge(&state("deleted")), "gap");
    assert_eq!(bench.judge(&flyway_with("three", "('3.0', 'UNDO_SQL')")), "behind");
    assert_eq!(bench.judge(&(state("three") + "UPDATE flyway_schema_history SET success = version <> '3'")), "failed");
    assert_eq!(bench.judge(&flyway_with("two", "('4', 'BASELINE')")), "ahead");
    for captured in ["low-baseline", "baseline", "respelled"] {
        bench.capture(&state(captured), "").succeeded();
        let judged = ["three", "baseline", "respelled", "two"].map(|other| bench.judge(&state(other)));
        assert_eq!(judged, ["ready", "ready", "ready", "behind"], "{captured}");
    }
}

#[test]
fn a_checksum_that_varies_with_placeholders_stays_out_once_it_has_been_removed() {
    let bench = Bench::new();
    let [here, elsewhere] = ["repeatable-1", "repeatable-2"].map(|state| recorded("flyway", state).unwrap());
    bench.capture(&here, "").succeeded();
    assert_eq!(bench.judge(&elsewhere), "edited");
    let text = fs::read_to_string(&bench.contract).unwrap();
    let line = text.lines().find(|line| line.contains("repeatable describe items")).unwrap();
    fs::write(&bench.contract, text.replace(line, "{ id = 'repeatable describe items' },")).unwrap();
    bench.load(&here);
    bench.capture_as(1, "").succeeded();
    assert_eq!(bench.judge(&elsewhere), "ready");
}

#[test]
fn the_tables_of_the_tools_that_were_not_run_are_detected_as_their_source_defines_them() {
    let bench = Bench::new();
    for (tool, table, columns, rest) in [
        (
            "doctrine",
            "doctrine_migration_versions",
            "version varchar(191) PRIMARY KEY, executed_at timestamp(0), execution_time int",
            "",
        ),
        ("ecto", "schema_migrations", "version bigint PRIMARY KEY, inserted_at timestamp(0)", ""),
        (
            "ef-core",
            r#""__EFMigrationsHistory""#,
            r#""MigrationId" varchar(150) PRIMARY KEY, "ProductVersion" varchar(32) NOT NULL"#,
            ", '10.0.0'",
        ),
    ] {
        let applied = |count: u32| {
            let rows = Vec::from_iter((1..=count).map(|number| format!("('2024010{number}'{rest})"))).join(", ");
            format!("CREATE TABLE {table} ({columns}); INSERT INTO {table} VALUES {rows}")
        };
        bench.capture(&applied(2), "").says(0, &format!("{tool} in public.{table}, 2 applied"));
        assert_eq!([1, 2, 3].map(|count| bench.judge(&applied(count))), ["behind", "ready", "ahead"], "{tool}");
    }
}

#[test]
fn a_table_that_only_looks_like_a_history_is_suggested() {
    let bench = Bench::new();
    let tables = "CREATE TABLE migration_lock (id int); CREATE TABLE \"Our Migrations\" (at date, filename text);
                  INSERT INTO \"Our Migrations\" VALUES (now(), '1.sql')";
    bench.capture(tables, "").says(0, "pass --history 'public.Our Migrations:filename'");
    assert!(!bench.capture(tables, "--history none").stderr.contains("looks like"));
}

/// What golang-migrate wrote, with another row.
fn golang_migrate(row: &str) -> String {
    recorded("golang-migrate", "two").unwrap() + &format!("UPDATE schema_migrations SET (version, dirty) = ({row})")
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
