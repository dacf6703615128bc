//! From a standby's passing `max_lag` to the closing of its readers.

use std::{
    fs,
    time::{Duration, Instant},
};

use crate::{
    bench::Bench,
    database::{CONTRACT, Traffic},
    lab::{Gate, Running, readygate},
    report::Target,
    samples::pause,
    schema::Shape,
};

const MAX_LAG: Duration = Duration::from_secs(2);

pub fn run(bench: &Bench) {
    let database = bench.database(Shape::SMALL);
    let (standby, config) = (database.server.standby("reads"), database.server.path("reads.toml"));
    let url = format!("postgresql://auditor@{},{}/postgres", database.server.address(), standby.address());
    let table = format!("[[target]]\nname = 'reads'\ndatabase_url = '{url}'\ncontracts = ['{}']", database.contract);
    fs::write(&config, format!("{table}\nmax_lag = '{MAX_LAG:?}'")).unwrap();
    let gate = Gate::serve(CONTRACT, &format!("--config {}", config.display()));
    let client = Running::of(readygate(&format!("watch --json --server {} --contract {CONTRACT}", gate.grpc)));
    let _writer = database.under(Traffic::Busy);

    let round = |_| {
        client.json_until(|verdict| verdict["ready"] == true);
        pause(0..300);
        let paused = Instant::now();
        standby.sql("SELECT pg_wal_replay_pause()");
        database.server.sql("SELECT lo_unlink(lo_create(0))");
        client.json_until(|verdict| verdict["ready"] == false);
        let closed = paused.elapsed();
        standby.sql("SELECT pg_wal_replay_resume()");
        closed
    };
    let slowest = (0..bench.rounds(9)).map(round).max().unwrap();
    let within_a_second_more = Target::AtMost((MAX_LAG + Duration::from_secs(1)).div_duration_f64(MAX_LAG));
    bench.report.compare(
        "A standby paused, to its readers closed, at worst",
        slowest,
        "`max_lag`",
        MAX_LAG,
        within_a_second_more,
    );
}
