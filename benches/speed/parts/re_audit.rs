//! What a running server takes to judge one change.
//!
//! The look's start is read from PostgreSQL's log, so that nothing here depends on how readygate divides its work.

use std::{
    ops::Range,
    rc::Rc,
    thread::sleep,
    time::{Duration, SystemTime},
};

use super::cold_check;
use crate::{
    bench::Bench,
    contenders::first_transition,
    crowd::{Crowd, Size},
    database::{Change, Database, Traffic},
    dialect::Dialect,
    lab::Gate,
    machine::peak_resident_kib,
    report::{Target, thousands},
    samples::{between, median, pause, unix_time},
    schema::Shape,
};

/// A verdict has 32 findings, and each round must add one.
const MOST_ROUNDS: usize = 30;
/// A statement this near the commit belongs to a look that may or may not have seen it.
const TOO_NEAR: Duration = Duration::from_millis(5);
/// This is past the second reading that follows a change.
const FIRST_PAUSE: Duration = Duration::from_millis(700);
const PAUSE_STEP: Duration = Duration::from_millis(19);

pub struct ReAudit {
    pub from_look: Duration,
    pub peak_kib: f64,
}

pub fn run(bench: &Bench) {
    let plain = Shape::tables(bench.size(1000));
    for (shape, traffic, target) in [
        (plain, Traffic::Quiet, Target::None),
        (plain, Traffic::Busy, Target::None),
        (Shape { tangled: true, ..plain }, Traffic::Busy, Target::AtMost(0.5)),
    ] {
        let database = bench.database(shape);
        let _writer = database.under(traffic);
        let ours = from_commit(&database, bench.rounds(27));
        let theirs = median((0..bench.rounds(7)).map(|_| cold_check::dump(&database)));
        let kind = if shape.tangled { "tangled tables" } else { "tables" };
        let work = format!("A commit to a closed gate, {} {kind}, {traffic}", thousands(shape.tables));
        bench.report.compare(&work, ours, cold_check::PEER, theirs, target);
    }
}

/// The median time from a commit to its transition. Half of that is the wait for the next poll, so each round's pause is
/// a step longer than the last. Random pauses would need several times the rounds to cover the interval as evenly.
fn from_commit(database: &Rc<Database>, rounds: usize) -> Duration {
    let gate = timed_server(database);
    let watcher = Crowd::gather(Dialect::Readygate, &gate.grpc, Size::fleet(1));
    let (mut changes, mut times, mut rest) = (Vec::new(), Vec::new(), FIRST_PAUSE);
    for round in 0..rounds {
        sleep(rest);
        rest += PAUSE_STEP;
        let revision = watcher.revision();
        let change = database.drift(round);
        watcher.wait_until_all_are_past(revision);
        times.push(between(change.committed, first_transition(&gate, change.committed, false)));
        changes.push(change);
    }
    median(times)
}

pub fn measure(database: &Rc<Database>, rounds: usize, change: impl Fn(&Rc<Database>, usize) -> Change) -> ReAudit {
    let gate = timed_server(database);
    let watcher = Crowd::gather(Dialect::Readygate, &gate.grpc, Size::fleet(1));
    time_changes(database, &gate, &watcher, rounds, change, |committed, _| first_transition(&gate, committed, false))
}

/// A server whose statements PostgreSQL logs.
pub fn timed_server(database: &Database) -> Gate {
    database.add_auditor("timed", "log_duration = on");
    // A lapse would be a transition too. Those are counted elsewhere.
    database.serve_as("timed", &database.contract, "--lease 60s")
}

/// The changes pile up, so that each makes a new verdict and none waits for a reopening. `judged` tells when a change
/// counts as judged, given when it was committed and when the last of the crowd heard of it.
pub fn time_changes(
    database: &Rc<Database>,
    gate: &Gate,
    crowd: &Crowd,
    rounds: usize,
    change: impl Fn(&Rc<Database>, usize) -> Change,
    judged: impl Fn(SystemTime, SystemTime) -> SystemTime,
) -> ReAudit {
    let (mut changes, mut from_look) = (Vec::new(), Vec::new());
    while from_look.len() < rounds {
        assert!(changes.len() < MOST_ROUNDS, "readygate was in the middle of a look at almost every commit");
        // Past the second reading that follows a change.
        sleep(from_look.last().copied().unwrap_or_default());
        pause(400..900);
        let revision = crowd.revision();
        let made = change(database, changes.len());
        let judged = judged(made.committed, crowd.wait_until_all_are_past(revision));

        let statements = logged_statements(&database.server.log());
        let next = statements.into_iter().filter(|statement| statement.end + TOO_NEAR > made.committed);
        let look = next.map(|statement| statement.start).min().expect("PostgreSQL logged no statement");
        if look > made.committed + TOO_NEAR {
            from_look.push(between(look, judged));
        }
        changes.push(made);
    }
    ReAudit { from_look: median(from_look), peak_kib: peak_resident_kib(&gate.process) }
}

fn logged_statements(log: &str) -> Vec<Range<SystemTime>> {
    let statement = |line: &str| {
        let (ended, took) = line.strip_suffix(" ms")?.split_once(" LOG:  duration: ")?;
        Some(unix_time(ended) - Duration::from_secs_f64(took.parse::<f64>().ok()? / 1e3)..unix_time(ended))
    };
    log.lines().filter_map(statement).collect()
}
