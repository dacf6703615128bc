//! How many statements PostgreSQL is sent. Each source has its own login, and all are counted in one window.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::Result;
use tokio_postgres::NoTls;

use crate::{
    bench::Bench,
    client,
    crowd::{Crowd, Size},
    database::Database,
    dialect::Dialect,
    report::{Figure, Target, thousands},
    schema::Shape,
};

const POLL_INTERVAL: Duration = Duration::from_secs(10);
const POLLING_CONNECTIONS: u32 = 4;
const SAME: Target = Target::Same(0.1);

pub fn run(bench: &Bench) {
    let (replicas, contracts) = (bench.size(10_000), bench.size(50));
    let database = Database::build(Shape::SMALL, "shared_preload_libraries = pg_stat_statements");
    let server = &database.server;
    server.sql("CREATE EXTENSION pg_stat_statements");
    let serve = |login, contracts: &str, size| {
        database.add_auditor(login, "pg_stat_statements.track_utility = on");
        let gate = database.serve_as(login, contracts, "");
        (Crowd::gather(Dialect::Readygate, &gate.grpc, size), gate)
    };
    let servers = [
        serve("for_one", &database.contract, Size::fleet(1)),
        serve("for_a_crowd", &database.contract, Size::on(replicas, 100)),
        serve("for_many_contracts", &database.contracts(contracts), Size::fleet(1)),
    ];
    let period = POLL_INTERVAL * POLLING_CONNECTIONS / replicas as u32;
    let pollers: Vec<_> = (0..POLLING_CONNECTIONS).map(|_| client::spawn(poll(server.url("app"), period))).collect();

    let count = || {
        let counts = server.sql(
            "SELECT (SELECT coalesce(sum(calls), 0) FROM pg_stat_statements WHERE userid = login::regrole)
             FROM unnest(ARRAY['for_one', 'for_a_crowd', 'for_many_contracts', 'app']) login",
        );
        (Instant::now(), counts.lines().map(|count| count.parse().unwrap()).collect::<Vec<f64>>())
    };
    sleep(Duration::from_secs(1));
    let (began, before) = count();
    sleep(bench.seconds(10));
    let (ended, after) = count();
    assert!(pollers.iter().all(|poller| !poller.is_finished()), "a poller failed");
    assert!(servers.iter().all(|(crowd, _)| crowd.fewest_messages() > 1), "a subscriber had no heartbeat");
    let [one, crowd, many, polling] =
        [0, 1, 2, 3].map(|login| Figure((after[login] - before[login]) / (ended - began).as_secs_f64(), "a second"));

    let replicas = thousands(replicas);
    let work = format!("Statements on PostgreSQL, {replicas} subscribers");
    bench.report.compare(&work, crowd, "1 subscriber", one, SAME);
    bench.report.compare(&work, crowd, &format!("{replicas} replicas polling every 10 s"), polling, Target::None);
    bench.report.compare(&format!("Statements on PostgreSQL, {contracts} contracts"), many, "1 contract", one, SAME);
}

async fn poll(url: String, period: Duration) -> Result<()> {
    let (session, connection) = tokio_postgres::connect(&url, NoTls).await?;
    let (_driver, mut turns) = (client::spawn(connection), tokio::time::interval(period));
    loop {
        turns.tick().await;
        session.batch_execute("SELECT 1").await?;
    }
}
