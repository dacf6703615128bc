//! Standbys matter only when commits wait for them.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::lab::{Fleet, Flow, Gate, Postgres, Proxy, Shop, code_of, eventually, free_port, is_unset};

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
    assert_eq!(gate.wait_for("topology_unsafe")["findings"][0]["kind"], "synchronous_standby_missing");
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
    assert_a_hanging_commit_closes(&shop, &gate, || drop(standby.sql("SELECT pg_wal_replay_resume()")));
}

/// Stops the standby's WAL receiver with its socket open, and gives its id.
fn freeze_receiver(standby: &Postgres) -> Pid {
    let receiver = Pid::from_raw(standby.sql("SELECT pid FROM pg_stat_wal_receiver").parse().unwrap()).unwrap();
    kill_process(receiver, Signal::STOP).unwrap();
    receiver
}

/// Has a commit hang until `resume`, and the gate close for it meanwhile.
fn assert_a_hanging_commit_closes(shop: &Shop, gate: &Gate, resume: impl FnOnce()) {
    let mut writer = shop.server.session("shop_app", "shop");
    writer.send("UPDATE shop.orders SET note = 'waits';");
    assert_eq!(gate.wait_for("topology_unsafe")["findings"][0]["kind"], "synchronous_commit_stalled");
    assert!(writer.is_running());
    resume();
    writer.finish().succeeded();
    gate.wait_for("ready");
}

#[test]
fn with_no_privilege_a_listed_standby_that_stops_receiving_or_replaying_closes_the_gate() {
    let shop = Shop::new();
    let standby = shop.server.standby("standby");
    shop.server.set("synchronous_standby_names", "*");
    let gate = shop.serve_through(&[shop.server.address(), standby.address()], "--lease 2s");
    standby.sql("SELECT pg_wal_replay_pause()");
    shop.server.sql("UPDATE shop.orders SET note = 'needs no replay'");
    gate.assert_never_closes_within(Duration::from_secs(4));
    assert!(is_unset(&gate.wait_for("ready"), "Verdict.warnings"));

    shop.server.sql("SET synchronous_commit = local; ALTER ROLE shop_app SET synchronous_commit = remote_apply");
    assert_a_hanging_commit_closes(&shop, &gate, || drop(standby.sql("SELECT pg_wal_replay_resume()")));

    shop.server.sql("ALTER ROLE shop_app RESET synchronous_commit");
    let receiver = freeze_receiver(&standby);
    assert_a_hanging_commit_closes(&shop, &gate, || kill_process(receiver, Signal::CONT).unwrap());
}

#[test]
fn a_standby_outside_the_url_is_a_warning_unless_its_slot_gives_it_away() {
    let shop = Shop::new();
    let standby = shop.server.standby("standby");
    shop.server.set("synchronous_standby_names", "standby");
    let gate = shop.serve("--lease 2s");
    assert_eq!(code_of(&gate.wait_for_kind("synchronous_standby_unseen")), "ready");

    shop.server.sql("SELECT pg_create_physical_replication_slot('standby')");
    standby.set("primary_slot_name", "standby");
    gate.watch()
        .json_until(|reply| reply["verdict"]["ready"] == true && is_unset(&reply["verdict"], "Verdict.warnings"));
    standby.signal_all(Signal::STOP);
    assert_a_hanging_commit_closes(&shop, &gate, || standby.signal_all(Signal::CONT));
}

#[test]
fn one_frozen_standby_of_a_quorum_closes_nothing() {
    let shop = Shop::new();
    let [east, west] = ["east", "west"].map(|name| shop.server.standby(name));
    shop.server.set("synchronous_standby_names", "ANY 1 (east, west)");
    let gate = shop.serve_through(&[shop.server.address(), east.address(), west.address()], "--lease 2s");
    freeze_receiver(&east);
    shop.server.sql("UPDATE shop.orders SET note = 'commits'");
    gate.assert_never_closes_within(Duration::from_secs(4));
}

#[test]
fn a_frozen_standby_that_the_primary_has_dropped_is_not_taken_for_the_synchronous_one() {
    let shop = Shop::new();
    let [_unlisted, listed] = ["unlisted", "listed"].map(|name| shop.server.standby(name));
    shop.server.set("synchronous_standby_names", "unlisted");
    shop.server.set("wal_sender_timeout", "3s");
    let gate = shop.serve_through(&[shop.server.address(), listed.address()], "--lease 2s");
    freeze_receiver(&listed);
    shop.server.sql("UPDATE shop.orders SET note = 'commits'");
    shop.server.wait_for("(SELECT count(*) FROM pg_stat_replication) = 1");
    gate.assert_never_closes_within(Duration::from_secs(4));
}

#[test]
fn a_server_that_hears_only_the_standby_leaves_the_fleet_to_one_that_hears_the_primary() {
    let shop = Shop::new();
    let standby = shop.server.standby("standby");
    let link = Proxy::to(&shop.server.address());
    let cut_off = shop.serve_through(&[link.address.clone(), standby.address()], "--lease 2s");
    let vouching = shop.serve("");
    let mut fleet = Fleet::open(&[&cut_off.grpc, &vouching.grpc]);
    link.set(Flow::Swallow);
    assert_eq!(code_of(&cut_off.wait_for_kind("host_silent")), "unavailable");
    assert!(!cut_off.run("explain").stdout.contains("Promote"));
    vouching.assert_never_closes_within(Duration::ZERO);
    fleet.assert_story("opened 1");
}

#[test]
fn a_server_that_starts_while_the_synchronous_standby_restarts_does_not_refuse() {
    let shop = Shop::new();
    let standby = shop.server.standby("standby");
    shop.server.set("synchronous_standby_names", "standby");
    let vouching = shop.serve("--lease 60s");
    let address = format!("127.0.0.1:{}", free_port());
    let mut fleet = Fleet::open(&[&vouching.grpc, &address]);
    standby.stop("fast");
    let starting = Gate::serve("shop@2", &format!("{} --lease 60s --listen {address}", shop.serve_arguments()));
    eventually("the clients have found it", || {
        starting.metric(r#"subscribers{contract="shop@2",ready="false"}"#) >= 3.0
    });
    assert_eq!(code_of(&starting.wait_for_kind("synchronous_standby_missing")), "unavailable");
    standby.start();
    starting.wait_for("ready");
    fleet.assert_story("opened 1");
}

#[test]
fn commits_that_each_wait_a_moment_are_not_taken_for_one_that_hangs() {
    let shop = Shop::new();
    shop.server.sql("GRANT pg_read_all_stats TO shop_auditor");
    let standby = shop.server.standby("standby");
    standby.set("recovery_min_apply_delay", "20ms");
    shop.server.set("synchronous_commit", "remote_apply");
    shop.server.set("synchronous_standby_names", "standby");
    let gate = shop.serve("--lease 2s");
    let _backfills = [1, 2].map(|id| shop.server.repeat(&format!("UPDATE shop.orders SET note = 'x' WHERE id = {id}")));
    gate.assert_never_closes_within(Duration::from_secs(5));
    assert_eq!(shop.check().code(), "ready");

    standby.sql("SELECT pg_wal_replay_pause()");
    standby.wait_for("pg_get_wal_replay_pause_state() = 'paused'");
    assert_eq!(shop.check().findings(), [format!("synchronous_commit_stalled host {}", shop.server.address())]);
    gate.wait_for("topology_unsafe");
}
