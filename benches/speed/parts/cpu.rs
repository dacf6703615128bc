//! The share of a core that watching costs PostgreSQL. Each case has its own server, so all share one window.

use std::{rc::Rc, thread::sleep, time::Instant};

use crate::{
    bench::Bench,
    database::{Database, Traffic},
    machine::processor_time,
    report::{Figure, Target, thousands},
    schema::Shape,
};

/// The period of the full reading, so that the window holds one.
const WINDOW_SECONDS: u64 = 55;

pub fn run(bench: &Bench) {
    let watched = [100, 1000, 4000].map(|tables| bench.database(Shape::tables(bench.size(tables))));
    let (twin, contracts) = (Rc::new(Database::build(watched[0].shape, "")), bench.size(50));
    let idle = Rc::new(Database::build(Shape::SMALL, ""));
    let mut gates: Vec<_> = watched.iter().rev().map(|database| database.serve("")).collect();
    gates.push(twin.serve_as("auditor", &twin.contracts(contracts), ""));
    let all = [&idle, &twin, &watched[0], &watched[1], &watched[2]];
    for traffic in Traffic::BOTH {
        let _writers = all.map(|database| database.under(traffic));
        // The probe's interval takes some looks to settle.
        sleep(bench.seconds(5));
        let times = || all.map(|database| processor_time(&database.server));
        let (began, before) = (Instant::now(), times());
        sleep(bench.seconds(WINDOW_SECONDS));
        let (window, after) = (began.elapsed(), times());
        gates.iter().for_each(|gate| assert_eq!(gate.code(), "ready"));
        let share = |server: usize| 100.0 * (after[server] - before[server]).div_duration_f64(window);
        let [many, shares @ ..] = [1, 2, 3, 4].map(|server| Figure(share(server) - share(0), "% of a core"));

        let work =
            |database: &Database| format!("PostgreSQL's CPU, {} tables, {traffic}", thousands(database.shape.tables));
        for (database, share) in watched.iter().zip(shares) {
            bench.report.alone(&work(database), share, Target::OursAtMost(5.0));
        }
        let work = format!("{}, {contracts} contracts", work(&twin));
        bench.report.compare(&work, many, "1 contract", shares[0], Target::Same(0.2));
    }
}
