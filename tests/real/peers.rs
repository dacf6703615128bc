//! With the programs that stand between replicas and PostgreSQL.

use std::{fs, net::TcpStream, time::Duration};

use rustix::process::Signal;

use crate::lab::{
    Finished, Gate, PgBouncer, Postgres, Running, Shop, code_of, eventually, free_port, is_unset, provided, readygate,
    with_hosts,
};

/// Starts a peer with this configuration, in which PORT is where it listens.
pub fn start(server: &Postgres, variable: &str, flags: &str, configuration: &str) -> (Running, String) {
    let port = free_port();
    fs::write(server.path("peer.conf"), configuration.replace("PORT", &port.to_string())).unwrap();
    let peer = Running::of(server.command(provided(variable), &format!("{flags} peer.conf")));
    let address = format!("127.0.0.1:{port}");
    eventually("the peer listens", || TcpStream::connect(&address).is_ok());
    (peer, address)
}

fn haproxy(primary: &Postgres, standby: &Postgres, standby_options: &str) -> (Running, String) {
    let configuration = format!(
        "global\n maxconn 100\ndefaults\n mode tcp\n timeout connect 1s\n timeout client 1m\n timeout server 1m
listen postgres\n bind 127.0.0.1:PORT\n balance roundrobin\n default-server check inter 100ms fall 1 rise 1
 server one {}\n server two {} {standby_options}\n",
        primary.address(),
        standby.address()
    );
    start(primary, "READYGATE_TEST_HAPROXY", "-db -f", &configuration)
}

fn serve_as_the_application(shop: &Shop, address: &str) -> Gate {
    let gate = Gate::serve(
        "shop@2",
        &format!("--database-url postgresql://shop_app@{address}/shop --contract {}", shop.contract),
    );
    gate.wait_for("ready");
    gate
}

/// A server that is ready, and reaches 127.0.0.1 by a name.
fn serve_by_name(shop: &Shop) -> Gate {
    let hosts = shop.server.path("hosts");
    fs::write(&hosts, "127.0.0.1 database.test\n").unwrap();
    let mut serve = readygate(&format!(
        "serve --database-url postgresql://shop_auditor@database.test:{}/shop?sslmode=disable --contract {}",
        shop.server.port, shop.contract
    ));
    with_hosts(&mut serve, &hosts);
    let gate = Gate::of("shop@2", serve);
    gate.wait_for_timeline(1);
    gate
}

/// Has that name lead to 127.0.0.2.
fn move_the_name(shop: &Shop) {
    let moved = shop.server.path("hosts.new");
    fs::write(&moved, "127.0.0.2 database.test\n").unwrap();
    // nss_wrapper goes by the time of the file, in whole seconds.
    fs::File::open(&moved).unwrap().set_modified(std::time::UNIX_EPOCH + Duration::from_secs(1)).unwrap();
    fs::rename(moved, shop.server.path("hosts")).unwrap();
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn haproxy_switching_to_the_promoted_standby_is_followed() {
    let shop = Shop::new();
    let standby = shop.server.standby("standby");
    let (_haproxy, address) = haproxy(&shop.server, &standby, "backup");
    let gate = shop.serve_through(&[address], "");
    shop.server.stop("immediate");
    gate.wait_for("server_not_writable_primary");
    standby.promote();
    gate.wait_for_timeline(2);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn haproxy_alternating_between_primary_and_standby_settles_on_closed() {
    let shop = Shop::new();
    let standby = shop.server.standby("standby");
    let (_haproxy, address) = haproxy(&shop.server, &standby, "");
    let gate = Gate::serve(
        "shop@2",
        &format!("--database-url postgresql://shop_auditor@{address}/shop --contract {}", shop.contract),
    );
    // Several turns of the address, by the heartbeats.
    let watch = gate.watch();
    let mut closed_for = 0;
    while closed_for < 10 {
        let verdict = watch.json()["verdict"].take();
        closed_for = if verdict["ready"] == true { 0 } else { closed_for + 1 };
        let has_few = || verdict["closings"].as_str().unwrap().parse::<u32>().unwrap() < 8;
        assert!(is_unset(&verdict, "Verdict.closings") || has_few(), "it goes on flapping");
    }
    standby.stop("fast");
    gate.wait_for("ready");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn behind_pgbouncer_with_a_pool_of_one_audits_work_and_leave_nothing_behind() {
    let shop = Shop::new();
    let pgbouncer = PgBouncer::before(&shop.server, "");
    let address = &pgbouncer.address;
    let gate = serve_as_the_application(&shop, &pgbouncer.address);
    let application = |sql: &str| {
        let mut psql = shop.server.command("psql", &format!("-XqAt postgresql://shop_app@{address}/shop -c"));
        Finished::of(psql.arg(sql)).succeeded()
    };
    for _ in 0..30 {
        shop.server.sql("TRUNCATE shop.order_events");
        application("INSERT INTO shop.order_events VALUES (1, 1, '{}')");
    }
    let leftovers =
        "SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
                     UNION ALL SELECT name FROM pg_prepared_statements";
    assert_eq!(application(leftovers), "");
    assert_eq!(shop.server.sql("SELECT count(*) FROM pg_stat_activity WHERE usename = 'shop_app'"), "1");
    gate.assert_never_closes_within(Duration::ZERO);
    shop.server.sql("CREATE INDEX ON shop.orders (lower(note))");
    assert_eq!(gate.outcome_after(Duration::ZERO), "schema_contract_invalid");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_pooler_that_closes_idle_sessions_closes_nothing_else() {
    let shop = Shop::new();
    let pgbouncer = PgBouncer::before(&shop.server, "client_idle_timeout = 0.05");
    let gate = serve_as_the_application(&shop, &pgbouncer.address);
    eventually("it has closed several", || {
        pgbouncer.process.stderr().matches("closing because: client_idle_timeout").count() >= 8
    });
    shop.server.sql("TRUNCATE shop.order_events");
    gate.assert_never_closes_within(Duration::ZERO);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_name_that_resolves_elsewhere_is_followed_on_reconnect() {
    let shop = Shop::new();
    let mut standby = shop.server.backup(&format!("-R -d {}", shop.server.url("postgres")));
    standby.port = shop.server.port;
    standby.configure("listen_addresses = '127.0.0.2'");
    standby.start();
    let gate = serve_by_name(&shop);

    shop.server.stop("fast");
    standby.promote();
    gate.wait_for("unavailable");
    move_the_name(&shop);
    gate.wait_for_timeline(2);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_client_subscribes_to_every_address_of_a_name() {
    let shop = Shop::new();
    let port = free_port();
    let [vouching, refusing] = [("127.0.0.1", "shop_auditor"), ("127.0.0.2", "shop_owner")].map(|(ip, login)| {
        Gate::serve(
            "shop@2",
            &format!("--database-url {} --contract {} --listen {ip}:{port}", shop.server.url(login), shop.contract),
        )
    });
    vouching.wait_for("ready");
    let hosts = shop.server.path("hosts");
    fs::write(&hosts, "127.0.0.1 gates.test\n127.0.0.2 gates.test\n").unwrap();
    let mut watch = readygate(&format!("watch --json --contract shop@2 --server gates.test:{port}"));
    let watch = Running::of(with_hosts(&mut watch, &hosts));
    watch.json_until(|verdict| verdict["code"] == "runtime_role_invalid");
    drop(refusing);
    watch.json_until(|verdict| verdict["ready"] == true);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn an_alias_that_pgbouncer_moves_to_another_database_is_followed_in_session_mode() {
    let shop = Shop::new();
    shop.server.admin("CREATE DATABASE green TEMPLATE pristine");
    shop.server.try_sql("postgres", "green", "DROP TABLE shop.order_events").succeeded();
    let pgbouncer = PgBouncer::before(&shop.server, "pool_mode = session\ndefault_pool_size = 10");
    let gate = serve_as_the_application(&shop, &pgbouncer.address);
    pgbouncer.change("shop = ", "shop = dbname=green ");
    assert_eq!(gate.wait_for("schema_contract_invalid")["database"], "green");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_pooler_that_is_full_or_has_another_password_is_a_warning_and_drift_is_still_seen() {
    let shop = Shop::new();
    let refusals: [&dyn Fn(&PgBouncer); 2] =
        [&|pgbouncer| pgbouncer.change("max_client_conn = 50", "max_client_conn = 1"), &|pgbouncer| {
            pgbouncer.change_password("shop_auditor", "first", "second")
        }];
    for refuse in refusals {
        let pgbouncer = PgBouncer::before(&shop.server, "auth_type = scram-sha-256\nmax_client_conn = 50");
        let url = format!("postgresql://shop_auditor:first@{}/shop", pgbouncer.address);
        let gate = Gate::serve("shop@2", &format!("--database-url {url} --contract {} --lease 3s", shop.contract));
        gate.wait_for("ready");
        refuse(&pgbouncer);
        assert_eq!(code_of(&gate.wait_for_kind("login_refused")), "ready");
        gate.assert_never_closes_within(Duration::from_secs(3));
        shop.server.sql("CREATE TABLE shop.stranger ()");
        assert_eq!(gate.outcome_after(Duration::ZERO), "schema_contract_invalid");
        shop.server.sql("DROP TABLE shop.stranger");
    }
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_pooler_that_is_shutting_down_closes_the_gate_and_is_not_held_up() {
    let shop = Shop::new();
    for mode in ["transaction", "session"] {
        let mut pgbouncer = PgBouncer::before(&shop.server, &format!("pool_mode = {mode}\ndefault_pool_size = 10"));
        let gate = serve_as_the_application(&shop, &pgbouncer.address);
        pgbouncer.process.signal(Signal::INT);
        gate.wait_for("unavailable");
        pgbouncer.process.finish();
    }
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_name_that_has_moved_to_a_server_which_refuses_the_login_closes_the_gate() {
    let shop = Shop::new();
    let mut other = shop.server.backup(&format!("-d {}", shop.server.url("postgres")));
    other.port = shop.server.port;
    other.configure("listen_addresses = '127.0.0.2'");
    fs::write(other.path("data/pg_hba.conf"), "host all all all scram-sha-256\n").unwrap();
    other.start();
    let gate = serve_by_name(&shop);
    move_the_name(&shop);
    assert_eq!(code_of(&gate.wait_for_kind("password_refused")), "unavailable");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn two_databases_at_one_pooler_never_take_the_state_of_each_others_server() {
    let shop = Shop::new();
    let other = shop.server.standby("other");
    other.promote();
    let pooler = PgBouncer::before(&shop.server, "");
    pooler.change("[databases]\n", &format!("[databases]\nforked = host=127.0.0.1 port={} dbname=shop\n", other.port));
    let table = |(name, database): (&str, &str)| {
        let url = format!("postgresql://shop_auditor@{}/{database}", pooler.address);
        format!("[[target]]\nname = '{name}'\ndatabase_url = '{url}'\ncontracts = ['shop.toml']\n")
    };
    let config = shop.server.path("targets.toml");
    fs::write(&config, [("first", "shop"), ("second", "forked")].map(table).concat()).unwrap();
    let gate = Gate::serve("shop@2", &format!("--config {}", config.display()));
    let polls =
        || gate.metric(&format!(r#"observation_duration_seconds_count{{target="second",host="{}"}}"#, pooler.address));
    let check = |target| gate.run(&format!("check --json --contract shop@2 --target {target}"));
    eventually("both are ready", || ["first", "second"].map(|target| check(target).code()) == ["ready"; 2]);
    let before = polls();
    eventually("each has polled many times", || polls() > before + 15.0);
    for (target, timeline) in [("first", 1), ("second", 2)] {
        let verdict = check(target).json();
        assert!(verdict["epoch"]["timeline"] == timeline && verdict["closings"] == 0, "{verdict}");
    }
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn many_expressions_are_printed_on_two_sessions_which_a_pool_of_one_can_serve() {
    let columns = Vec::from_iter((0..600).map(|number| format!("c{number} int DEFAULT {number}")));
    let shop = Shop::on(Postgres::new(), &format!("CREATE TABLE shop.wide ({})", columns.join(", ")));
    let captured = shop.contract_text();
    assert!((0..600).all(|number| captured.contains(&format!("default = \"{number}\""))));
    shop.server.sql("ALTER TABLE shop.wide ALTER c0 SET DEFAULT -1, ALTER c599 SET DEFAULT -2");
    let pgbouncer = PgBouncer::before(&shop.server, "");
    let url = format!("postgresql://shop_auditor@{}/shop", pgbouncer.address);
    let check = Finished::of(readygate(&format!("check --json --database-url {url} --contract {}", shop.contract)));
    assert_eq!(check.findings(), ["c0", "c599"].map(|name| format!("object_changed column shop.wide.{name}")));
}
