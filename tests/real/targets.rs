//! `readygate serve --config`: several databases in one server.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::lab::{
    Finished, Fleet, Gate, PATIENCE, Postgres, Proxy, Running, Shop, code_of, eventually, is_unset, readygate,
    statement_in,
};

const BREAKAGE: &str = "ALTER TABLE shop.customers RENAME email TO address";

/// One cluster, in which any database can be a copy of the shop.
struct Company {
    shop: Shop,
    config: PathBuf,
}

impl Company {
    fn with(databases: &[&str]) -> Self {
        let shop = Shop::new();
        for database in databases {
            shop.server.admin(&format!("CREATE DATABASE {database} TEMPLATE pristine"));
        }
        Self { config: shop.server.path("targets.toml"), shop }
    }

    /// The table for a target with its database's name, and these further lines. The contract's path is relative.
    fn target(&self, name: &str, more: &str) -> String {
        target_on(&self.shop.server, name, name) + more + "\n"
    }

    fn configure(&self, tables: &[String]) {
        fs::write(&self.config, tables.concat()).unwrap();
    }

    fn serve(&self, tables: &[String], flags: &str) -> Gate {
        self.configure(tables);
        Gate::serve("shop@2", &format!("--config {} {flags}", self.config.display()))
    }

    fn sql(&self, database: &str, script: &str) {
        self.shop.server.try_sql("postgres", database, script).succeeded();
    }
}

fn target_on(server: &Postgres, name: &str, database: &str) -> String {
    let url = format!("postgresql://shop_auditor@{}/{database}", server.address());
    format!("[[target]]\nname = '{name}'\ndatabase_url = '{url}'\ncontracts = ['shop.toml']\n")
}

fn check(gate: &Gate, target: &str) -> Finished {
    gate.run(&format!("check --json --contract shop@2 --target {target}"))
}

#[track_caller]
fn wait_for(gate: &Gate, target: &str, code: &str) {
    eventually(&format!("{target} is {code}"), || check(gate, target).code() == code);
}

/// A stream that ends for good if the server drops it.
fn stream(gate: &Gate, target: &str) -> Running {
    let stream =
        Running::of(gate.grpcurl("readygate.v1.Readiness/Watch", json!({ "contract": "shop@2", "target": target })));
    stream.json_until(|reply| reply["verdict"]["ready"] == true);
    stream
}

/// Reads on until a verdict that is `wanted`, and asserts that the gate has never closed.
#[track_caller]
fn stays_open_until(stream: &Running, wanted: impl Fn(&Value) -> bool) {
    let reply = stream.json_until(|reply| reply["verdict"]["ready"] != true || wanted(&reply["verdict"]));
    assert!(code_of(&reply["verdict"]) == "ready" && is_unset(&reply["verdict"], "Verdict.closings"), "{reply}");
}

fn is_held_back(verdict: &Value) -> bool {
    verdict["warnings"][0]["kind"] == "reload_refused"
}

#[test]
fn each_target_has_its_own_verdict_wherever_it_is_asked_for() {
    let company = Company::with(&["eu", "us"]);
    let gate = company.serve(&[company.target("eu", ""), company.target("us", "")], "--log-format json");
    ["eu", "us"].iter().for_each(|target| wait_for(&gate, target, "ready"));
    company.sql("us", BREAKAGE);
    wait_for(&gate, "us", "schema_contract_invalid");

    for (target, code, health) in [("eu", "ready", "SERVING"), ("us", "schema_contract_invalid", "NOT_SERVING")] {
        let verdict = check(&gate, target).json();
        assert_eq!([&verdict["target"], &verdict["database"]], [target, target]);
        assert_eq!(gate.code_for(&format!("shop@2/shop_app?target={target}")), code);
        let ask = |method, request| Finished::of(gate.grpcurl(method, request)).json();
        assert_eq!(
            ask("grpc.health.v1.Health/Check", json!({ "service": format!("{target}/shop@2/shop_app") }))["status"],
            health
        );
        assert_eq!(
            ask("grpc.health.v1.Health/List", json!({}))["statuses"][format!("{target}/shop@2")]["status"],
            health
        );
        assert_eq!(gate.metric(&format!(r#"verdict{{target="{target}",contract="shop@2",code="{code}"}}"#)), 1.0);
        let host = format!(r#"{{target="{target}",host="{}"}}"#, company.shop.server.address());
        assert!(gate.metric(&format!("observation_duration_seconds_count{host}")) > 0.0);
    }
    gate.run("explain").says(1, "shop@2 on eu is ready").says(1, "shop@2 on us is not ready");
    gate.run("explain --target eu").says(0, "shop@2 on eu is ready");
    let page = gate.get("/status").1;
    assert_eq!([&page["builds"][0]["subject"]["target"], &page["builds"][1]["subject"]["target"]], ["us", "eu"]);
    assert_eq!(page["hosts"].as_array().unwrap().len(), 1);
    let log: Vec<Value> = gate.process.stderr().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(log.iter().any(|line| line["target"] == "us" && line["code"] == "schema_contract_invalid"), "{log:?}");
    assert!(log.iter().any(|line| line["target"] == "eu" && line["message"] == "connected to a primary"), "{log:?}");
}

#[test]
fn a_request_that_does_not_single_out_a_target_is_told_why_and_never_gets_anothers_verdict() {
    let company = Company::with(&["eu", "us"]);
    let gate = company.serve(&[company.target("eu", ""), company.target("us", "")], "");
    assert_eq!(gate.check().findings(), ["target_ambiguous contract shop@2"]);
    gate.run("explain --contract shop@2").says(1, "eu, us");
    assert_eq!(check(&gate, "asia").findings(), ["target_unknown target asia"]);
    assert_eq!([gate.code(), gate.code_for("shop@2?target=asia"), gate.code_for("other@1")], ["contract_unknown"; 3]);
    assert_eq!(check(&company.shop.serve(""), "eu").findings(), ["target_unknown target eu"]);

    let mut waiting = Fleet::start(&[&gate.grpc], &[]);
    waiting.wait_for_finding("target_ambiguous");
    assert_eq!(gate.metric(r#"subscribers{contract="unknown",ready="false"}"#), Fleet::SIZE as f64);
    company.configure(&[company.target("us", "")]);
    waiting.wait_for("open");
}

#[test]
fn every_client_follows_the_target_that_it_names() {
    let company = Company::with(&["eu", "us"]);
    let gate = company.serve(&[company.target("eu", "")], "");
    let [mut eu, mut us] =
        ["eu", "us"].map(|name| Fleet::start(&[&gate.grpc], &[("READYGATE_TARGET", name.to_owned())]));
    eu.wait_for("open");
    us.wait_for_finding("target_unknown");
    company.configure(&[company.target("eu", ""), company.target("us", "")]);
    us.wait_for("open");
    assert!(us.accepts_connection(&company.shop.server, "shop_app", "us"));
    assert!(!us.accepts_connection(&company.shop.server, "shop_app", "eu"));
    company.sql("us", BREAKAGE);
    us.wait_for("schema_contract_invalid");
    eu.assert_story("opened 1");
}

#[test]
fn a_reload_drops_no_stream_and_a_broken_file_changes_nothing() {
    let company = Company::with(&["eu", "us"]);
    let gate = company.serve(&[company.target("eu", "")], "");
    let eu = stream(&gate, "eu");

    let good = company.target("eu", "");
    for (text, complaint) in [
        (format!("{good}colour = 1"), "line 6: unknown field `colour`"),
        (format!("{good}{good}"), "line 7: two targets are called eu"),
        (good.replace("shop_auditor@", "shop_auditor:hunter2@@"), "line 3:"),
        (good.replace("['shop.toml']", "[]"), "line 4: a target needs"),
        (String::new(), "line 1: there is no [[target]]"),
        (good.replace("shop.toml", "absent.toml"), "absent.toml: no such file"),
        (format!("{good}roles = {{ runtme = 'x' }}"), "no contract has a profile named runtme"),
    ] {
        company.configure(&[text]);
        eventually(complaint, || gate.run("explain").stdout.contains(complaint));
        let mut fresh = readygate(&format!("serve --listen 127.0.0.1:0 --config {}", company.config.display()));
        assert!(!Finished::of(&mut fresh).says(2, complaint).stderr.contains("hunter2"));
    }
    stays_open_until(&eu, is_held_back);

    // Another role, another host in the URL, and another target.
    company.sql("eu", "CREATE ROLE eu_app LOGIN IN ROLE shop_app");
    let standby = company.shop.server.standby("standby");
    let two_hosts = good.replace("/eu'", &format!(",{}/eu'", standby.address()));
    company.configure(&[two_hosts + "roles = { runtime = 'eu_app' }\n", company.target("us", "")]);
    stays_open_until(&eu, |verdict| verdict["roles"][0] == "eu_app" && !is_held_back(verdict));
    wait_for(&gate, "us", "ready");
    eventually("the standby is watched", || {
        gate.metric(&format!(r#"host_up{{target="eu",host="{}"}}"#, standby.address())) == 1.0
    });

    company.configure(&[company.target("us", "")]);
    stays_open_until(&eu, is_held_back);
    gate.run("explain --target eu").says(0, "the target was removed, but has subscribers");
    drop(eu);
    wait_for(&gate, "eu", "contract_unknown");
    company.shop.server.wait_for("NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = 'eu')");
    assert!(!gate.text("/metrics").1.contains(r#"target="eu""#));
}

#[test]
fn a_second_target_for_a_contract_waits_while_callers_rely_on_there_being_one() {
    let company = Company::with(&["eu", "us"]);
    let gate = company.serve(&[company.target("eu", "")], "");
    let untargeted = stream(&gate, "");
    company.configure(&[company.target("eu", ""), company.target("us", "")]);
    eventually("it says why", || gate.process.stderr().contains("without naming it"));
    assert_eq!(check(&gate, "us").code(), "contract_unknown");
    drop(stream(&gate, ""));
    drop(untargeted);
    wait_for(&gate, "us", "ready");
}

#[test]
fn each_target_has_its_own_password_and_overrides() {
    let company = Company::with(&["eu", "us"]);
    let server = &company.shop.server;
    server.require_password("shop_auditor", "right");
    fs::write(server.path("eu.password"), "right\n").unwrap();
    fs::write(server.path("us.password"), "wrong\n").unwrap();
    let target =
        |name| company.target(name, &format!("password_file = '{name}.password'\noverrides = '{name}-overrides.toml'"));
    let gate = company.serve(&[target("eu"), target("us")], "");
    wait_for(&gate, "eu", "ready");
    check(&gate, "us").says(1, "password_refused");
    fs::write(server.path("us.password"), "right\n").unwrap();

    for name in ["eu", "us"] {
        company.sql(name, "CREATE TABLE shop.rescue ()");
        wait_for(&gate, name, "schema_contract_invalid");
    }
    let waivers = gate.run("explain --target us --waivers").succeeded();
    fs::write(server.path("us-overrides.toml"), waivers).unwrap();
    wait_for(&gate, "us", "ready");
    assert_eq!(check(&gate, "eu").code(), "schema_contract_invalid");

    let both = format!("serve --config {} --contract {}", company.config.display(), company.shop.contract);
    Finished::of(readygate(&both)).says(2, "cannot be used with");
}

#[test]
fn a_target_that_is_down_frozen_locked_huge_or_full_of_roles_delays_no_other() {
    let company = Company::with(&["well", "locked", "huge", "crowded"]);
    let (frozen, down) = (Shop::new(), Postgres::new());
    down.stop("fast");
    let mut tables = vec![target_on(&frozen.server, "frozen", "shop"), target_on(&down, "down", "shop")];
    tables.extend(["well", "locked", "huge", "crowded"].map(|name| company.target(name, "")));
    let gate = company.serve(&tables, "");
    let well = stream(&gate, "well");
    ["frozen", "locked"].iter().for_each(|target| wait_for(&gate, target, "ready"));

    frozen.server.signal_all(Signal::STOP);
    let mut lock = company.shop.server.session("postgres", "locked");
    lock.send("BEGIN; LOCK shop.schema_migrations;");
    company.sql(
        "huge",
        "SELECT format('CREATE TABLE shop.t%s (a int DEFAULT 1, b text)', n) FROM generate_series(1, 1500) n \\gexec",
    );
    let ask_as = |target: &str, number: usize| gate.get(&format!("/readyz/shop@2/role_{number}?target={target}")).1;
    (0..200).for_each(|number| assert_eq!(ask_as("crowded", number)["code"], "runtime_role_invalid"));
    for (target, code) in [
        ("frozen", "unavailable"),
        ("down", "unavailable"),
        ("locked", "unavailable"),
        ("huge", "schema_contract_invalid"),
    ] {
        wait_for(&gate, target, code);
    }

    company.sql("well", "ALTER ROLE shop_auditor IN DATABASE well SET default_transaction_read_only = off");
    stays_open_until(&well, |verdict| verdict["warnings"][0]["kind"] == "read_only_hidden");
}

#[test]
fn every_target_of_a_crowded_host_follows_a_switched_proxy() {
    let names = ["a", "b", "c", "d", "e", "f"];
    let company = Company::with(&names);
    let (primary, proxy) = (&company.shop.server, Proxy::to(&company.shop.server.address()));
    let standby = primary.standby("standby");
    let gate =
        company.serve(&names.map(|name| company.target(name, "").replace(&primary.address(), &proxy.address)), "");
    names.iter().for_each(|name| wait_for(&gate, name, "ready"));
    company.shop.server.wait_for("count(*) = 6 FROM pg_stat_activity WHERE usename = 'shop_auditor'");
    let switched = Instant::now();
    proxy.switch_to(&standby.address());
    names.iter().for_each(|name| wait_for(&gate, name, "server_not_writable_primary"));
    assert!(switched.elapsed() < Duration::from_secs(20), "they waited for logins of their own");
}

#[test]
fn many_targets_on_one_host_hold_about_one_session_each_and_still_close_promptly() {
    let names: Vec<String> = (0..12).map(|number| format!("tenant_{number}")).collect();
    let company = Company::with(&Vec::from_iter(names.iter().map(String::as_str)));
    let _busy = company.shop.server.repeat("PERFORM txid_current(), pg_sleep(0.05)");
    let gate = company.serve(&Vec::from_iter(names.iter().map(|name| company.target(name, ""))), "");
    names.iter().for_each(|name| wait_for(&gate, name, "ready"));
    let last = stream(&gate, "tenant_11");
    let sessions = "count(*) BETWEEN 12 AND 18 FROM pg_stat_activity WHERE usename = 'shop_auditor'";
    company.shop.server.wait_for(sessions);

    company.sql("tenant_0", BREAKAGE);
    wait_for(&gate, "tenant_0", "schema_contract_invalid");
    let micros = |reply: &Value, field: &str| reply["lease"][field].as_str().unwrap().parse::<u128>().unwrap();
    let a_lease = Duration::from_secs(5).as_micros();
    let later = last.json_until(|reply| micros(reply, "beganMicros") > micros(reply, "requestMicros") + a_lease);
    assert!(is_unset(&later["verdict"], "Verdict.closings"), "{later}");
    company.shop.server.wait_for(sessions);
}

#[test]
fn a_host_is_asked_for_its_own_state_once_for_many_databases_but_for_one_that_may_not_ask() {
    let names: Vec<String> = (0..12).map(|number| format!("tenant_{number}")).collect();
    let company = Company::with(&Vec::from_iter(names.iter().map(String::as_str)));
    company.sql("tenant_0", "REVOKE EXECUTE ON FUNCTION pg_walfile_name FROM PUBLIC");
    company.shop.server.set("log_statement", "all");
    let gate = company.serve(&Vec::from_iter(names.iter().map(|name| company.target(name, ""))), "--lease 1s");
    names.iter().for_each(|name| wait_for(&gate, name, "ready"));
    let counts = || {
        let log = company.shop.server.log();
        [statement_in("poll/sql/server.sql"), "pg_walfile_name("].map(|statement| log.matches(statement).count())
    };
    // Polls that overlap each ask for themselves, as many do on a machine that is busy with other tests.
    eventually("most polls have taken the timeline from another", || {
        let before = counts();
        eventually("each has polled a few times", || counts()[0] > before[0] + 50);
        let after = counts();
        (after[1] - before[1]) * 2 < after[0] - before[0]
    });
    for name in &names {
        let reply = stream(&gate, name).json_until(|reply| reply["verdict"]["ready"] == true);
        let is_unknown = is_unset(&reply["verdict"]["epoch"], "Epoch.timeline");
        assert_eq!(is_unknown, name == "tenant_0", "{name}");
    }
}

#[test]
fn on_a_crowded_host_a_closing_does_not_wait_for_the_second_reading() {
    let names = ["a", "b", "c", "d"];
    let company = Company::with(&names);
    let (server, reading) = (&company.shop.server, statement_in("catalog/relations/read.sql"));
    server.set("log_statement", "all");
    let proxy = Proxy::to(&server.address());
    let tables = names.map(|name| company.target(name, "").replace(&server.address(), &proxy.address));
    let gate = company.serve(&tables, "--lease 30s");
    eventually("each has confirmed its first reading", || server.log().matches(reading).count() >= 2 * names.len());
    // A change during a confirmation would have that read again.
    let polls = server.log().matches(statement_in("poll/sql/server.sql")).count();
    eventually("each has polled since", || {
        server.log().matches(statement_in("poll/sql/server.sql")).count() > polls + 8
    });

    let second_reading = proxy.tripwire(reading, 1);
    company.sql("a", BREAKAGE);
    assert!(second_reading.is_reached_within(PATIENCE));
    let held = Instant::now();
    wait_for(&gate, "a", "schema_contract_invalid");
    assert!(held.elapsed() < Duration::from_secs(5), "it closed only when the second reading had timed out");
}

#[test]
fn one_targets_fleet_cannot_take_the_last_streams_or_connections() {
    let company = Company::with(&["eu", "us"]);
    for resource in ["streams", "connections"] {
        let tables = [company.target("eu", ""), company.target("us", "")];
        let gate = company.serve(&tables, &format!("--max-{resource} 5"));
        let _fleet = [(); 4].map(|()| stream(&gate, "eu"));
        let one_more = gate.grpcurl("readygate.v1.Readiness/Watch", json!({ "contract": "shop@2", "target": "eu" }));
        Running::of(one_more).finish().says(72, &format!("5 {resource}, and the target has its share"));
        eventually("its place is free", || gate.metric(&format!(r#"in_use{{resource="{resource}"}}"#)) == 4.0);
        stream(&gate, "us");
    }
}

#[test]
fn a_new_server_has_started_once_it_has_observed_every_target_or_after_a_deadline_any() {
    let company = Company::with(&["eu"]);
    company.sql("eu", BREAKAGE);
    let targets = [company.target("eu", ""), company.target("us", "")];
    let [patient, hasty] = ["1h", "0s"].map(|time| company.serve(&targets, &format!("--startup-deadline {time}")));
    let has_started = |gate: &Gate| gate.get("/startupz").0 == 200;
    wait_for(&patient, "eu", "schema_contract_invalid");
    wait_for(&patient, "us", "unavailable");
    eventually("one target is enough", || has_started(&hasty));
    assert!(!has_started(&patient));

    company.shop.server.admin("CREATE DATABASE us TEMPLATE pristine");
    eventually("both have been observed", || has_started(&patient));
    company.shop.server.stop("immediate");
    wait_for(&patient, "us", "unavailable");
    assert!(has_started(&patient));
}

#[test]
fn a_new_server_has_not_started_while_it_has_only_a_standby_or_a_lock_keeps_it_from_its_first_reading() {
    let shop = Shop::new();
    let standby = shop.server.standby("standby");
    let misled =
        Gate::serve("shop@2", &format!("--database-url {} --contract {}", standby.url("shop_auditor"), shop.contract));
    misled.wait_for("server_not_writable_primary");
    assert_eq!(misled.get("/startupz").0, 503);

    let holder = shop.server.hold("LOCK shop.schema_migrations");
    let gate = Gate::serve("shop@2", &format!("{} --startup-deadline 0s", shop.serve_arguments()));
    gate.wait_for_kind("lock_held");
    assert_eq!(gate.get("/startupz"), (503, json!({ "started": false })));
    drop(holder);
    eventually("it has started", || gate.get("/startupz") == (200, json!({ "started": true })));
}

#[test]
fn the_page_tells_one_outage_of_many_targets_once() {
    let company = Company::with(&["eu", "us"]);
    let gate = company.serve(&[company.target("eu", ""), company.target("us", "")], "");
    let _streams = ["eu", "us"].map(|target| stream(&gate, target));
    company.shop.server.stop("immediate");
    ["eu", "us"].iter().for_each(|target| wait_for(&gate, target, "unavailable"));
    eventually("both are in one incident", || {
        let list = gate.get("/status").1["incidents"]["list"].take();
        list.as_array().unwrap().len() == 1 && list[0]["builds"].as_array().unwrap().len() == 2
    });
}
