//! Routine maintenance by real pg_repack and pg_partman never closes the gate, under a contract that names neither.

use std::time::Duration;

use crate::lab::{Finished, Gate, Postgres, Running, readygate};

/// The indexes of the table that is repacked, in the order in which pg_repack takes them, which is by name.
const INDEXES: [&str; 3] = ["item_code_key", "item_pkey", "item_stock"];

/// A server with the database `store`, which `owner` owns. The script runs as a superuser.
fn store(script: &str) -> Postgres {
    let mut server = Postgres::of("READYGATE_TEST_EXTENDED_PG");
    server.admin("CREATE ROLE owner LOGIN; CREATE DATABASE store OWNER owner");
    server.database = "store";
    server.sql(script);
    server
}

#[track_caller]
fn sql_as(role: &str, server: &Postgres, script: &str) -> String {
    server.try_sql(role, server.database, script).succeeded().trim().to_owned()
}

/// Captures the database as it is, with the runtime role `app`, and serves that contract.
fn capture_and_serve(server: &Postgres) -> Gate {
    let grant = |arguments: &str| server.sql(&Finished::of(readygate(&format!("grants {arguments}"))).succeeded());
    let contract = server.path("store.toml").display().to_string();
    grant("--bootstrap --schema public --role runtime=app");
    Finished::of(readygate(&format!(
        "capture --database-url {} --name store --version 1 --schema public --role runtime=app --output {contract}",
        server.url("owner")
    )))
    .succeeded();
    grant(&format!("--contract {contract} --auditor auditor"));
    let gate = Gate::serve("store@1", &format!("--database-url {} --contract {contract}", server.url("auditor")));
    gate.wait_for("ready");
    gate
}

/// A store whose table `item` is bloated: nine rows in ten have been deleted.
fn bloated_store() -> Postgres {
    store(
        "CREATE EXTENSION pg_repack;
         SET ROLE owner;
         CREATE TABLE item (id bigserial PRIMARY KEY, code text NOT NULL UNIQUE, stock integer NOT NULL DEFAULT 0);
         CREATE INDEX item_stock ON item (stock);
         INSERT INTO item (code) SELECT 'old-' || n FROM generate_series(1, 20000) n;
         DELETE FROM item WHERE id % 10 <> 1",
    )
}

fn pg_repack(server: &Postgres, arguments: &str) -> Running {
    let connection = format!("--host 127.0.0.1 --port {} --username postgres --dbname store", server.port);
    Running::of(server.command("pg_repack", &format!("{connection} {arguments}")))
}

fn file_of(server: &Postgres, relation: &str) -> String {
    server.sql(&format!("SELECT pg_relation_filenode('{relation}')"))
}

fn size_of(server: &Postgres, relation: &str) -> u64 {
    server.sql(&format!("SELECT pg_relation_size('{relation}')")).parse().unwrap()
}

/// The runtime role at work. Each transaction inserts an item, and counts it in the stock of item 1.
struct Writer(Running);

impl Writer {
    fn start(server: &Postgres) -> Self {
        let mut session = server.session("app", server.database);
        // The pause sets a pace with which pg_repack can catch up.
        session.send(
            "DO $$ DECLARE written integer := 0; BEGIN
               LOOP
                 UPDATE item SET stock = stock + 1 WHERE id = 1 AND code <> 'stop';
                 EXIT WHEN NOT FOUND;
                 written := written + 1;
                 INSERT INTO item (code) VALUES ('new-' || written);
                 COMMIT;
                 PERFORM pg_sleep(0.02);
                 COMMIT;
               END LOOP;
               PERFORM set_config('writer.written', written::text, false);
             END $$;
             SHOW writer.written;",
        );
        Self::wait_for_a_write(server);
        Self(session)
    }

    #[track_caller]
    fn wait_for_a_write(server: &Postgres) {
        let stock = "SELECT stock FROM item WHERE id = 1";
        server.wait_for(&format!("({stock}) > {}", server.sql(stock)));
    }

    /// Stops it, and asserts that none of its statements failed and none of its writes was lost.
    #[track_caller]
    fn finish(mut self, server: &Postgres) {
        Self::wait_for_a_write(server);
        server.sql("UPDATE item SET code = 'stop' WHERE id = 1");
        let written = self.0.finish().succeeded();
        assert_eq!(server.sql("SELECT stock FROM item WHERE id = 1"), written.trim());
        assert_eq!(server.sql("SELECT count(*) FROM item WHERE code LIKE 'new-%'"), written.trim());
    }
}

#[test]
#[ignore = "needs scripts/test --extensions"]
fn pg_repack_rewrites_a_table_under_writes_and_the_gate_never_closes() {
    let server = bloated_store();
    let gate = capture_and_serve(&server);
    let (file, size) = (file_of(&server, "item"), size_of(&server, "item"));
    let triggers = "SELECT tgname FROM pg_trigger WHERE tgrelid = 'item'::regclass";
    let writer = Writer::start(&server);

    // pg_repack keeps its trigger, and replays what that logs, until every transaction older than its copy has ended.
    let mut transaction = server.hold("SELECT");
    let mut repack = pg_repack(&server, "--table public.item");
    let copy = format!("repack.table_{}", server.sql("SELECT 'item'::regclass::oid"));
    server.wait_for(&format!("to_regclass('{copy}') IS NOT NULL"));
    // A later write can reach the copy only by way of the trigger.
    let stock = server.sql("SELECT stock FROM item WHERE id = 1");
    server.wait_for(&format!("(SELECT stock FROM {copy} WHERE id = 1) > {stock}"));
    // Longer than a lease, so only observations of the trigger can have kept it open.
    gate.assert_never_closes_within(Duration::from_secs(6));
    assert_eq!(server.sql(triggers), "repack_trigger");

    transaction.finish().succeeded();
    repack.finish().says(0, "repacking table \"public.item\"");
    writer.finish(&server);
    assert_ne!(file_of(&server, "item"), file);
    assert!(size_of(&server, "item") < size / 2);
    assert_eq!(server.sql(triggers), "");
    gate.assert_never_closes_within(Duration::ZERO);
}

#[test]
#[ignore = "needs scripts/test --extensions"]
fn pg_repack_rebuilds_only_the_indexes_and_the_gate_never_closes() {
    let server = bloated_store();
    let gate = capture_and_serve(&server);
    let (table_file, index_files) = (file_of(&server, "item"), INDEXES.map(|index| file_of(&server, index)));
    let indexes = "SELECT count(*) FROM pg_index WHERE indrelid = 'item'::regclass";
    let writer = Writer::start(&server);

    // pg_repack builds a copy of each index concurrently, and a snapshot holds up the last phase of each build.
    let take_snapshot = || server.hold("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    let mut snapshot = take_snapshot();
    let mut repack = pg_repack(&server, "--table public.item --only-indexes");
    for (built, index) in INDEXES.into_iter().enumerate() {
        server.wait_for(&format!(
            "EXISTS (SELECT FROM pg_stat_progress_create_index
                     WHERE phase = 'waiting for old snapshots' AND current_locker_pid <> 0
                       AND index_relid = to_regclass('index_' || '{index}'::regclass::oid))"
        ));
        assert_eq!(server.sql(&format!("{indexes} AND indisvalid")), (INDEXES.len() + built).to_string());
        gate.assert_never_closes_within(Duration::ZERO);

        // This build has already chosen the snapshots that it waits for, so a new one holds up only the next.
        let next = take_snapshot();
        snapshot.finish().succeeded();
        snapshot = next;
    }

    snapshot.finish().succeeded();
    repack.finish().says(0, "repacking index \"public.item_stock\"");
    writer.finish(&server);
    for (index, file) in INDEXES.into_iter().zip(index_files) {
        assert_ne!(file_of(&server, index), file, "{index}");
    }
    assert_eq!(file_of(&server, "item"), table_file);
    assert_eq!(server.sql(indexes), INDEXES.len().to_string());
    gate.assert_never_closes_within(Duration::ZERO);
}

/// A store with the table `event`, which is partitioned by time and has no partitions yet.
fn partitioned_store() -> Postgres {
    store(
        "CREATE SCHEMA partman;
         CREATE EXTENSION pg_partman SCHEMA partman;
         GRANT ALL ON SCHEMA partman TO owner;
         GRANT ALL ON ALL TABLES IN SCHEMA partman TO owner;
         GRANT EXECUTE ON ALL ROUTINES IN SCHEMA partman TO owner;
         SET ROLE owner;
         CREATE TABLE event (id bigserial, at timestamptz NOT NULL, note text, PRIMARY KEY (id, at))
           PARTITION BY RANGE (at);
         CREATE INDEX event_note ON event (note)",
    )
}

/// Has pg_partman make a default partition, and one for each day from ten days ago to four days ahead.
fn create_parent(server: &Postgres) {
    let call =
        "SELECT partman.create_parent(p_parent_table => 'public.event', p_control => 'at', p_interval => '1 day',
                                             p_start_partition => (now() - interval '10 days')::text)";
    assert_eq!(sql_as("owner", server, call), "t");
}

/// Inserts an event as the runtime role, this many days from now, and gives the partition that took it.
#[track_caller]
fn insert_event(server: &Postgres, days: i32) -> String {
    let insert = format!("INSERT INTO event (at) VALUES (now() + interval '{days} days') RETURNING tableoid::regclass");
    sql_as("app", server, &insert)
}

fn count_partitions(server: &Postgres) -> u32 {
    server.sql("SELECT count(*) FROM pg_inherits WHERE inhparent = 'event'::regclass").parse().unwrap()
}

#[test]
#[ignore = "needs scripts/test --extensions"]
fn pg_partman_makes_the_first_partitions_and_then_more_and_the_gate_never_closes() {
    let server = partitioned_store();
    let gate = capture_and_serve(&server);

    create_parent(&server);
    assert_ne!(insert_event(&server, 3), "event_default");
    gate.assert_never_closes_within(Duration::ZERO);

    // Maintenance keeps four partitions ahead of the newest row.
    let before = count_partitions(&server);
    sql_as("owner", &server, "SELECT partman.run_maintenance()");
    assert!(count_partitions(&server) > before);
    assert_ne!(insert_event(&server, 6), "event_default");
    gate.assert_never_closes_within(Duration::ZERO);
}

#[test]
#[ignore = "needs scripts/test --extensions"]
fn pg_partman_detaches_and_keeps_old_partitions_and_the_gate_never_closes() {
    let server = partitioned_store();
    create_parent(&server);
    let gate = capture_and_serve(&server);
    let [old, current] = [-8, 0].map(|days| insert_event(&server, days));

    sql_as("owner", &server, "UPDATE partman.part_config SET retention = '5 days'; SELECT partman.run_maintenance()");
    // The old partition is now an ordinary table in the contract's schema, and still has its row.
    assert_eq!(server.sql(&format!("SELECT relispartition FROM pg_class WHERE oid = 'public.{old}'::regclass")), "f");
    assert_eq!(server.sql(&format!("SELECT count(*) FROM {old}")), "1");
    assert_eq!(sql_as("app", &server, "SELECT tableoid::regclass FROM event"), current);
    assert_ne!(insert_event(&server, 0), "event_default");
    gate.assert_never_closes_within(Duration::ZERO);
}
