//! One set of scenarios for every client, against the real server, through a proxy.
//!
//! A driver is run as `driver CONTRACT ROLE SERVER...`. It prints `opened` and `ended` events as
//! JSON lines, and answers the commands `look`, `query`, `verify ROW` and `probe`.

use std::{fs, time::Duration};

use rustix::process::Signal;
use serde_json::json;

use crate::lab::{Fleet, Flow, Gate, Proxy, Shop, eventually};

const LEASE: Duration = Duration::from_secs(3);
const DRIFT: &str = "GRANT DELETE ON shop.orders TO shop_app";
const REPAIR: &str = "REVOKE DELETE ON shop.orders FROM shop_app";

struct Scene {
    fleet: Fleet,
    proxy: Proxy,
    gate: Gate,
    shop: Shop,
}

impl Scene {
    fn with_lease(lease: Duration) -> Self {
        let shop = Shop::new();
        let gate = shop.serve(&format!("--lease {}ms", lease.as_millis()));
        let proxy = Proxy::to_grpc(&gate.grpc);
        Self { fleet: Fleet::open(&[&proxy.address]), proxy, gate, shop }
    }
}

#[test]
fn a_packed_client_reports_the_contract_and_follows_transitions() {
    let Scene { fleet, shop, gate, .. } = &mut Scene::with_lease(LEASE * 3);
    let mut direct = Fleet::open(&[&gate.grpc.replace("127.0.0.1", "localhost")]);
    let migrations = ["pg-0001-ledger", "pg-0002-orders", "pg-0003-readings"];
    for probe in fleet.ask("probe") {
        assert_eq!((&probe["contractName"], &probe["serverMajor"]), (&json!("shop"), &json!(shop.server.major())));
        assert_eq!(
            (probe["contractVersion"].to_string().replace('"', ""), &probe["migrationIds"]),
            ("2".to_owned(), &json!(migrations))
        );
    }
    shop.server.sql(DRIFT);
    direct.wait_for("runtime_role_invalid");
    shop.server.sql(REPAIR);
    direct.assert_story("opened 1, ended, opened 1");
    direct.finish();
}

#[test]
fn swallowed_bytes_close_the_gate_by_the_end_of_the_lease() {
    let mut scene = Scene::with_lease(LEASE);
    scene.proxy.set(Flow::Swallow);
    scene.gate.assert_never_closes_within(LEASE);
    scene.fleet.assert_closed();
    scene.fleet.assert_story("opened 1, ended");
    scene.proxy.set(Flow::Pass);
    scene.fleet.assert_story("opened 1, ended, opened 1");
}

#[test]
fn heartbeats_held_for_longer_than_a_lease_do_not_open_the_gate() {
    // Short enough that the clients do not give up on the stream first.
    let lease = Duration::from_secs(1);
    let mut scene = Scene::with_lease(lease);
    let clock = scene.shop.serve("--lease 1500ms");
    scene.proxy.set(Flow::Hold);
    scene.gate.outcome_after(lease / 4);
    scene.gate.process.signal(Signal::STOP);
    clock.outcome_after(lease);
    scene.fleet.assert_story("opened 1, ended");
    scene.proxy.set(Flow::Pass);
    clock.outcome_after(lease);
    scene.fleet.assert_closed();
    scene.fleet.assert_story("opened 1, ended");
}

#[test]
fn a_live_server_whose_observer_is_stuck_closes_the_gate() {
    let shop = Shop::new();
    let database = Proxy::to(&shop.server.address());
    let gate = shop.serve_through(std::slice::from_ref(&database.address), "--lease 3s");
    let mut fleet = Fleet::open(&[&gate.grpc]);
    database.set(Flow::Swallow);
    gate.wait_for("unavailable");
    fleet.assert_closed();
    assert_eq!(gate.get("/livez").0, 200);
}

#[test]
fn a_client_frozen_past_its_lease_is_closed_at_its_first_look() {
    let Scene { fleet, gate, proxy, .. } = &mut Scene::with_lease(LEASE);
    let looks = fleet.first_looks_after_freezing(|| {
        gate.assert_never_closes_within(LEASE);
        // Live heartbeats are waiting in each client's buffer. No newer one may race its look.
        proxy.set(Flow::Hold);
    });
    assert_eq!(looks, ["lease_expired"; Fleet::SIZE]);
    proxy.set(Flow::Pass);
    fleet.assert_story("opened 1, ended, opened 1");
}

#[test]
fn a_skipped_closing_still_ends_the_activation() {
    let mut scene = Scene::with_lease(LEASE * 10);
    scene.proxy.set(Flow::SkipMessages);
    scene.shop.server.sql(DRIFT);
    scene.gate.wait_for("runtime_role_invalid");
    scene.shop.server.sql(REPAIR);
    scene.gate.wait_for("ready");
    scene.fleet.assert_story("opened 1");
    scene.proxy.set(Flow::Pass);
    scene.fleet.assert_story("opened 1, ended, opened 1");
}

#[test]
fn a_lower_timeline_is_refused() {
    let shop = Shop::new();
    let promoted = shop.server.standby("standby");
    promoted.promote();
    let (stale, current) = (shop.serve(""), shop.serve_through(&[promoted.address()], "--lease 3s"));
    let proxy = Proxy::to_grpc(&current.grpc);
    let mut fleet = Fleet::open(&[&proxy.address]);
    proxy.switch_to(&stale.grpc);
    proxy.cut_once();
    fleet.wait_for("topology_unsafe");
    stale.assert_never_closes_within(Duration::from_secs(1));
    fleet.assert_story("opened 2, ended");
}

#[test]
fn an_unknown_code_or_an_empty_verdict_means_closed() {
    let mut scene = Scene::with_lease(LEASE * 10);
    scene.proxy.set(Flow::EmptyMessages);
    scene.fleet.wait_for("empty_verdict");
    scene.proxy.set(Flow::Rewrite("runtime_role_invalid".to_owned(), "a_code_from_tomorrow".to_owned()));
    scene.fleet.wait_for("open");
    scene.shop.server.sql(DRIFT);
    scene.fleet.wait_for("a_code_from_tomorrow");
}

#[test]
fn two_servers_restarted_in_turn_never_close_the_gate() {
    let shop = Shop::new();
    let mut gates = [(); 2].map(|()| shop.serve("--lease 3s"));
    let proxies = gates.each_ref().map(|gate| Proxy::to_grpc(&gate.grpc));
    let mut fleet = Fleet::open(&[&proxies[0].address, &proxies[1].address]);
    for (down, signal) in [(0, Signal::TERM), (1, Signal::TERM), (0, Signal::KILL), (1, Signal::KILL)] {
        eventually("every client has both servers", || proxies.iter().all(|proxy| proxy.open() >= Fleet::SIZE));
        gates[down].process.signal(signal);
        gates[down].process.finish();
        gates[1 - down].assert_never_closes_within(LEASE);
        gates[down] = shop.serve("--lease 3s");
        proxies[down].switch_to(&gates[down].grpc);
    }
    fleet.assert_story("opened 1");
}

#[test]
fn one_server_losing_the_database_or_lacking_the_contract_never_closes_the_gate() {
    let shop = Shop::new();
    let database = Proxy::to(&shop.server.address());
    let (healthy, cut_off) =
        (shop.serve("--lease 3s"), shop.serve_through(std::slice::from_ref(&database.address), "--lease 3s"));
    let ignorant =
        Gate::serve("shop@2", &format!("--database-url {} --contract control-core@2", shop.server.url("shop_auditor")));
    let mut fleet = Fleet::open(&[&healthy.grpc, &cut_off.grpc, &ignorant.grpc]);
    // Long enough for every client to hold the healthy server's lease.
    healthy.assert_never_closes_within(Duration::from_millis(500));
    database.set(Flow::Cut);
    healthy.assert_never_closes_within(LEASE);
    assert_eq!([cut_off.code(), ignorant.code()], ["unavailable", "contract_unknown"]);
    database.set(Flow::Pass);
    cut_off.wait_for("ready");
    healthy.assert_never_closes_within(Duration::ZERO);
    fleet.assert_story("opened 1");
}

#[test]
fn drift_from_one_server_outranks_another_that_is_stuck_with_lease_left() {
    let shop = Shop::new();
    let database = Proxy::to(&shop.server.address());
    let (mut awake, stuck) =
        (shop.serve(""), shop.serve_through(std::slice::from_ref(&database.address), "--lease 60s"));
    let mut fleet = Fleet::open(&[&awake.grpc, &stuck.grpc]);
    database.set(Flow::Swallow);
    shop.server.sql(DRIFT);
    fleet.wait_for("runtime_role_invalid");
    awake.process.signal(Signal::KILL);
    awake.process.finish();
    let heartbeats = stuck.watch();
    (0..3).for_each(|_| assert_eq!(heartbeats.json()["verdict"]["ready"], true));
    fleet.assert_closed();
    fleet.assert_story("opened 1, ended");
}

#[test]
fn a_connection_to_another_database_or_server_or_as_another_role_fails_its_check() {
    let mut scene = Scene::with_lease(LEASE * 10);
    let primary = &scene.shop.server;
    let (standby, stranger) = (primary.standby("standby"), Shop::new());
    for (server, role, database, ok) in [
        (primary, "shop_app", "shop", true),
        (primary, "shop_app", "pristine", false),
        (primary, "shop_owner", "shop", false),
        (&standby, "shop_app", "shop", false),
        (&stranger.server, "shop_app", "shop", false),
    ] {
        assert_eq!(
            scene.fleet.accepts_connection(server, role, database),
            ok,
            "{role} in {database} on {}",
            server.port
        );
    }
}

#[test]
fn a_history_whose_ids_would_pass_grpcs_default_limit_still_opens_every_client() {
    let shop = Shop::new();
    shop.server.sql(
        "CREATE TABLE shop.patches AS SELECT lpad(n::text, 250, '0') AS id FROM generate_series(1, 18000) n;
         GRANT SELECT ON shop.patches TO shop_auditor, shop_owner",
    );
    fs::remove_file(&shop.contract).unwrap();
    shop.capture(&format!("--role runtime=shop_app --history shop.patches:id --output {}", shop.contract)).succeeded();
    let gate = Gate::serve("shop@2", &format!("{} --lease 60s", shop.serve_arguments()));
    for probe in Fleet::open(&[&gate.grpc]).ask("probe") {
        let listed = probe["migrationIds"].as_array().unwrap();
        assert_eq!(listed.len(), (3 << 20) / 253);
        assert!(listed.last().unwrap().as_str().unwrap().ends_with("018000"));
    }
}
