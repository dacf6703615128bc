//! readygate beside its peers, through its programs and its network API, in all parts but `warnings`. `scripts/bench` runs it.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a panic is how it fails")]

mod bench;
mod client;
mod contenders;
mod crowd;
mod database;
mod dialect;
mod health_server;
#[allow(dead_code, unused_imports, reason = "shared with the tests")]
#[path = "../../tests/real/lab/mod.rs"]
mod lab;
mod listener;
mod machine;
mod messages;
mod parts;
mod plot;
mod report;
mod samples;
mod schema;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    process::ExitCode,
    time::Instant,
};

use self::bench::Bench;

fn main() -> ExitCode {
    let mut names: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if names == [health_server::FLAG] {
        health_server::serve();
        return ExitCode::SUCCESS;
    }
    let quick = names.extract_if(.., |name| name == "--quick").count() > 0;
    let known = parts::ALL.map(|(name, _)| name);
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        eprintln!("there is no part {unknown:?}; the parts are {}", known.join(", "));
        return ExitCode::from(2);
    }

    let (bench, setting) = (Bench::new(quick), machine::describe(quick));
    let mut status = ExitCode::SUCCESS;
    for (name, part) in parts::ALL {
        if !names.is_empty() && !names.iter().any(|wanted| wanted == name) {
            continue;
        }
        let began = Instant::now();
        // One that cannot run must not cost the others their results.
        if catch_unwind(AssertUnwindSafe(|| part(&bench))).is_err() {
            bench.report.failure(name);
            status = ExitCode::FAILURE;
        }
        eprintln!("# {name} took {:.0?}", began.elapsed());
    }
    println!("{}\n{setting}", bench.report.table());
    status
}
