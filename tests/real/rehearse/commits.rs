//! No commit is missed, however it is sent.

use std::process::Command;

use super::{ADDITION, BREAKAGE, REPAIR, Stage, outline, path};
use crate::lab::{Finished, Gate, Running, eventually, readygate};

const CAUGHT: &str = "1 closes shop@2, 2 opens shop@2, 2 in all, would_close";

#[test]
fn a_breakage_that_lasts_one_commit_is_caught_and_named() {
    let stage = Stage::new();
    let report = stage.psql("", &[ADDITION, BREAKAGE, REPAIR]);
    let expected = format!("commit 2    {BREAKAGE}\n  shop@2   would close: schema_contract_invalid\n");
    report.says(1, "    object missing: column shop.customers.email\ncommit 3");
    report.says(1, &expected).says(1, "at the end, after 3 commits\n  shop@2   ready");
    assert!(!report.stdout.contains("ADD gift"), "{report:#?}");
    stage.psql("", &[ADDITION]).says(0, "Passed");
}

#[test]
fn only_what_is_committed_is_judged_and_a_commit_that_cannot_be_stopped_at_fails() {
    let stage = Stage::new();
    let swallowed = "BEGIN CREATE TABLE shop.a (); EXCEPTION WHEN others THEN END; BEGIN CREATE TABLE shop.b (); EXCEPTION WHEN others THEN END;";
    let procedure =
        format!("CREATE PROCEDURE shop.dance() LANGUAGE plpgsql AS $$ BEGIN {BREAKAGE}; COMMIT; {REPAIR}; END $$");
    let batches =
        "DO $$ BEGIN FOR n IN 1..5 LOOP UPDATE shop.customers SET email = lower(email); COMMIT; END LOOP; END $$";
    for (queries, expected) in [
        (vec!["BEGIN", BREAKAGE, "SAVEPOINT s", REPAIR, "RELEASE s", "COMMIT"], "1 in all"),
        (vec!["BEGIN", BREAKAGE, "ROLLBACK", ADDITION], "1 in all"),
        (vec![&format!("{BREAKAGE}; {REPAIR}")], "1 in all"),
        (vec![&format!("BEGIN; {BREAKAGE}; DO $$ BEGIN {swallowed} END $$; {REPAIR}; COMMIT; RESET ALL")], "1 in all"),
        (vec![&format!("DO $$ BEGIN {swallowed} END $$")], "1 in all"),
        (vec![&format!("DO $$ BEGIN {swallowed} PERFORM 'call' AS commit_sha; END $$")], "1 in all"),
        (vec![ADDITION, batches], "1 in all"),
        (vec!["CREATE INDEX CONCURRENTLY ON shop.customers (email)"], "1 in all"),
        (vec!["BEGIN", BREAKAGE, "COMMIT AND CHAIN", REPAIR, "END"], CAUGHT),
        (vec!["REVOKE INSERT ON shop.orders FROM shop_app", "GRANT INSERT ON shop.orders TO shop_app"], CAUGHT),
        (vec![&format!("{BREAKAGE}; COMMIT; {REPAIR}")], CAUGHT),
        (vec![&format!("BEGIN; {BREAKAGE}; END; BEGIN ISOLATION LEVEL SERIALIZABLE; {REPAIR}; COMMIT;")], CAUGHT),
        (vec![&format!("SELECT 'not atomic'; {BREAKAGE}; END; {REPAIR}")], "1 hides 1, 1 in all, unaudited"),
        (vec![&format!("DO $$ BEGIN {BREAKAGE}; COMMIT; {REPAIR}; END $$")], "1 hides 1, 1 in all, unaudited"),
        (vec![&procedure, "CALL shop.dance()"], "2 hides 1, 2 in all, unaudited"),
        (
            vec![&format!("DO $$ BEGIN {BREAKAGE}; COMMIT; RAISE 'no'; END $$")],
            "1 closes shop@2, 1 in all, command_failed, would_close",
        ),
    ] {
        assert_eq!(outline(&stage.psql("--json", &queries)), expected, "{queries:?}");
    }
}

#[test]
fn a_query_that_is_sent_in_pieces_gets_the_replies_that_it_would_get_whole() {
    let stage = Stage::new();
    // psql sends the statements of each line as one query. It prints a warning whenever that arrives, so those are off.
    let script = r"SET client_min_messages = error;
BEGIN \; CREATE TABLE shop.t (n int) \; COMMIT \; SELECT '; COMMIT; ' \; COMMIT \; INSERT INTO shop.t VALUES (1) RETURNING n;
BEGIN \; INSERT INTO shop.t VALUES (2) \; COMMIT \; SELECT 1/0 \; COMMIT \; INSERT INTO shop.t VALUES (3);
BEGIN \; COMMIT \; CREATE INDEX CONCURRENTLY ON shop.t (n);
BEGIN \; COMMIT \; COPY shop.t FROM STDIN \; COMMIT \; TABLE shop.t;
7
\.
BEGIN \; INSERT INTO shop.t VALUES (4) \; COMMIT AND CHAIN \; DELETE FROM shop.t \; ROLLBACK \; TABLE shop.t;";
    let words = ["sh", "-c", r#"printf '%s\n' "$0" | psql -X "$@" 2>&1"#, script];
    let rehearsed = Finished::of(stage.command("--json").args(words));
    assert_eq!(outline(&rehearsed), "5 in all", "{}", rehearsed.stderr);

    let mut direct = Command::new("sh");
    direct.args(&words[1..]).arg(stage.shop.server.url("shop_owner"));
    direct.env("PATH", path());
    let whole = Finished::of(direct).succeeded();
    assert!(whole.contains("cannot run inside a transaction block") && whole.contains("COPY 1"), "{whole}");
    assert_eq!(rehearsed.stderr.split_once('\n').unwrap().1, whole);
}

#[test]
fn a_driver_is_stopped_between_the_commits_of_a_pipeline_and_can_copy_and_cancel() {
    let stage = Stage::new();
    let pipelined = "
raw = db.pgconn
raw.enter_pipeline_mode()
for sql in (BREAKAGE, REPAIR):
    raw.send_query_params(sql.encode(), None)
    raw.pipeline_sync()
raw.flush()
os._exit(0)";
    let one_sync = "
with db.pipeline():
    for sql in ('BEGIN', BREAKAGE, 'COMMIT', REPAIR):
        db.execute(sql)";
    let copies = "
db.execute('CREATE TABLE shop.numbers (n int)')
for rows in (['x'] + ['1'] * 50000, ['1'] * 50000):
    try:
        with db.cursor().copy('COPY shop.numbers FROM STDIN') as copy:
            for row in rows:
                copy.write_row([row])
    except psycopg.DataError:
        pass
raw = db.pgconn
raw.exec_params(b'COPY shop.numbers FROM STDIN', None)
raw.put_copy_data(b'2\\n')
raw.put_copy_end()
while raw.get_result():
    pass
assert db.execute('SELECT sum(n) FROM shop.numbers WHERE n > %s', [0]).fetchone() == (50002,)";
    let cancels = "
import threading
def cancel():
    while not other.execute(\"SELECT 1 FROM pg_stat_activity WHERE wait_event = 'advisory'\").fetchone():
        pass
    db.cancel()
other = connect()
other.execute('SELECT pg_advisory_lock(1)')
threading.Thread(target=cancel).start()
try:
    db.execute('SELECT pg_advisory_lock(1)')
except psycopg.errors.QueryCanceled:
    db.execute('CREATE TABLE shop.t ()')";
    for (script, expected) in
        [(pipelined, CAUGHT), (one_sync, "1 hides 1, 1 in all, unaudited"), (copies, "3 in all"), (cancels, "1 in all")]
    {
        let finished = stage.python(script);
        assert_eq!(outline(&finished), expected, "{script}\n{}", finished.stderr);
    }
}

#[test]
fn sessions_that_race_or_wait_for_each_other_hide_no_commit() {
    let stage = Stage::new();
    // The second session mends the breakage the moment that it can see it.
    let races = "
import threading
def mend():
    other = connect()
    while True:
        try:
            return other.execute(REPAIR)
        except psycopg.ProgrammingError:
            pass
threading.Thread(target=mend).start()
db.execute(BREAKAGE)";
    assert_eq!(outline(&stage.python(races)), CAUGHT);

    // The repair is already queued behind the breakage's lock, so nothing can stop between them.
    let queued = "
import threading
db.execute('BEGIN')
db.execute(BREAKAGE)
threading.Thread(target=lambda: connect().execute(REPAIR)).start()
while not db.execute('SELECT 1 FROM pg_locks WHERE NOT granted').fetchone():
    pass
db.execute('COMMIT')";
    assert_eq!(outline(&stage.python(queued)), "1 hides 1, 1 in all, unaudited");

    let locked = "
other = connect()
other.execute('BEGIN')
other.execute('LOCK shop.schema_migrations, shop.schema_capabilities')
db.execute('CREATE TABLE shop.t ()')";
    assert_eq!(outline(&stage.python(locked)), "1 hides 1, 1 in all, unaudited");
}

#[test]
fn the_next_build_must_be_ready_at_the_end_and_may_excuse_or_close_the_old() {
    let stage = Stage::new();
    let drop = "ALTER TABLE shop.customers DROP email CASCADE";
    let (captured, next) = stage.shop.capture_next(3, ADDITION, &["--exact", "none"]);
    captured.succeeded();
    let flags = format!("--next {next}");
    assert_eq!(outline(&stage.psql(&format!("--json {flags}"), &[ADDITION])), "1 opens shop@3, 1 in all");
    let otherwise = stage.psql(&flags, &["ALTER TABLE shop.orders ADD gift text"]);
    otherwise.says(1, "shop@3 is not ready at the end").says(1, "column shop.orders.gift").says(1, "--also");

    let both = format!("ALTER TABLE shop.orders ADD gift boolean; {drop}");
    let (refused, _) = stage.shop.capture_next(3, &both, &["--serves", &stage.shop.contract]);
    let mut accepting = vec!["--serves", &stage.shop.contract];
    let breaking = refused.stderr.lines().filter_map(|line| line.strip_prefix("breaking  - ")?.split(": ").next());
    accepting.extend(breaking.flat_map(|item| ["--accept", item]));
    stage.shop.capture_next(3, &both, &accepting).0.succeeded();
    assert_eq!(outline(&stage.psql("--json", &[ADDITION, drop])), "2 closes shop@2, 2 in all, would_close");
    assert_eq!(outline(&stage.psql(&format!("--json {flags}"), &[drop, ADDITION])), "2 opens shop@3, 2 in all");
}

#[test]
fn with_servers_only_the_builds_in_use_count_and_their_replicas_are_counted_once() {
    let stage = Stage::new();
    let gates = [stage.shop.serve(""), stage.shop.serve("")];
    let servers = format!("--server {},{}", gates[0].grpc, gates[1].grpc);
    let wait_for_subscribers = |count: u32| {
        let has = |gate: &Gate| gate.run("explain --json").json()["audience"]["subscribers"] == count;
        eventually("the servers have counted", || gates.iter().all(has));
    };
    wait_for_subscribers(0);
    stage.psql(&servers, &[BREAKAGE]).says(0, "shop@2   no replica   would close").says(0, "no build that is in use");

    let watch = |role| Running::of(readygate(&format!("watch {servers} --contract shop@2 {role}")));
    let replicas = [watch(""), watch("--role shop_app")];
    wait_for_subscribers(2);
    stage.psql(&servers, &[BREAKAGE]).says(1, "shop@2   2 replicas   would close");

    drop(replicas);
    wait_for_subscribers(0);
    assert_eq!(gates[1].code(), "ready");
    stage.psql(&servers, &[BREAKAGE]).says(1, "shop@2   callers that poll   would close");

    let other = stage.shop.contract_text().replace("version = \"2\"", "version = \"1\"");
    let file = stage.shop.server.path("other.toml");
    std::fs::write(&file, other).unwrap();
    let mut command = readygate(&format!(
        "rehearse --from {} --into {} --contract {} {servers} -- true",
        stage.shop.server.url("shop_owner"),
        stage.scratch.url("postgres"),
        file.display()
    ));
    Finished::of(&mut command).says(2, "shop@2 is relied on by callers that poll, but no --contract has it");
}
