//! From stopping the primary to the last subscriber closed.

use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use rustix::process::{Signal, kill_process};
use tokio_postgres::NoTls;
use tokio_util::task::AbortOnDropHandle;

use super::fan_out;
use crate::{
    bench::Bench,
    client,
    crowd::{Crowd, Size},
    database::Database,
    dialect::Dialect,
    lab::eventually,
    report::{Figure, Target, thousands},
    samples::{between, median, pause},
    schema::Shape,
};

pub fn run(bench: &Bench) {
    let (size, fan_out) = (Size::fleet(bench.size(1000)), fan_out::to_a_thousand(bench));
    // Not the shared one, whose sessions this would end.
    let database = Database::build(Shape::SMALL, "");
    let (ours, bare): (Vec<_>, Vec<_>) = (0..bench.rounds(11)).map(|_| stop_once(&database, size)).unzip();
    let bare = median(bare);
    bench.report.compare(
        &format!("Primary stopped, to the last of {} subscribers closed", thousands(size.subscribers)),
        median(ours),
        &format!("a bare client, {}, plus the fan-out, {}", Figure::from(bare), Figure::from(fan_out)),
        bare + fan_out,
        Target::AtMost(2.0),
    );
}

/// With a new readygate each time, which has no flapping to hold against the database.
fn stop_once(database: &Database, size: Size) -> (Duration, Duration) {
    let (server, gate) = (&database.server, database.serve(""));
    let crowd = Crowd::gather(Dialect::Readygate, &gate.grpc, size);
    let bare_client = connect_bare_client(server.url("app"));
    let postmaster = server.postmaster().unwrap();
    pause(100..600);

    let stopped = SystemTime::now();
    // As `pg_ctl stop -m immediate` does, without the time that it takes to start.
    kill_process(postmaster, Signal::QUIT).unwrap();
    let times = (between(stopped, crowd.wait_until_all(false)), between(stopped, client::finish(bare_client)));
    eventually("the primary has gone", || server.postmaster().is_none());
    server.start();
    times
}

/// The task ends when the connection has, and one attempt at another has failed.
fn connect_bare_client(url: String) -> AbortOnDropHandle<Result<SystemTime>> {
    let settings: tokio_postgres::Config = url.parse().unwrap();
    let again = settings.clone();
    let (session, connection) = client::run(async move { Ok(settings.connect(NoTls).await?) });
    client::spawn(async move {
        let (_session, _ending) = (session, connection.await);
        ensure!(again.connect(NoTls).await.is_err(), "a stopped server took a login");
        Ok(SystemTime::now())
    })
}
