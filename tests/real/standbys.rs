//! Standbys matter only when commits wait for them.

use std::time::Duration;

use rustix::process::Signal;

use crate::lab::{Flow, Proxy, Shop, code_of, eventually};

const LEASE: Duration = Duration::from_secs(3);

#[test]
fn a_standby_that_is_down_slow_or_frozen_is_a_warning_that_delays_nothing() {
    let shop = Shop::new();
    let standby = shop.server.standby("standby");
    let link = Proxy::to(&standby.address());
    // Shorter than the deadline for a silent host: if the primary's probe waited for that, the lease would lapse.
    let lease = Duration::from_millis(1900);
    let gate = shop.serve_through(&[link.address.clone(), shop.server.address()], "--lease 1900ms");
    let is_only_a_warning = |kind| {
        assert_eq!(code_of(&gate.wait_for_kind(kind)), "ready");
        gate.assert_never_closes_within(lease);
    };
    link.set(Flow::Hold);
    is_only_a_warning("host_silent");
    link.set(Flow::Pass);
    standby.stop("immediate");
    is_only_a_warning("connection_lost");
    standby.start();
    standby.signal_all(Signal::STOP);
    is_only_a_warning("host_silent");
    shop.server.sql("CREATE TABLE shop.stranger ()");
    assert_eq!(gate.outcome_after(Duration::ZERO), "schema_contract_invalid");
}

#[test]
fn a_synchronous_standby_that_restarts_within_a_lease_closes_nothing() {
    let shop = Shop::new();
    let standby = shop.server.standby("standby");
    shop.server.set("synchronous_standby_names", "standby");
    let gate = shop.serve("--lease 20s");
    standby.stop("fast");
    eventually("its absence is noticed", || gate.run("explain").stdout.contains("synchronous standby missing"));
    standby.start();
    gate.assert_never_closes_within(Duration::ZERO);
}

#[test]
fn an_absent_standby_matters_only_if_the_roles_commits_wait() {
    let shop = Shop::new();
    let gate = shop.serve("--lease 3s");
    shop.server.set("synchronous_commit", "local");
    shop.server.set("synchronous_standby_names", "absent");
    gate.assert_never_closes_within(LEASE);

    shop.server.sql("ALTER ROLE shop_app SET synchronous_commit = on");
    assert_eq!(code_of(&gate.wait_for_kind("synchronous_standby_missing")), "topology_unsafe");
    shop.server.sql("ALTER ROLE shop_app SET synchronous_commit = off");
    shop.server.set("synchronous_commit", "on");
    gate.wait_for("ready");
    shop.server.try_sql("shop_app", "shop", "UPDATE shop.orders SET note = 'commits'").succeeded();
}

#[test]
fn first_and_any_lists_need_as_many_of_their_names_as_they_say() {
    let shop = Shop::new();
    let _standbys = ["east", "west-2"].map(|name| shop.server.standby(name));
    let gate = shop.serve("--lease 1s");
    for (names, code) in [
        (r#"FIRST 2 (north, EAST, "west-2")"#, "ready"),
        ("FIRST 2 (north, east)", "topology_unsafe"),
        ("ANY 1 (north, east)", "ready"),
        ("ANY 3 (*)", "topology_unsafe"),
        ("ANY 2 (*)", "ready"),
        ("north, south", "topology_unsafe"),
    ] {
        shop.server.set("synchronous_standby_names", names);
        gate.wait_for(code);
        if code == "ready" {
            assert_eq!(shop.check().code(), "ready", "{names}");
            shop.server.sql("UPDATE shop.orders SET note = 'commits'");
        }
    }
}

#[test]
fn a_paused_standby_is_given_away_by_the_commits_that_wait_for_it() {
    let shop = Shop::new();
    shop.server.sql("GRANT pg_read_all_stats TO shop_auditor");
    let standby = shop.server.standby("standby");
    shop.server.set("synchronous_commit", "remote_apply");
    shop.server.set("synchronous_standby_names", "standby");
    let gate = shop.serve("--lease 2s");
    standby.sql("SELECT pg_wal_replay_pause()");
    standby.wait_for("pg_get_wal_replay_pause_state() = 'paused'");
    let mut writer = shop.server.session("shop_app", "shop");
    writer.send("UPDATE shop.orders SET note = 'waits';");
    assert_eq!(code_of(&gate.wait_for_kind("synchronous_commit_stalled")), "topology_unsafe");
    standby.sql("SELECT pg_wal_replay_resume()");
    writer.finish().succeeded();
    gate.wait_for("ready");
}
