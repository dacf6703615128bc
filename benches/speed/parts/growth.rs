//! Whether time and memory grow faster than the work.

use std::rc::Rc;

use super::{cold_check, fan_out, re_audit};
use crate::{
    bench::Bench,
    contenders::Contender,
    crowd::Size,
    database::{Change, Database},
    machine::resident_kib,
    report::Figure,
    samples::median,
    schema::{self, Shape},
};

pub const STREAMS_PER_CONNECTION: usize = 100;

pub fn of_the_schema(bench: &Bench) {
    audits(bench, [100, 10_000].map(|full| bench.size(full)), "migrations", Shape::migrations, run_unknown_migration);
    audits(bench, [1000, 10_000].map(|full| bench.size(full)), "tables", Shape::tables, Database::drift);
}

pub fn of_the_crowd(bench: &Bench) {
    let sizes = [5000, 50_000].map(|full| bench.size(full));
    let measured = sizes.map(|streams| {
        let mut server = Contender::readygate(bench, "");
        let idle = resident_kib(server.process());
        let crowd = server.gather(Size::on(streams, streams / STREAMS_PER_CONNECTION));
        (fan_out::time(bench, &mut server, &crowd), mebibytes(resident_kib(server.process()) - idle))
    });
    bench.report.growth("Fan-out", sizes, "streams", measured.map(|(time, _)| time));
    bench.report.growth("Server memory above idle", sizes, "streams", measured.map(|(_, memory)| memory));
}

fn audits(
    bench: &Bench,
    sizes: [usize; 2],
    of: &str,
    shape: fn(usize) -> Shape,
    change: fn(&Rc<Database>, usize) -> Change,
) {
    let databases = sizes.map(|size| bench.database(shape(size)));
    let rounds = bench.rounds(9);
    let checks = databases.each_ref().map(|database| median((0..rounds).map(|_| cold_check::check(database))));
    bench.report.growth("Cold `check`", sizes, of, checks);
    let audits = databases.map(|database| re_audit::measure(&database, rounds, change));
    bench.report.growth("Re-audit", sizes, of, audits.each_ref().map(|audit| audit.from_look));
    bench.report.growth("Peak server memory", sizes, of, audits.map(|audit| mebibytes(audit.peak_kib)));
}

fn run_unknown_migration(database: &Rc<Database>, round: usize) -> Change {
    let number = database.shape.migrations + round;
    database.change(&schema::record_migrations(number..number + 1), schema::forget_migration(number))
}

fn mebibytes(kib: f64) -> Figure {
    Figure(kib / 1024.0, "MiB")
}
