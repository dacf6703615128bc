//! A target with `max_lag`, which vouches for reading from standbys.

use std::{
    collections::BTreeSet,
    fs,
    time::{Duration, Instant},
};

use rustix::process::Signal;
use serde_json::Value;

use crate::lab::{Finished, Fleet, Flow, Gate, Postgres, Proxy, Shop, eventually};

const WRITE: &str = "SELECT lo_unlink(lo_create(0))";
const PAUSE: &str = "SELECT pg_wal_replay_pause()";
const RESUME: &str = "SELECT pg_wal_replay_resume()";
const BREAKAGE: &str = "ALTER TABLE shop.customers RENAME email TO address";

/// A server whose one target is for reading from these hosts.
struct Readers(Gate);

impl Readers {
    fn of(shop: &Shop, hosts: &[&Postgres], max_lag: &str) -> Self {
        Self::configure(shop, hosts, &format!("max_lag = '{max_lag}'"));
        Self(Gate::serve("shop@2", &format!("--config {}", shop.server.path("targets.toml").display())))
    }

    fn configure(shop: &Shop, hosts: &[&Postgres], more: &str) {
        let url =
            format!("postgresql://shop_auditor@{}/shop", Vec::from_iter(hosts.iter().map(|it| it.address())).join(","));
        let table = format!("[[target]]\nname = 'reads'\ndatabase_url = '{url}'\ncontracts = ['shop.toml']\n{more}");
        fs::write(shop.server.path("targets.toml"), table).unwrap();
    }

    fn verdict(&self) -> Value {
        self.0.check().json()
    }

    /// Waits until it names exactly these.
    #[track_caller]
    fn wait_for(&self, standbys: &[&Postgres]) {
        let mut expected: Vec<String> = standbys.iter().map(|standby| standby.address()).collect();
        expected.sort();
        let names_them = |reply: &Value| {
            let named = reply["verdict"]["standbys"].as_array().into_iter().flatten();
            let mut named: Vec<&str> = named.map(|standby| standby["address"].as_str().unwrap()).collect();
            named.sort();
            named == expected
        };
        assert_eq!(self.0.watch().json_until(names_them)["verdict"]["ready"], !standbys.is_empty());
    }

    /// Waits until `explain` gives this reason for that host.
    #[track_caller]
    fn wait_for_reason(&self, kind: &str, host: &Postgres) {
        let reason = format!("{kind} host {}", host.address());
        eventually(&reason, || {
            self.0.run("explain").stdout.replace(": host", " host").replace('_', " ").contains(&reason)
        });
    }

    fn probe(&self, host: &Postgres) -> u16 {
        self.0.get(&format!("/readyz/shop@2?standby={}", host.address())).0
    }
}

#[test]
fn a_standby_that_is_paused_or_cut_off_drops_out_once_it_lags_and_comes_back() {
    let shop = Shop::new();
    let (primary, link) = (&shop.server, Proxy::to(&shop.server.address()));
    let (one, two) = (primary.standby("one"), primary.standby_through("two", &link.address));
    let readers = Readers::of(&shop, &[primary, &one, &two], "2s");
    readers.wait_for(&[&one, &two]);
    assert_eq!([primary, &one, &two].map(|host| readers.probe(host)), [503, 200, 200]);
    assert_eq!(readers.0.metric(&format!(r#"host_primary{{target="reads",host="{}"}}"#, primary.address())), 1.0);

    one.sql(PAUSE);
    primary.sql(WRITE);
    readers.wait_for(&[&two]);
    readers.wait_for_reason("standby lagging", &one);
    assert_eq!([&one, &two].map(|host| readers.probe(host)), [503, 200]);
    assert!(readers.0.metric(&format!(r#"standby_lag_seconds{{target="reads",host="{}"}}"#, one.address())) > 2.0);

    link.set(Flow::Hold);
    primary.sql(WRITE);
    readers.0.wait_for("topology_unsafe");
    one.sql(RESUME);
    readers.wait_for(&[&one]);
    link.set(Flow::Pass);
    readers.wait_for(&[&one, &two]);

    // Its lease is in doubt, and it goes before that ends, so that the others' readers never lapse.
    let (stream, closings) = (readers.0.watch(), readers.verdict()["closings"].as_u64().unwrap());
    two.signal_all(Signal::STOP);
    let next = stream.json_until(|reply| reply["verdict"]["standbys"].as_array().is_none_or(|named| named.len() < 2));
    assert_eq!(next["verdict"]["standbys"][0]["address"], one.address());
    assert_eq!(readers.verdict()["closings"], closings + 1);
}

#[test]
fn reads_go_on_through_an_outage_until_the_lag_is_exceeded_and_follow_a_promotion() {
    let shop = Shop::new();
    let primary = &shop.server;
    let (one, two) = (primary.standby("one"), primary.standby("two"));
    let readers = Readers::of(&shop, &[primary, &one, &two], "4s");
    readers.wait_for(&[&one, &two]);

    let (stream, before) = (readers.0.watch(), Instant::now());
    primary.stop("fast");
    let closed = stream.json_until(|reply| reply["verdict"]["ready"] == false)["verdict"].take();
    assert!(before.elapsed() > Duration::from_secs(2));
    // Another server may still see the primary, so this one only abstains.
    assert_eq!([&closed["code"], &closed["findings"][0]["kind"]], ["unavailable", "standby_lag_unknown"]);

    one.promote();
    two.set("primary_conninfo", &format!("host=127.0.0.1 port={} user=postgres", one.port));
    one.sql(WRITE);
    readers.wait_for(&[&two]);
}

#[test]
fn a_standby_on_a_dead_timeline_or_of_another_cluster_is_never_named() {
    let (shop, other) = (Shop::new(), Shop::new());
    let primary = &shop.server;
    let (promoted, loyal, stranger) =
        (primary.standby("promoted"), primary.standby("loyal"), other.server.standby("stranger"));
    let readers = Readers::of(&shop, &[primary, &promoted, &loyal, &stranger], "1h");
    readers.wait_for(&[&promoted, &loyal]);
    readers.wait_for_reason("several clusters", &stranger);

    promoted.promote();
    primary.sql("CREATE TABLE public.lost AS SELECT generate_series(1, 100000)");
    readers.wait_for(&[]);
    readers.wait_for_reason("standby diverged", &loyal);
    primary.stop("fast");
    promoted.sql("CREATE TABLE public.kept AS SELECT generate_series(1, 200000)");
    readers.wait_for_reason("standby diverged", &loyal);
    assert_eq!(readers.verdict()["ready"], false);
}

#[test]
fn each_standby_is_judged_by_its_own_catalogs() {
    let shop = Shop::new();
    let primary = &shop.server;
    let (current, behind) = (primary.standby("current"), primary.standby("behind"));
    let readers = Readers::of(&shop, &[primary, &current, &behind], "1h");
    readers.wait_for(&[&current, &behind]);

    // A standby's snapshot does not change when a transaction commits between an older and a newer one.
    let _older = primary.hold(WRITE);
    let mut migration = primary.hold(BREAKAGE);
    primary.sql(WRITE);
    behind.sql(PAUSE);
    migration.send("COMMIT;");
    readers.wait_for(&[&behind]);
    readers.0.run("explain").says(0, "standby dropped out").says(0, "shop.customers");
    behind.sql(RESUME);
    readers.0.wait_for("schema_contract_invalid");
}

#[test]
fn neither_half_a_record_nor_a_conflict_with_recovery_closes_anything() {
    let shop = Shop::new();
    let primary = &shop.server;
    let standby = primary.standby("standby");
    standby.set("max_standby_streaming_delay", "0");
    let readers = Readers::of(&shop, &[primary, &standby], "2s");
    readers.wait_for(&[&standby]);

    let open = primary.hold("SELECT pg_logical_emit_message(true, 'half', repeat('x', 3000000))");
    primary.wait_for("(pg_current_wal_flush_lsn() - '0/0') % 8192 = 0");
    readers.0.assert_never_closes_within(Duration::from_secs(4));
    drop(open);

    // Each vacuum of the catalogs cancels whatever has an older snapshot on the standby.
    let conflicts =
        || standby.sql("SELECT confl_snapshot FROM pg_stat_database_conflicts WHERE datname = 'shop'") != "0";
    eventually("recovery has cancelled a query", || {
        primary.sql(&"CREATE TABLE public.t (a int); DROP TABLE public.t; VACUUM pg_class, pg_attribute;".repeat(20));
        conflicts()
    });
    readers.0.assert_never_closes_within(Duration::from_secs(1));
}

#[test]
fn every_client_accepts_only_the_standbys_that_are_named_and_starts_afresh_when_they_change() {
    let shop = Shop::new();
    let primary = &shop.server;
    let (one, two) = (primary.standby("one"), primary.standby("two"));
    let readers = Readers::of(&shop, &[primary, &one], "2s");
    readers.wait_for(&[&one]);
    let mut fleet = Fleet::open(&[&readers.0.grpc]);
    let accepted =
        |fleet: &mut Fleet| [primary, &one, &two].map(|host| fleet.accepts_connection(host, "shop_app", "shop"));
    assert_eq!(accepted(&mut fleet), [false, true, false]);

    Readers::configure(&shop, &[primary, &one, &two], "max_lag = '2s'");
    fleet.assert_story("opened 0, ended, opened 0");
    assert_eq!(accepted(&mut fleet), [false, true, true]);
    one.sql(PAUSE);
    primary.sql(WRITE);
    fleet.assert_story("opened 0, ended, opened 0, ended, opened 0");
    assert_eq!(accepted(&mut fleet), [false, false, true]);

    Readers::configure(&shop, &[primary, &one, &two], "");
    eventually("it says why", || readers.0.run("explain").stdout.contains("max_lag cannot come or go"));
    Readers::configure(&shop, &[primary], "max_lag = '2s'");
    fleet.wait_for_finding("not_a_standby");
}

mod peers {
    use super::*;

    #[test]
    #[ignore = "needs scripts/test --peers"]
    fn haproxy_sends_no_read_to_a_standby_that_has_dropped_out() {
        let shop = Shop::new();
        let primary = &shop.server;
        let (one, two) = (primary.standby("one"), primary.standby("two"));
        let readers = Readers::of(&shop, &[primary, &one, &two], "2s");
        let (ip, port) = readers.0.http.split_once(':').unwrap();
        let manual =
            include_str!("../../docs/targets.md").split_once("```haproxy\n").unwrap().1.split_once("```").unwrap().0;
        let mut configuration = manual
            .replace(":5433", ":PORT")
            .replace("addr 10.0.0.9 port 7433", &format!("addr {ip} port {port}"))
            .replace("shop-reads", "reads");
        for (name, host) in [("db1:5432", primary), ("db2:5432", &one), ("db3:5432", &two)] {
            configuration = configuration.replace(name, &host.address());
        }
        let (_haproxy, address) = crate::peers::start(primary, "READYGATE_TEST_HAPROXY", "-db -f", &configuration);
        let reached = || -> BTreeSet<String> {
            let psql = || primary.command("psql", &format!("-XAt postgresql://shop_app@{address}/shop"));
            (0..6).map(|_| Finished::of(psql().args(["-c", "SHOW port"])).stdout.trim().to_owned()).collect()
        };
        eventually("both standbys get reads", || reached() == [&one, &two].map(|it| it.port.to_string()).into());
        one.sql(PAUSE);
        primary.sql(WRITE);
        eventually("only the other does", || reached() == [two.port.to_string()].into());
    }
}
