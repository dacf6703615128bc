//! A login that is refused says nothing of the database while an older session still answers.

use std::{fs, time::Duration};

use rustix::process::{Pid, Signal, kill_process};

use crate::lab::{Gate, Postgres, Proxy, Shop, code_of, eventually};

const LEASE: Duration = Duration::from_secs(3);

fn assert_drift_is_still_seen(shop: &Shop, gate: &Gate) {
    shop.server.sql("CREATE TABLE shop.stranger ()");
    assert_eq!(gate.outcome_after(Duration::ZERO), "schema_contract_invalid");
}

#[test]
fn whatever_refuses_readygates_own_login_is_only_a_warning() {
    let shop = Shop::new();
    let rules = shop.server.path("data/pg_hba.conf");
    let trusting = fs::read(&rules).unwrap();
    let refusals: [&dyn Fn(); 4] = [
        // With no server to ask, this fails through the same path as PAM and LDAP, which not every build has.
        &|| shop.server.authenticate_by("shop_auditor", "ident"),
        &|| shop.server.authenticate_by("shop_auditor", "reject"),
        &|| drop(shop.server.sql("ALTER ROLE shop_auditor NOLOGIN")),
        &|| {
            drop(
                shop.server
                    .sql("GRANT CONNECT ON DATABASE shop TO shop_app; REVOKE CONNECT ON DATABASE shop FROM PUBLIC"),
            )
        },
    ];
    for refuse in refusals {
        let gate = shop.serve("--lease 3s");
        refuse();
        assert_eq!(code_of(&gate.wait_for_kind("login_refused")), "ready");
        gate.assert_never_closes_within(LEASE);
        assert_drift_is_still_seen(&shop, &gate);

        fs::write(&rules, &trusting).unwrap();
        shop.server.sql("DROP TABLE shop.stranger; ALTER ROLE shop_auditor LOGIN; SELECT pg_reload_conf()");
    }
}

#[test]
fn an_address_that_now_leads_to_a_server_without_the_role_or_the_database_closes_the_gate() {
    let (shop, stranger) = (Shop::new(), Postgres::new());
    for (preparation, kind) in [
        ("SELECT", "login_refused"),
        ("CREATE ROLE shop_auditor LOGIN", "database_unknown"),
        ("CREATE DATABASE shop; REVOKE CONNECT ON DATABASE shop FROM PUBLIC", "login_refused"),
    ] {
        stranger.sql(preparation);
        let proxy = Proxy::to(&shop.server.address());
        let gate = shop.serve_through(std::slice::from_ref(&proxy.address), "--lease 10m");
        proxy.switch_to(&stranger.address());
        assert_eq!(code_of(&gate.wait_for_kind(kind)), "unavailable");
    }
}

#[test]
fn with_no_slot_to_spare_a_stalled_session_is_used_again_and_one_is_enough() {
    let shop = Shop::new();
    let gate = shop.serve("--lease 8s");
    shop.server.sql("ALTER ROLE shop_auditor CONNECTION LIMIT 0");
    gate.wait_for_kind("connection_slots_full");
    let _busy = shop.server.repeat("PERFORM pg_current_xact_id(), pg_sleep(0.05)");

    let sessions = shop.server.sql(
        "SELECT pid FROM pg_stat_activity WHERE usename = 'shop_auditor' AND state IS NOT NULL ORDER BY backend_start",
    );
    let sessions: Vec<Pid> = sessions.lines().map(|pid| Pid::from_raw(pid.parse().unwrap()).unwrap()).collect();
    // One of them may be a login that was just being refused.
    let signal_all = |signal| sessions.iter().filter(|pid| kill_process(**pid, signal).is_ok()).count();
    assert!(signal_all(Signal::STOP) >= 2);
    eventually("it has given up waiting", || gate.run("explain").stdout.contains("host silent"));
    signal_all(Signal::CONT);
    gate.assert_never_closes_within(Duration::from_secs(4));
    assert_drift_is_still_seen(&shop, &gate);
}

#[test]
fn a_login_that_is_allowed_one_session_is_ready() {
    let shop = Shop::new();
    shop.server.sql("ALTER ROLE shop_auditor CONNECTION LIMIT 1");
    let gate = shop.serve("");
    shop.server.sql("TRUNCATE shop.order_events");
    gate.assert_never_closes_within(LEASE);
    assert_drift_is_still_seen(&shop, &gate);
}

#[test]
fn grants_that_are_revoked_and_given_again_within_a_lease_close_nothing() {
    let shop = Shop::new();
    let gate = shop.serve("--lease 20s");
    shop.server.sql("REVOKE ALL ON ALL TABLES IN SCHEMA shop FROM shop_auditor");
    eventually("it cannot read the history", || gate.run("explain").stdout.contains("auditor grant missing"));
    shop.server.sql("GRANT SELECT ON shop.schema_migrations, shop.schema_capabilities TO shop_auditor");
    gate.assert_never_closes_within(Duration::ZERO);
}
