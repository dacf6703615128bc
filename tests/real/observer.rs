//! The observer and monitor, when the database is down, slow, locked or busy.

use std::time::{Duration, Instant};

use crate::lab::{Flow, Gate, Proxy, Running, Shop, readygate, statement_in};

const LEASE: Duration = Duration::from_secs(2);

#[test]
fn serve_starts_while_the_database_is_down_and_waits_for_it() {
    let shop = Shop::new();
    shop.server.stop("fast");
    let arguments = format!("--database-url {} --contract {}", shop.server.url("shop_auditor"), shop.contract);
    let gate = Gate::serve("shop@2", &arguments);
    let mut waiting = Running::of(readygate(&format!("check --wait 30s {arguments}")));
    assert_eq!((gate.code().as_str(), gate.get("/livez").0), ("unavailable", 200));
    shop.server.start();
    gate.wait_for("ready");
    waiting.finish().says(0, "shop@2 is ready");
}

#[test]
fn a_query_that_times_out_or_a_lost_connection_closes_the_gate_until_it_recovers() {
    let shop = Shop::new();
    let proxy = Proxy::to(&shop.server.address());
    let gate = shop.serve_through(std::slice::from_ref(&proxy.address), "--lease 3s");
    for (flow, kind) in [(Flow::Swallow, "host_silent"), (Flow::Cut, "connection_lost")] {
        proxy.set(flow);
        gate.watch().json_until(|reply| {
            reply["verdict"]["code"] == "unavailable" && reply["verdict"]["findings"][0]["kind"] == kind
        });
        proxy.set(Flow::Pass);
        gate.wait_for("ready");
    }
}

#[test]
fn a_locked_history_table_is_doubt_that_ends_the_lease() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let mut holder = shop.server.hold("LOCK TABLE shop.schema_migrations IN ACCESS EXCLUSIVE MODE");
    crate::lab::eventually("the lock is noticed", || {
        gate.run("explain").stdout.contains("Still ready on the last complete observation")
    });
    // A subject that is first asked about now has the same lease.
    assert_eq!(gate.code_for("shop@2/shop_app"), "ready");
    gate.wait_for("unavailable");
    assert_eq!(gate.check().findings(), ["lock_held table shop.schema_migrations"]);
    holder.finish();
    gate.wait_for("ready");
}

#[test]
fn a_cold_start_under_a_lock_is_not_ready_but_still_sees_drift() {
    let shop = Shop::new();
    let mut holder = shop.server.hold("LOCK TABLE shop.orders IN ACCESS EXCLUSIVE MODE");
    assert_eq!(shop.check().findings(), ["lock_held definitions in schema shop"]);
    let gate = Gate::serve(
        "shop@2",
        &format!("--database-url {} --contract {}", shop.server.url("shop_auditor"), shop.contract),
    );
    assert_eq!(gate.code(), "unavailable");
    shop.server.sql("GRANT DELETE ON shop.customers TO shop_app");
    gate.wait_for("runtime_role_invalid");
    shop.server.sql("REVOKE DELETE ON shop.customers FROM shop_app");
    holder.finish();
    gate.wait_for("ready");
}

#[test]
fn a_catalog_that_never_stops_moving_closes_nothing() {
    let shop = Shop::new();
    let gate = shop.serve("--lease 3s");
    let mut churn = shop.server.session("postgres", "shop");
    churn.send(
        "DO $$ BEGIN LOOP
           TRUNCATE shop.\"订单 Notes\"; COMMIT;
           CREATE TABLE shop.readings_rest PARTITION OF shop.readings DEFAULT; COMMIT;
           EXECUTE format('CREATE SCHEMA %I; CREATE ROLE %1$I; GRANT SELECT ON shop.orders TO %1$I', gen_random_uuid()); COMMIT;
           PERFORM pg_sleep(0.02);
           DROP TABLE shop.readings_rest; COMMIT;
         END LOOP; END $$;",
    );
    gate.assert_never_closes_within(Duration::from_secs(4));
    assert!(churn.is_running(), "{}", churn.stderr());
}

#[test]
fn an_object_replaced_by_its_equal_in_one_transaction_is_never_drift() {
    let shop = Shop::new();
    // On a slow machine every reading may be torn, which is doubt, and must not outlast the lease.
    let gate = shop.serve("--lease 60s");
    for _ in 0..40 {
        shop.server.sql(
            "SET search_path = shop; BEGIN;
             ALTER DOMAIN email RENAME TO former; CREATE DOMAIN email AS text CONSTRAINT email_has_at CHECK (VALUE LIKE '%@%');
             ALTER TABLE customers ALTER email TYPE email; DROP DOMAIN former;
             DROP INDEX customers_name_idx; CREATE INDEX customers_name_idx ON customers (lower(name));
             COMMIT; SELECT pg_sleep(random() / 10)",
        );
    }
    gate.assert_never_closes_within(Duration::ZERO);
}

#[test]
fn no_caller_causes_a_catalog_read() {
    let shop = Shop::new();
    shop.server.set("log_statement", "all");
    let gate = shop.serve("--lease 2s");
    gate.assert_never_closes_within(LEASE);
    let readings = || shop.server.log().matches(statement_in("catalog/relations/read.sql")).count();
    let before = readings();
    assert!(before > 0);
    for number in 0..50 {
        gate.code_for(&format!("shop@2/role{number}"));
        gate.run("explain").succeeded();
    }
    assert_eq!(readings(), before);
}

#[test]
fn a_password_is_seen_to_expire_although_no_transaction_ends() {
    let shop = Shop::new();
    shop.server.set("autovacuum", "off");
    shop.server.sql("ALTER ROLE shop_app VALID UNTIL '2999-01-01'");
    let gate = shop.serve("");
    gate.assert_never_closes_within(Duration::from_secs(1));
    // No digest shows this change, since the password is valid both before and after.
    shop.server.sql("SELECT format('ALTER ROLE shop_app VALID UNTIL %L', now() + '3 s') \\gexec");
    let changed = Instant::now();
    gate.wait_for_kind("role_cannot_log_in");
    assert!(changed.elapsed() < Duration::from_secs(20), "only the full reading found it");
}

#[test]
fn a_restart_is_a_new_epoch() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let before = gate.check().json();
    shop.server.tool("pg_ctl", "restart -D data -l log -m fast");
    let after = gate.wait_for("ready");
    let restarted: i64 = after["epoch"]["startedUnixMicros"].as_str().unwrap().parse().unwrap();
    assert!(restarted > before["epoch"]["started_unix_micros"].as_i64().unwrap());
}
