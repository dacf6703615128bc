//! Promotions, stale primaries, restored backups and addresses that move.

use std::{fs, time::Duration};

use crate::lab::{ControlCore, Fleet, Proxy, Shop, code_of, eventually};

/// The lines that `explain` offers for the overrides file.
pub fn acceptance(explained: &str) -> String {
    let lines: Vec<&str> = explained.lines().skip_while(|line| line.trim() != "[accepted_timeline]").take(4).collect();
    assert_eq!(lines.len(), 4, "{explained}");
    lines.join("\n")
}

#[test]
fn an_unfenced_old_primary_closes_the_gate_and_never_counts_again() {
    let shop = Shop::new();
    let (old, new) = (&shop.server, shop.server.standby("standby"));
    let gate = shop.serve_through(&[old.address(), new.address()], "");
    new.promote();
    let verdict = gate.wait_for_kind("several_primaries");
    assert_eq!(
        (code_of(&verdict), &verdict["findings"][0]["object"]),
        ("topology_unsafe".to_owned(), &format!("host {}", old.address()).into())
    );
    old.stop("fast");
    gate.wait_for_timeline(2);

    new.stop("fast");
    old.start();
    assert_eq!(code_of(&gate.wait_for_kind("timeline_behind")), "topology_unsafe");
    old.stop("fast");
    new.start();
    gate.wait_for_timeline(2);
}

#[test]
fn a_backup_restored_on_purpose_is_accepted_once_by_pasting_what_explain_prints() {
    let shop = Shop::new();
    let backup = shop.server.backup(&format!("-d {}", shop.server.url("postgres")));
    let promoted = shop.server.standby("standby");
    shop.server.stop("fast");
    promoted.promote();
    let (address, overrides) = (Proxy::to(&promoted.address()), shop.server.path("overrides.toml"));
    let gate =
        shop.serve_through(std::slice::from_ref(&address.address), &format!("--overrides {}", overrides.display()));
    let mut fleet = Fleet::open(&[&gate.grpc]);

    promoted.stop("fast");
    backup.start();
    address.switch_to(&backup.address());
    gate.wait_for_kind("timeline_behind");
    let lines = acceptance(&gate.run("explain").stdout);

    fs::write(&overrides, lines.replace("timeline =", "timelime =")).unwrap();
    eventually("the mistake is logged", || {
        gate.process.stderr().contains("overrides.toml: line 3: unknown field `timelime`")
    });
    assert_eq!(gate.code(), "topology_unsafe");
    fs::write(&overrides, format!("\u{feff}{}", lines.replace('\n', "\r\n"))).unwrap();
    gate.wait_for_timeline(1);
    fleet.assert_story("opened 2, ended, opened 1");

    // The acceptance is still in the file at the next failover.
    let successor = backup.standby("successor");
    successor.promote();
    address.switch_to(&successor.address());
    fleet.assert_story("opened 2, ended, opened 1, ended, opened 2");
    address.switch_to(&backup.address());
    gate.wait_for_kind("timeline_behind");
}

#[test]
fn an_address_that_switches_is_followed_though_old_sessions_live_on() {
    let shop = Shop::new();
    let standby = shop.server.standby("standby");
    let address = Proxy::to(&shop.server.address());
    let gate = shop.serve_through(std::slice::from_ref(&address.address), "");
    address.switch_to(&standby.address());
    gate.wait_for("server_not_writable_primary");
    standby.promote();
    gate.wait_for_timeline(2);
    // The catalog must come from the new server too, and not from a pooled connection to the old.
    standby.sql("CREATE TABLE shop.stranger ()");
    gate.wait_for("schema_contract_invalid");
}

#[test]
fn a_promoted_standby_that_lacks_the_last_migration_is_refused_until_it_is_migrated() {
    let core = ControlCore::at(1);
    let standby = core.server.standby("standby");
    standby.stop("fast");
    core.migrate("up").succeeded();
    core.grant(2);
    let gate = core.serve(&[core.server.address(), standby.address()], "");
    gate.wait_for_timeline(1);

    core.server.stop("immediate");
    standby.start();
    standby.promote();
    assert_eq!(code_of(&gate.wait_for_kind("migration_behind")), "migration_history_invalid");
    let core = ControlCore { server: standby };
    core.migrate("up").succeeded();
    core.grant(2);
    gate.wait_for_timeline(2);
}

#[test]
fn hosts_of_two_clusters_in_one_url_are_unsafe_whatever_their_roles() {
    let (shop, stranger) = (Shop::new(), Shop::new());
    let strangers_standby = stranger.server.standby("standby");
    for other in [&strangers_standby, &stranger.server] {
        other.stop("fast");
        let gate = shop.serve_through(&[shop.server.address(), other.address()], "");
        other.start();
        assert_eq!(code_of(&gate.wait_for_kind("several_clusters")), "topology_unsafe");
        other.stop("fast");
        gate.wait_for("ready");
    }
}

#[test]
fn one_primary_under_two_addresses_is_one_primary() {
    let shop = Shop::new();
    let alias = Proxy::to(&shop.server.address());
    shop.serve_through(&[shop.server.address(), alias.address.clone()], "")
        .assert_never_closes_within(Duration::from_millis(300));
}
