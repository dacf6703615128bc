//! Whether an application can tell that its database is watched.

use std::{thread::sleep, time::Duration};

use crate::{
    bench::Bench,
    report::{Figure, Target, thousands},
    samples::{median, percentile},
    schema::Shape,
};

pub fn run(bench: &Bench) {
    let database = bench.database(Shape::tables(bench.size(1000)));
    let pgbench =
        |flags: &str| database.server.tool("pgbench", &format!("{flags} {}", database.server.url("postgres")));
    let rate = || {
        let output = pgbench(&format!("--client 4 --time {}", bench.seconds(2).as_secs().max(1)));
        output.split_once("tps = ").unwrap().1.split(' ').next().unwrap().parse::<f64>().unwrap()
    };
    let rate_while_watched = || {
        let gate = database.serve("");
        // Past the readings that start-up makes.
        sleep(Duration::from_millis(600));
        let rate = rate();
        assert_eq!(gate.code(), "ready");
        rate
    };

    pgbench("--initialize --scale 4 --quiet");
    // The first run warms the buffers.
    rate();
    let (mut with, mut without) = (Vec::new(), Vec::new());
    for round in 0..2 * bench.rounds(5) {
        // In the order ABBA, so that a trend favours neither.
        if matches!(round % 4, 0 | 3) { with.push(rate_while_watched()) } else { without.push(rate()) }
    }
    pgbench("--initialize --init-steps d");
    database.server.sql("CHECKPOINT");

    let [slowest, usual, fastest] = [0, 50, 100].map(|percent| Figure(percentile(percent, without.clone()), "tps"));
    bench.report.compare(
        &format!("pgbench while {} tables are watched", thousands(database.shape.tables)),
        Figure(median(with), "tps"),
        &format!("unwatched, from {slowest} to {fastest}"),
        usual,
        Target::AtLeast(slowest.0 / usual.0),
    );
}
