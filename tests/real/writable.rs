//! A primary is writable only if a write would commit.

use std::fs;

use crate::lab::{Finished, Shop, code_of, is_unset, readygate};

const WRITE: &str = "UPDATE shop.orders SET note = 'written'";

#[test]
fn running_out_of_transaction_ids_is_a_warning_and_then_a_closing() {
    let shop = Shop::new();
    let server = &shop.server;
    // A forgotten slot is the usual cause, and keeps autovacuum from mending it.
    server.configure("wal_level = logical");
    server.tool("pg_ctl", "restart -D data -l log");
    server.sql("SELECT pg_create_logical_replication_slot('forgotten', 'pgoutput')");
    let use_up = |segments: u32| {
        server.stop("fast");
        server.tool("pg_resetwal", &format!("-x {} -D data", segments << 20));
        server.tool("/bin/dd", &format!("if=/dev/zero of=data/pg_xact/{segments:04X} bs=256k count=1"));
        server.start();
    };
    use_up(1500);
    assert_eq!(shop.check().json()["warnings"], serde_json::json!([]));

    // One segment short of the limit.
    use_up(2045);
    server.try_sql("shop_app", "shop", WRITE).succeeded();
    assert_eq!(
        (shop.check().code(), &shop.check().json()["warnings"][0]["kind"]),
        ("ready".to_owned(), &"wraparound_near".into())
    );

    use_up(2046);
    server.try_sql("shop_app", "shop", WRITE).says(3, "wraparound");
    assert_eq!(shop.check().code(), "server_not_writable_primary");
    assert_eq!(shop.check().findings(), [format!("transaction_ids_exhausted host {}", server.address())]);
}

#[test]
fn a_setting_in_readygates_own_url_or_environment_neither_hides_nor_feigns_the_servers() {
    let shop = Shop::new();
    let check = |own: &str| {
        let option = format!("-c default_transaction_read_only={own}");
        let url = shop.server.url("shop_auditor");
        let in_url = format!("{url}?options={}", option.replace(' ', "%20").replace('=', "%3D"));
        let command = |url| readygate(&format!("check --json --database-url {url} --contract {}", shop.contract));
        [Finished::of(command(in_url)).code(), Finished::of(command(url).env("PGOPTIONS", &option)).code()]
    };
    assert_eq!(check("on"), ["ready"; 2]);
    shop.server.set("default_transaction_read_only", "on");
    for own in ["on", "off"] {
        assert_eq!(check(own), ["server_not_writable_primary"; 2], "{own}");
    }
}

#[test]
fn the_auditors_grants_take_away_a_setting_that_would_hide_the_servers() {
    let shop = Shop::new();
    shop.server.sql(
        "ALTER ROLE shop_auditor SET default_transaction_read_only = on;
         ALTER ROLE shop_auditor IN DATABASE shop SET default_transaction_read_only = on",
    );
    let gate = shop.serve("");
    assert_eq!(code_of(&gate.wait_for_kind("read_only_hidden")), "ready");
    let grants =
        Finished::of(readygate(&format!("grants --contract {} --auditor shop_auditor", shop.contract))).succeeded();
    shop.server.try_sql("shop_owner", "shop", &grants).says(0, "RESET default_transaction_read_only");
    shop.server.sql(&grants);
    shop.server.set("default_transaction_read_only", "on");
    assert_eq!(code_of(&gate.wait_for_kind("read_only")), "server_not_writable_primary");
}

mod lost_commits {
    use std::time::Duration;

    use super::*;
    use crate::{failover::acceptance, lab::Proxy};

    const MUCH: &str = "CREATE TABLE public.paid AS SELECT generate_series(1, 1000000)";

    #[test]
    fn a_snapshot_on_the_same_timeline_is_refused_even_after_catching_up_until_it_is_accepted() {
        let shop = Shop::new();
        let snapshot = shop.server.backup(&format!("-d {}", shop.server.url("postgres")));
        let (address, overrides) = (Proxy::to(&shop.server.address()), shop.server.path("overrides.toml"));
        let gate =
            shop.serve_through(std::slice::from_ref(&address.address), &format!("--overrides {}", overrides.display()));
        shop.server.sql(MUCH);
        gate.assert_never_closes_within(Duration::ZERO);
        let furthest = shop.server.sql("SELECT pg_current_wal_flush_lsn()");
        shop.server.stop("fast");
        snapshot.start();
        address.switch_to(&snapshot.address());
        assert_eq!(code_of(&gate.wait_for_kind("wal_rewound")), "topology_unsafe");

        snapshot.sql(&format!("{MUCH}; INSERT INTO public.paid TABLE public.paid"));
        snapshot.wait_for(&format!("pg_current_wal_flush_lsn() > '{furthest}'"));
        snapshot.stop("fast");
        gate.wait_for("unavailable");
        snapshot.start();
        gate.wait_for_kind("wal_rewound");
        fs::write(&overrides, acceptance(&gate.run("explain").stdout)).unwrap();
        gate.wait_for("ready");
    }

    #[test]
    fn a_crash_in_the_middle_of_a_record_is_no_rewind() {
        let shop = Shop::new();
        let gate = shop.serve("");
        for _ in 0..3 {
            // The WAL writer flushes only whole pages for a transaction that is still open.
            let _open = shop.server.hold("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 100000))");
            shop.server.wait_for("pg_current_wal_insert_lsn() - pg_current_wal_flush_lsn() < 8192");
            gate.wait_for("ready");
            gate.outcome_after(Duration::ZERO);
            shop.server.stop("immediate");
            gate.wait_for("unavailable");
            shop.server.start();
            assert!(is_unset(&gate.wait_for("ready"), "Verdict.warnings"));
        }
    }

    #[test]
    fn a_promotion_warns_only_if_the_standby_lacked_something() {
        for lags in [false, true] {
            let shop = Shop::new();
            let standby = shop.server.standby("standby");
            let overrides = shop.server.path("overrides.toml");
            let gate = shop.serve_through(
                &[shop.server.address(), standby.address()],
                &format!("--overrides {}", overrides.display()),
            );
            if lags {
                standby.stop("fast");
            }
            shop.server.sql(WRITE);
            gate.assert_never_closes_within(Duration::ZERO);
            shop.server.stop("fast");
            if lags {
                standby.start();
            }
            standby.promote();
            // So that the new timeline is past all that was seen on the old.
            standby.sql(MUCH);
            gate.wait_for_timeline(2);
            let explained = gate.run("explain").succeeded();
            assert_eq!(explained.contains("commits lost"), lags, "{explained}");
            if lags {
                fs::write(&overrides, acceptance(&explained)).unwrap();
                crate::lab::eventually("the warning ends", || {
                    !gate.run("explain").succeeded().contains("commits lost")
                });
            }
        }
    }

    #[test]
    fn the_return_of_a_cluster_that_was_replaced_is_a_warning() {
        let (blue, green) = (Shop::new(), Shop::new());
        let address = Proxy::to(&blue.server.address());
        let gate = blue.serve_through(std::slice::from_ref(&address.address), "");
        let identifier = green.server.sql("SELECT system_identifier FROM pg_control_system()");
        address.switch_to(&green.server.address());
        let on_green = gate.watch().json_until(|reply| {
            reply["verdict"]["ready"] == true && reply["verdict"]["epoch"]["systemIdentifier"] == identifier.as_str()
        });
        assert!(is_unset(&on_green["verdict"], "Verdict.warnings"));
        address.switch_to(&blue.server.address());
        gate.wait_for_kind("commits_lost");
        gate.wait_for("ready");
    }
}
