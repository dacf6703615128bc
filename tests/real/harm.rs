//! What watching must never do to the database: hold locks, fill the lock table or the log, or read without need.

use std::{fs, time::Duration};

use crate::lab::{Flow, Gate, PATIENCE, Postgres, Proxy, Shop, USE_UP_OIDS, eventually, statement_in};

#[test]
fn a_link_that_stalls_while_texts_are_sent_does_not_hold_up_a_migration() {
    // The view is the only text in its schema, and is larger than the sockets' buffers.
    let columns: Vec<String> = (0..60).map(|n| format!("coalesce(note, '{}') AS c{n}", "x".repeat(200_000))).collect();
    let view =
        format!("RESET ROLE; CREATE SCHEMA wide; CREATE VIEW wide.v AS SELECT {} FROM shop.orders", columns.join(", "));
    let shop = Shop::on(Postgres::new(), &view);
    let contract = shop.server.path("wide.toml").display().to_string();
    fs::write(
        &contract,
        "format = 1\nname = 'wide'\nversion = '1'\npostgresql = { min = 16, max = 18 }\nschemas = ['wide']",
    )
    .unwrap();
    let proxy = Proxy::to(&shop.server.address());
    let tripwire = proxy.tripwire(statement_in("catalog/sql/deparse.sql"), 0);
    let url = format!("postgresql://shop_auditor@{}/shop", proxy.address);
    let _gate = Gate::serve("wide@1", &format!("--database-url {url} --contract {contract}"));
    assert!(tripwire.is_reached_within(PATIENCE));
    proxy.set(Flow::Hold);
    drop(tripwire);
    shop.server.wait_for(
        "EXISTS (SELECT FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE wait_event = 'ClientWrite' AND relation = 'shop.orders'::regclass)",
    );
    // Shorter than the limit that only PostgreSQL 17 and later have.
    shop.server.sql("SET lock_timeout = '12s'; ALTER TABLE shop.orders ADD extra int");
}

#[test]
fn views_over_more_tables_than_the_lock_table_holds_are_read() {
    let server = Postgres::new();
    server.configure("max_connections = 12\nmax_locks_per_transaction = 10\nmax_wal_senders = 0");
    server.tool("pg_ctl", "restart -D data -l log");
    let shop = Shop::on(
        server,
        "CREATE SCHEMA facts;
         SELECT format('CREATE TABLE facts.t%s ()', n) FROM generate_series(0, 2999) n \\gexec
         SELECT format('CREATE VIEW shop.v%s AS %s', n / 20, string_agg('TABLE facts.t' || n, ' UNION ALL '))
         FROM generate_series(0, 2999) n GROUP BY n / 20 \\gexec",
    );
    assert_eq!(shop.check().code(), "ready");
    assert!(!shop.server.log().contains("out of shared memory"));
}

/// Runs for long enough to see several fresh logins, once the change has been seen.
fn errors_and_rollbacks_in_a_steady_state(shop: &Shop, gate: &Gate, kind: &str) -> (usize, String) {
    gate.wait_for_kind(kind);
    let looks = format!("observation_duration_seconds_count{{host=\"{}\"}}", shop.server.address());
    let wait_for_looks = |more: f64| {
        let goal = gate.metric(&looks) + more;
        eventually("it has looked again", || gate.metric(&looks) >= goal);
    };
    let errors = || shop.server.log().matches("ERROR:").count();
    wait_for_looks(10.0);
    let before = errors();
    shop.server.sql("SELECT pg_current_xact_id()");
    wait_for_looks(25.0);
    (errors() - before, shop.server.sql("SELECT xact_rollback FROM pg_stat_database WHERE datname = 'shop'"))
}

#[test]
fn no_steady_state_causes_errors_or_rollbacks() {
    let shop = Shop::new();
    for (change, kind) in [
        ("DROP SCHEMA shop CASCADE", "history_table_missing"),
        ("ALTER TABLE shop.schema_migrations DROP dialect", "history_unreadable"),
        ("REVOKE USAGE ON SCHEMA shop FROM shop_auditor", "auditor_grant_missing"),
        ("ALTER TABLE shop.schema_capabilities ENABLE ROW LEVEL SECURITY", "object_changed"),
        (
            "REVOKE EXECUTE ON FUNCTION pg_current_wal_flush_lsn, pg_walfile_name, pg_control_system FROM PUBLIC",
            "timeline_unknown",
        ),
        // As where a cloud has a function of its own in this one's place.
        (
            "ALTER FUNCTION pg_current_wal_lsn RENAME TO original;
             CREATE FUNCTION pg_catalog.pg_current_wal_lsn() RETURNS pg_lsn LANGUAGE plpgsql AS 'BEGIN RAISE feature_not_supported; END'",
            "timeline_unknown",
        ),
    ] {
        shop.server.reset_to("pristine");
        let gate = shop.serve("");
        shop.server.sql(change);
        assert_eq!(errors_and_rollbacks_in_a_steady_state(&shop, &gate, kind), (0, "0".to_owned()), "{change}");
    }
}

#[test]
fn a_catalog_that_is_revoked_is_not_asked_for_again_and_again() {
    let shop = Shop::new();
    for catalog in ["pg_database", "pg_trigger"] {
        shop.server.reset_to("pristine");
        let gate = shop.serve("--lease 2s");
        shop.server.sql(&format!("REVOKE SELECT ON {catalog} FROM PUBLIC"));
        assert_eq!(errors_and_rollbacks_in_a_steady_state(&shop, &gate, "auditor_grant_missing").0, 0, "{catalog}");
        shop.server.sql(&format!("GRANT SELECT ON {catalog} TO shop_auditor"));
        gate.wait_for("ready");
    }
}

#[test]
fn a_lock_that_is_held_for_long_is_not_waited_for_again_and_again() {
    let shop = Shop::new();
    for table in ["schema_migrations", "orders"] {
        let mut holder = shop.server.hold(&format!("LOCK TABLE shop.{table}"));
        let gate = Gate::serve("shop@2", &shop.serve_arguments());
        assert_eq!(errors_and_rollbacks_in_a_steady_state(&shop, &gate, "lock_held").0, 0, "{table}");
        holder.finish();
        gate.wait_for("ready");
    }
}

#[test]
fn only_the_partitions_of_a_slice_that_changed_are_read_again() {
    let partition =
        |n| format!("CREATE TABLE shop.hits_{n} PARTITION OF shop.hits FOR VALUES IN ({n}); {USE_UP_OIDS};");
    let partitions: String = (0..10).map(partition).collect();
    let shop = Shop::on(
        Postgres::new(),
        &format!("CREATE TABLE shop.hits (n int) PARTITION BY LIST (n); {USE_UP_OIDS}; {partitions}"),
    );
    shop.server.set("log_statement", "all");
    let gate = shop.serve("");
    // The second reading, which follows the first, is of everything.
    gate.assert_never_closes_within(Duration::from_secs(2));
    let oid = |n| shop.server.sql(&format!("SELECT 'shop.hits_{n}'::regclass::oid"));
    let oids: Vec<String> = (0..10).map(oid).collect();
    for (change, expected) in [
        ("CREATE FUNCTION public.f() RETURNS int RETURN 1", vec![]),
        ("CREATE VIEW public.v AS SELECT 1; CREATE ROLE newcomer; CREATE SCHEMA elsewhere", vec![]),
        ("TRUNCATE shop.hits_4", vec![4]),
        ("CREATE TABLE shop.hits_rest PARTITION OF shop.hits FOR VALUES IN (-1)", vec![]),
    ] {
        let earlier = shop.server.log().len();
        shop.server.sql(change);
        gate.assert_never_closes_within(Duration::from_secs(1));
        let log = shop.server.log().split_off(earlier);
        let parameters: Vec<&str> = log.lines().filter(|line| line.contains("arameters: ")).collect();
        let is_read =
            |n: &usize| parameters.iter().any(|line| line.split([',', '{', '}']).any(|word| word == oids[*n]));
        assert_eq!((0..10).filter(is_read).collect::<Vec<_>>(), expected, "{change}");
    }
}

#[test]
fn commits_that_change_no_catalog_cost_no_fingerprint_and_a_bloated_catalog_is_not_scanned() {
    let shop = Shop::new();
    shop.server.set("log_statement", "all");
    shop.server.set("autovacuum", "off");
    let _busy = shop.server.repeat("PERFORM txid_current(), pg_sleep(0.02)");
    let gate = shop.serve("");
    // How many digests and fingerprints there have been, once there have been five more of either.
    let five_more = || {
        let counts = || {
            let log = shop.server.log();
            ["digest", "fingerprint"].map(|file| log.matches(statement_in(&format!("catalog/sql/{file}.sql"))).count())
        };
        let before = counts();
        let since = || [0, 1].map(|which| counts()[which] - before[which]);
        eventually("it has looked again", || since().iter().any(|count| *count >= 5));
        since()
    };
    eventually("digests alone will do", || five_more()[1] == 0);

    let columns = Vec::from_iter((0..1500).map(|number| format!("c{number} int"))).join(",");
    shop.server.sql(&format!(
        "BEGIN; {} ROLLBACK",
        format!("CREATE TABLE public.wide ({columns}); DROP TABLE public.wide;").repeat(50)
    ));
    eventually("fingerprints have taken over", || five_more()[0] <= 2);
    gate.assert_never_closes_within(Duration::ZERO);
}
