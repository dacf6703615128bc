//! A switchover and a failover made by real Patroni.

use rustix::process::Signal;

use crate::lab::{Etcd, Finished, Fleet, Patroni, Postgres, Shop, eventually, provided};

/// One member. Patroni is dropped first, so that it cannot start PostgreSQL again.
struct Member {
    patroni: Patroni,
    server: Postgres,
}

#[test]
#[ignore = "needs scripts/test --patroni"]
fn replicas_follow_a_switchover_and_then_a_failover() {
    let shop = Shop::new();
    let etcd = Etcd::start(&shop.server.path("etcd"));

    // Patroni adopts the running primary, and clones the second member itself.
    let first = Patroni::start("first", &shop.server, &etcd);
    let patronictl = |arguments: &str| {
        let program = provided("READYGATE_TEST_PATRONI").with_file_name("patronictl");
        Finished::of(shop.server.command(program, &format!("-c patroni.yml {arguments}")))
    };
    first.wait_until_it_leads();
    let server = Postgres::unborn(provided("READYGATE_TEST_PG"), "shop");
    let second = Member { patroni: Patroni::start("second", &server, &etcd), server };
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

    second.patroni.process.signal(Signal::KILL);
    second.server.stop("immediate");
    story += ", ended";
    fleet.assert_story(&story);
    story += &format!(", opened {}", timeline + 2);
    fleet.assert_story(&story);
    assert!(fleet.accepts_connection(&shop.server, "shop_app", "shop"));
    drop(first);
}
