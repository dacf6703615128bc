//! A whole audit by a new process, beside `pg_dump`.

use std::{
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use crate::{
    bench::Bench,
    database::{Database, Traffic},
    lab::{Finished, readygate},
    report::{Target, thousands},
    samples::median,
    schema::Shape,
};

pub const PEER: &str = "`pg_dump --schema-only`";

pub fn run(bench: &Bench) {
    let plain = Shape::tables(bench.size(1000));
    for traffic in Traffic::BOTH {
        let _writer = bench.database(plain).under(traffic);
        compare(bench, plain, &traffic.to_string(), Target::AtMost(0.8));
    }
    compare(bench, Shape { tangled: true, ..plain }, "tangled", Target::None);
}

fn compare(bench: &Bench, shape: Shape, circumstances: &str, target: Target) {
    let database = bench.database(shape);
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..bench.rounds(7)).map(|_| (check(&database), dump(&database))).unzip();
    let work = format!("Cold `check`, {} tables, {circumstances}", thousands(shape.tables));
    bench.report.compare(&work, median(ours), PEER, median(theirs), target);
}

pub fn check(database: &Database) -> Duration {
    time(readygate(&format!(
        "check --database-url {} --contract {}",
        database.server.url("auditor"),
        database.contract
    )))
}

pub fn dump(database: &Database) -> Duration {
    let mut command = database.server.command("pg_dump", &format!("--schema-only {}", database.server.url("owner")));
    command.stdout(Stdio::null());
    time(command)
}

fn time(command: Command) -> Duration {
    let began = Instant::now();
    Finished::of(command).succeeded();
    began.elapsed()
}
