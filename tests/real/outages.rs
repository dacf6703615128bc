//! Every way for a server to go away, and the things that only look like it.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::lab::{Fleet, Shop, code_of, eventually, is_unset};

/// Longer than any test waits, so that a closing cannot be the lease's doing.
const ENDLESS_LEASE: &str = "--lease 10m";

fn pid(digits: &str) -> Pid {
    Pid::from_raw(digits.parse().unwrap()).unwrap()
}

#[test]
fn every_mode_of_shutdown_closes_at_once_and_is_not_held_up_by_readygate() {
    let shop = Shop::new();
    let gate = shop.serve(ENDLESS_LEASE);
    for mode in ["fast", "immediate", "smart"] {
        shop.server.stop(mode);
        gate.wait_for("unavailable");
        shop.server.start();
        gate.wait_for("ready");
    }
}

#[test]
fn a_smart_shutdown_closes_while_other_sessions_still_hold_it_open() {
    let shop = Shop::new();
    let gate = shop.serve(ENDLESS_LEASE);
    let _application = shop.server.hold("SELECT 1");
    shop.server.tool("pg_ctl", "stop --no-wait -D data -m smart");
    assert_eq!(code_of(&gate.wait_for_kind("host_not_accepting")), "unavailable");
}

#[test]
fn a_killed_postmaster_closes_at_once() {
    let shop = Shop::new();
    let gate = shop.serve(ENDLESS_LEASE);
    kill_process(shop.server.postmaster().unwrap(), Signal::KILL).unwrap();
    gate.wait_for("unavailable");
    // It will not start while the dead postmaster is unreaped, or its children are still leaving.
    eventually("it starts again", || {
        shop.server.command("pg_ctl", "start -D data -l log").output().unwrap().status.success()
    });
    gate.wait_for("ready");
}

#[test]
fn a_crashed_backend_closes_for_as_long_as_recovery_takes() {
    let shop = Shop::new();
    let gate = shop.serve(ENDLESS_LEASE);
    let sessions = [(); 2].map(|()| shop.server.hold("SET application_name = victim"));
    let victims = shop.server.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'victim'");
    let (crashing, slow_to_leave) = victims.split_once('\n').unwrap();
    kill_process(pid(slow_to_leave), Signal::STOP).unwrap();
    kill_process(pid(crashing), Signal::KILL).unwrap();
    assert_eq!(code_of(&gate.wait_for_kind("host_not_accepting")), "unavailable");
    // The postmaster may have lost patience and killed it already.
    let _ = kill_process(pid(slow_to_leave), Signal::CONT);
    drop(sessions);
    gate.wait_for("ready");
}

#[test]
fn a_frozen_server_or_postmaster_closes_when_the_lease_ends() {
    let shop = Shop::new();
    let gate = shop.serve("--lease 3s");
    let postmaster = shop.server.postmaster().unwrap();
    let freezes: [&dyn Fn(); 2] =
        [&|| shop.server.signal_all(Signal::STOP), &|| kill_process(postmaster, Signal::STOP).unwrap()];
    for freeze in freezes {
        freeze();
        gate.wait_for("unavailable");
        gate.wait_for_kind("host_silent");
        shop.server.signal_all(Signal::CONT);
        gate.wait_for("ready");
    }
}

#[test]
fn the_loss_of_the_auditors_own_sessions_does_not_bounce_the_fleet() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let mut fleet = Fleet::open(&[&gate.grpc]);
    for _ in 0..5 {
        let ended = shop.server.sql("SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE usename = 'shop_auditor'; TRUNCATE shop.order_events");
        assert_ne!(ended, "0");
        gate.assert_never_closes_within(Duration::ZERO);
    }
    fleet.assert_story("opened 1");
}

#[test]
fn a_read_only_default_closes_until_it_is_switched_off() {
    let shop = Shop::new();
    let gate = shop.serve(ENDLESS_LEASE);
    shop.server.set("default_transaction_read_only", "on");
    assert_eq!(code_of(&gate.wait_for_kind("read_only")), "server_not_writable_primary");
    shop.server.set("default_transaction_read_only", "off");
    gate.wait_for("ready");
}

#[test]
fn full_connection_slots_are_a_warning_and_drift_is_still_seen() {
    let shop = Shop::new();
    shop.server.configure("max_connections = 12\nsuperuser_reserved_connections = 3");
    shop.server.tool("pg_ctl", "restart -D data -l log");
    let gate = shop.serve("--lease 3s");
    // Superusers may take the reserved slots, and leave none that readygate may.
    let crowd = [(); 8].map(|()| shop.server.hold("SELECT 1"));
    assert_eq!(code_of(&gate.wait_for_kind("connection_slots_full")), "ready");
    gate.assert_never_closes_within(Duration::from_secs(3));
    shop.server.sql("CREATE TABLE shop.stranger ()");
    gate.wait_for("schema_contract_invalid");
    drop(crowd);
    shop.server.sql("DROP TABLE shop.stranger");
    gate.watch()
        .json_until(|reply| reply["verdict"]["ready"] == true && is_unset(&reply["verdict"], "Verdict.warnings"));
}

#[test]
fn a_rotated_auditor_password_is_a_warning_while_its_session_lasts() {
    let shop = Shop::new();
    let gate = shop.serve("--lease 3s");
    shop.server.require_password("shop_auditor", "rotated");
    assert_eq!(code_of(&gate.wait_for_kind("password_refused")), "ready");
    gate.assert_never_closes_within(Duration::from_secs(3));
}

#[test]
fn without_the_wal_functions_the_timeline_is_unknown_and_replicas_still_run() {
    let shop = Shop::new();
    shop.server.sql("REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn, pg_walfile_name, pg_control_system FROM PUBLIC");
    let gate = shop.serve("");
    assert!(is_unset(&gate.wait_for_kind("timeline_unknown")["epoch"], "Epoch.timeline"));
    gate.run("explain").says(0, "topology    timeline unknown");
    let mut fleet = Fleet::open(&[&gate.grpc]);
    assert!(fleet.accepts_connection(&shop.server, "shop_app", "shop"));
}
