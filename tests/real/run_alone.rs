//! `readygate run` with no server, with `--dry-run`, and with `--migrates`.

use std::{fs, time::Duration};

use rustix::process::Signal;

use crate::lab::{Finished, Gate, Postgres, Running, eventually, readygate};

const VERSION_1: &str = "CREATE TABLE deltas (id int); INSERT INTO deltas VALUES (1); CREATE TABLE book (title text)";
const VERSION_2: &str = "ALTER TABLE book ADD shelf int; INSERT INTO deltas VALUES (2)";
const BREAKAGE: &str = "ALTER TABLE book RENAME title TO name";
const REPAIR: &str = "ALTER TABLE book RENAME name TO title";
const WORKER: &str = "trap 'echo stopped; exit 7' TERM; echo started; while :; do sleep 0.05; done";

/// An application that logs in as the owner, at version 2.
struct App {
    server: Postgres,
    contract: String,
}

impl App {
    fn new(capture_flags: &str) -> Self {
        let mut server = Postgres::new();
        server.admin("CREATE ROLE app LOGIN; CREATE DATABASE app OWNER app");
        server.database = "app";
        let app = Self { contract: server.path("app.toml").display().to_string(), server };
        app.sql(&format!("{VERSION_1}; {VERSION_2}"));
        let capture =
            format!("capture --database-url {} --output {} {capture_flags}", app.server.url("app"), app.contract);
        Finished::of(readygate(&capture)).succeeded();
        app
    }

    fn sql(&self, script: &str) {
        self.server.try_sql("app", "app", script).succeeded();
    }

    fn go_back_to(&self, script: &str) {
        self.sql(&format!("DROP TABLE deltas, book; {script}"));
    }

    fn alone(&self) -> String {
        format!("--database-url {} --contract {}", self.server.url("app"), self.contract)
    }
}

fn run(flags: &str) -> Running {
    Running::of(readygate(&format!("run {flags} -- sh -c")).arg(WORKER))
}

#[track_caller]
fn wait_for_log(running: &Running, text: &str, times: usize) {
    eventually(text, || running.stderr().matches(text).count() >= times);
}

#[track_caller]
fn assert_nothing_more_happened(mut running: Running, output_at_its_end: &str) -> Finished {
    running.signal(Signal::TERM);
    let finished = running.finish();
    assert_eq!(finished.stdout, output_at_its_end, "{finished:#?}");
    finished
}

#[test]
fn with_no_server_it_gates_through_drift_a_restart_and_a_frozen_database() {
    let app = App::new("");
    let running = run(&format!("{} --lease 2s", app.alone()));
    assert_eq!(running.line(), "started");
    // A gate that was not renewed would close within this.
    let outlasts_a_lease = Gate::serve("app@1", &app.alone());
    outlasts_a_lease.assert_never_closes_within(Duration::from_secs(3));
    app.sql("CREATE INDEX rescue ON book (title)");
    wait_for_log(&running, "drift: object_extra index", 1);
    assert!(!running.stderr().contains("not ready"), "{}", running.stderr());

    let (server, signal) = (&app.server, |signal| app.server.signal_all(signal));
    let faults: [[&dyn Fn(); 2]; 3] = [
        [&|| app.sql(BREAKAGE), &|| app.sql(REPAIR)],
        [&|| server.stop("fast"), &|| server.start()],
        [&|| signal(Signal::STOP), &|| signal(Signal::CONT)],
    ];
    for [fault, recovery] in faults {
        fault();
        assert_eq!(running.line(), "stopped");
        recovery();
        assert_eq!(running.line(), "started");
    }
    assert_eq!(assert_nothing_more_happened(running, "stopped\n").status, 7);
}

#[test]
fn a_server_in_the_environment_outranks_a_database_there_but_not_one_that_is_typed() {
    let app = App::new("");
    let gate = Gate::serve("app@1", &app.alone());
    let run = |flags: &str| {
        let variables = [("READYGATE_SERVER", gate.grpc.clone()), ("READYGATE_DATABASE_URL", app.server.url("app"))];
        Finished::of(readygate(&format!("run {flags} -- echo ran")).envs(variables))
    };
    run("--contract app@1").says(0, "ran");
    run(&app.alone()).says(0, "ran");
    run(&format!("{} --server {}", app.alone(), gate.grpc)).says(2, "either --database-url or --server");
    Finished::of(readygate("run --contract app@1 -- true")).says(2, "either --database-url or --server");
}

#[test]
fn a_dry_run_starts_at_once_stops_nothing_and_says_why_and_for_how_long_it_would_have() {
    let app = App::new("");
    app.sql(BREAKAGE);
    let running = run(&format!("{} --dry-run", app.alone()));
    assert_eq!(running.line(), "started");
    app.sql(REPAIR);
    wait_for_log(&running, "would have started the command, after", 1);
    for stops in 1..=2 {
        app.sql(BREAKAGE);
        let reason = "would have stopped the command: schema_contract_invalid: object_missing column public.book.title";
        wait_for_log(&running, reason, stops);
        if stops == 1 {
            app.sql(REPAIR);
            wait_for_log(&running, "would have started the command again, after", 1);
        }
    }
    assert_nothing_more_happened(running, "stopped\n").says(7, "would still be waiting").says(7, "stopped 2 times");
}

#[test]
fn a_command_that_migrates_is_started_when_behind_left_alone_midway_and_gated_from_the_first_ready() {
    let app = App::new("--history deltas:id");
    let gate = Gate::serve("app@1", &app.alone());
    for source in [app.alone(), format!("--server {} --contract app@1", gate.grpc)] {
        app.go_back_to(VERSION_1);
        gate.wait_for("migration_history_invalid");
        let running = run(&format!("{source} --migrates"));
        assert_eq!(running.line(), "started");
        app.sql("INSERT INTO deltas VALUES (2)");
        wait_for_log(&running, "schema_contract_invalid", 1);
        app.sql("ALTER TABLE book ADD shelf int");
        wait_for_log(&running, "  ready  ", 1);

        let closings = running.stderr().matches("migration_behind").count();
        app.go_back_to(VERSION_1);
        assert_eq!(running.line(), "stopped");
        wait_for_log(&running, "migration_behind", closings + 1);
        assert_eq!(assert_nothing_more_happened(running, "").stderr.matches("may migrate it").count(), 1);
    }

    let running = run(&format!("{} --migrates", app.alone()));
    assert_eq!(running.line(), "started");
    app.server.set("default_transaction_read_only", "on");
    assert_eq!(running.line(), "stopped");
}

#[test]
fn a_database_that_is_damaged_newer_or_wrong_in_another_way_is_not_behind() {
    let app = App::new("--history deltas:id --role runtime=app --allow runtime=ownership");
    let is_behind = || Finished::of(readygate(&format!("check --json {}", app.alone()))).json()["behind"] == true;
    for (script, expected) in [
        (format!("{VERSION_1}; {VERSION_2}"), false),
        (format!("{VERSION_1}; {VERSION_2}; {BREAKAGE}"), false),
        (format!("{VERSION_1}; INSERT INTO deltas VALUES (3)"), false),
        (VERSION_1.to_owned(), true),
    ] {
        app.go_back_to(&script);
        assert_eq!(is_behind(), expected, "{script}");
    }
    app.server.sql("ALTER ROLE app SUPERUSER");
    assert!(!is_behind());
    app.server.sql("ALTER ROLE app NOSUPERUSER");

    // With no history, an older schema cannot be told from a damaged one.
    app.sql(VERSION_2);
    fs::remove_file(&app.contract).unwrap();
    Finished::of(readygate(&format!("capture --database-url {} --output {}", app.server.url("app"), app.contract)))
        .succeeded();
    app.go_back_to(VERSION_1);
    let running = run(&format!("{} --migrates", app.alone()));
    wait_for_log(&running, "--migrates waits", 1);
    app.go_back_to("");
    assert_eq!(running.line(), "started");
}
