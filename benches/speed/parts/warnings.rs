//! What drift adds to an audit. The audit is called directly, since reading the catalog would hide its cost.

use std::{fs, time::Instant};

use readygate::{
    audit::{Question, Terms, audit},
    contract::{Contract, scope_of},
    monitor::OneShot,
    postgres::addresses,
};

use crate::{
    bench::Bench,
    database::Database,
    report::{Target, thousands},
    samples::median,
    schema::{self, Shape},
};

/// One difference that closes nothing. Each takes another way through the classifier.
fn drift(number: usize) -> String {
    let table = schema::table(number);
    match number % 5 {
        0 => format!("ALTER TABLE {table} ADD drift integer NOT NULL DEFAULT 0;"),
        1 => format!("CREATE INDEX ON {table} (updated_at);"),
        2 => format!("ALTER TABLE {table} ADD CHECK (id > 0);"),
        3 => format!("CREATE TABLE {table}_copy AS TABLE {table};"),
        _ => format!("GRANT DELETE ON {table} TO app;"),
    }
}

pub fn run(bench: &Bench) {
    let database = Database::build(Shape::tables(bench.size(1000)), "");
    let exact: Contract = fs::read_to_string(&database.contract).unwrap().parse().unwrap();
    let contract = Contract { exact: Some([].into()), ..exact };
    let (hosts, scope) = (addresses(&database.server.url("auditor"), None).unwrap(), scope_of([&contract]));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let look = || runtime.block_on(async { OneShot::new(&hosts, scope.clone()).snapshot().await });

    let (tables, clean) = (database.shape.tables, look());
    database.server.sql(&String::from_iter((0..tables).map(drift)));
    let drifted = look();

    let question = Question::new(Terms::of(contract).into(), None, None);
    let time = |snapshot, warnings: usize| {
        let began = Instant::now();
        let (verdict, took) = (audit(snapshot, &question).verdict, began.elapsed());
        assert_eq!((verdict.is_ready(), verdict.drift.total() as usize), (true, warnings));
        took
    };
    let (without, with): (Vec<_>, Vec<_>) =
        (0..bench.rounds(51)).map(|_| (time(&clean, 0), time(&drifted, tables))).unzip();
    let work = format!("A compatible audit of {0} tables, with {0} warnings", thousands(tables));
    bench.report.compare(&work, median(with), "with none", median(without), Target::AtMost(2.0));
}
