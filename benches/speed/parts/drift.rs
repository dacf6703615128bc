//! From committing drift to the last subscriber closed.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use super::fan_out;
use crate::{
    bench::Bench,
    crowd::{Crowd, Size},
    database::{Database, Traffic},
    dialect::Dialect,
    report::{Figure, Target, thousands},
    samples::{between, median, pause, percentile},
    schema::Shape,
};

/// Each reopening takes longer than the last, so a new server is soon the quicker way to an open gate.
const CLOSINGS_PER_SERVER: usize = 4;

pub fn run(bench: &Bench) {
    Traffic::BOTH.into_iter().for_each(|traffic| measure(bench, traffic));
}

fn measure(bench: &Bench, traffic: Traffic) {
    let (size, fan_out) = (Size::fleet(bench.size(1000)), fan_out::to_a_thousand(bench));
    let database = bench.database(Shape::tables(bench.size(100)));
    let _writer = database.under(traffic);
    let (mut times, interval) = (Vec::new(), probe_interval(&database));
    while times.len() < bench.rounds(100) {
        let gate = database.serve("");
        let crowd = Crowd::gather(Dialect::Readygate, &gate.grpc, size);
        for _ in 0..CLOSINGS_PER_SERVER {
            crowd.wait_until_all(true);
            pause(50..250);
            let drift = database.drift(fastrand::usize(..database.shape.tables));
            times.push(between(drift.committed, crowd.wait_until_all(false)));
        }
    }

    let (subscribers, tables, rounds) = (thousands(size.subscribers), database.shape.tables, times.len());
    let work = format!("Drift committed, to the last of {subscribers} closed, {tables} tables, {traffic}");
    bench.report.compare(
        &format!("{work}, p99 of {rounds}"),
        percentile(99, times.clone()),
        &format!("the probe interval, {}, plus the fan-out, {}", Figure::from(interval), Figure::from(fan_out)),
        interval + fan_out,
        Target::AtMost(1.5),
    );
    bench.report.alone(&format!("{work}, median"), median(times), Target::None);
}

/// From the start of one look to the next, once that has settled.
fn probe_interval(database: &Database) -> Duration {
    const WINDOW: Duration = Duration::from_secs(4);
    let gate = database.serve("");
    let looks =
        || gate.metric(&format!(r#"observation_duration_seconds_count{{host="{}"}}"#, database.server.address()));
    sleep(WINDOW);
    let (began, before) = (Instant::now(), looks());
    sleep(WINDOW);
    began.elapsed().div_f64(looks() - before)
}
