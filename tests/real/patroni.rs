//! A switchover and a failover made by real Patroni.

use std::{fs, process::Command};

use rustix::process::Signal;
use serde_json::json;

use crate::lab::{Finished, Fleet, Postgres, Running, Shop, eventually, free_port, provided};

/// One member. Patroni is dropped first, so that it cannot start PostgreSQL again.
struct Member {
    patroni: Running,
    server: Postgres,
}

fn start_patroni(name: &str, server: &Postgres, etcd: &str) -> Running {
    let api = format!("127.0.0.1:{}", free_port());
    // JSON is YAML.
    let configuration = json!({
        "scope": "shop",
        "name": name,
        "etcd3": { "host": etcd },
        "restapi": { "listen": api, "connect_address": api },
        "bootstrap": { "dcs": { "ttl": 20, "loop_wait": 1, "retry_timeout": 3, "postgresql": { "use_pg_rewind": true } } },
        "postgresql": {
            "listen": server.address(),
            "connect_address": server.address(),
            "data_dir": server.path("data"),
            "bin_dir": provided("READYGATE_TEST_PG"),
            "pgpass": server.path("pgpass"),
            "basebackup": { "checkpoint": "fast" },
            "authentication": { "superuser": { "username": "postgres" }, "replication": { "username": "postgres" } },
            "parameters": { "unix_socket_directories": "" },
        },
        "watchdog": { "mode": "off" },
    });
    fs::write(server.path("patroni.yml"), configuration.to_string()).unwrap();
    Running::of(server.command(provided("READYGATE_TEST_PATRONI"), "patroni.yml").env("PATH", "/usr/bin:/bin"))
}

#[test]
#[ignore = "needs scripts/test --patroni"]
fn replicas_follow_a_switchover_and_then_a_failover() {
    let shop = Shop::new();
    let (etcd_address, peer) = (format!("127.0.0.1:{}", free_port()), format!("http://127.0.0.1:{}", free_port()));
    let flags = format!(
        "--listen-client-urls http://{etcd_address} --advertise-client-urls http://{etcd_address} --listen-peer-urls {peer} \
         --initial-advertise-peer-urls {peer} --initial-cluster default={peer} --data-dir {}",
        shop.server.path("etcd").display()
    );
    let _etcd = Running::of(Command::new(provided("READYGATE_TEST_ETCD")).args(flags.split_whitespace()));

    // Patroni adopts the running primary, and clones the second member itself.
    let first = start_patroni("first", &shop.server, &etcd_address);
    let patronictl = |arguments: &str| {
        let program = provided("READYGATE_TEST_PATRONI").with_file_name("patronictl");
        Finished::of(shop.server.command(program, &format!("-c patroni.yml {arguments}")))
    };
    eventually("Patroni leads", || patronictl("list").stdout.contains("Leader"));
    let server = Postgres::unborn(provided("READYGATE_TEST_PG"), "shop");
    let second = Member { patroni: start_patroni("second", &server, &etcd_address), server };
    let has_a_standby = || patronictl("list").stdout.contains("streaming");
    eventually("the second member streams", has_a_standby);

    let gate = shop.serve_through(&[shop.server.address(), second.server.address()], "");
    let timeline = gate.check().json()["epoch"]["timeline"].as_u64().unwrap();
    let mut fleet = Fleet::open(&[&gate.grpc]);
    let mut story = format!("opened {timeline}");

    patronictl("switchover --leader first --candidate second --force").succeeded();
    story += &format!(", ended, opened {}", timeline + 1);
    fleet.assert_story(&story);
    eventually("the first member streams", has_a_standby);

    second.patroni.signal(Signal::KILL);
    second.server.stop("immediate");
    story += ", ended";
    fleet.assert_story(&story);
    story += &format!(", opened {}", timeline + 2);
    fleet.assert_story(&story);
    assert!(fleet.accepts_connection(&shop.server, "shop_app", "shop"));
    drop(first);
}
