//! Real failovers, one after another, under a write load and a crowd of subscribers. No gate may be open when it should not.

use std::{
    fs,
    process::ExitCode,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    crowd::Crowd,
    lab::{ControlCore, Gate, Postgres, eventually},
    picture,
};

/// When each step of one failover happened.
pub struct Failover {
    pub stopped: Instant,
    pub all_closed: Instant,
    pub promoted: Instant,
    pub rewound: Instant,
    pub standby_streams: Instant,
    pub all_open: Instant,
}

pub fn run(rounds: usize, subscribers: usize) -> ExitCode {
    let core = ControlCore::at(2);
    // Each timeline leaves a segment of its own, and pg_rewind copies them all. So they are small, and few are kept.
    core.server.stop("fast");
    core.server.tool("pg_resetwal", "--wal-segsize 1 data");
    core.server.configure("wal_keep_size = 8MB\nwal_recycle = off");
    core.server.start();
    let standby = core.server.standby("peer");
    let (mut primary, mut standby) = (&core.server, &standby);
    for server in [primary, standby] {
        server.set("synchronous_commit", "remote_apply");
        server.set("synchronous_standby_names", "peer");
    }
    let hosts = [primary.address(), standby.address()];
    let gates = [(); 2].map(|()| core.serve(&hosts, ""));
    let crowd = Crowd::start(&gates, &hosts, subscribers);

    let (mut failovers, mut footprints, mut missed_closings, mut lost_writes) = (Vec::new(), Vec::new(), 0, 0);
    for round in 1..=rounds {
        primary.sql("SELECT pg_switch_wal()");
        let written = crowd.acknowledged();
        eventually("every subscriber is open, and writes flow", || {
            crowd.open() == subscribers && crowd.acknowledged() > written + 20
        });
        let (failover, missed) = fail_over(primary, standby, &crowd, subscribers);
        (primary, standby) = (standby, primary);
        missed_closings += missed;
        lost_writes += crowd.acknowledged_but_missing_from(primary);
        footprints.push(footprint(&gates[0]));
        eprintln!("{round:>3}: closed in {:.0?}, {}", failover.all_closed - failover.stopped, footprints[round - 1]);
        failovers.push(failover);
    }

    fs::write("target/failover.svg", picture::of(&failovers[0], subscribers)).unwrap();
    let report = json!({
        "postgresql": primary.major(),
        "failovers": rounds,
        "subscribers": subscribers,
        "false_readies": crowd.false_readies(),
        "missed_closings": missed_closings,
        "acknowledged_writes": crowd.acknowledged(),
        "lost_writes": lost_writes,
        "ms_to_close_the_last": spread(failovers.iter().map(|failover| failover.all_closed - failover.stopped)),
        "ms_to_reopen_the_last": spread(failovers.iter().map(|failover| failover.all_open.saturating_duration_since(failover.standby_streams))),
        "one_server": { "after_a_tenth": footprints[rounds / 10], "halfway": footprints[rounds / 2], "at_the_end": footprints[rounds - 1] },
    });
    println!("{report:#}");
    if crowd.false_readies() + missed_closings + lost_writes == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Also gives the number of subscribers that were still open when the standby was promoted.
fn fail_over(primary: &Postgres, standby: &Postgres, crowd: &Crowd, subscribers: usize) -> (Failover, usize) {
    let timeline = crowd.expect_timeline(None);
    let stopped = Instant::now();
    // As `pg_ctl stop -m immediate` does, without the time that it takes to start.
    rustix::process::kill_process(primary.postmaster().unwrap(), rustix::process::Signal::QUIT).unwrap();
    // Much less than a lease, so that running out of one does not count as having been told.
    eventually("the closing has spread", || crowd.open() == 0 || stopped.elapsed() > Duration::from_secs(2));
    let (missed, all_closed) = (crowd.open(), crowd.last_change());

    eventually("the old primary has gone", || primary.postmaster().is_none());
    standby.promote();
    let promoted = Instant::now();
    primary.rewind_to(standby, "peer");
    let rewound = Instant::now();
    crowd.expect_timeline(timeline.map(|timeline| timeline + 1));
    primary.start();
    standby.wait_for_standby("peer");
    let standby_streams = Instant::now();
    eventually("every subscriber is open", || crowd.open() == subscribers);
    (Failover { stopped, all_closed, promoted, rewound, standby_streams, all_open: crowd.last_change() }, missed)
}

fn footprint(gate: &Gate) -> Value {
    let process = format!("/proc/{}", gate.process.id());
    let status = fs::read_to_string(format!("{process}/status")).unwrap();
    let resident =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim_end_matches("kB").trim().parse::<u64>().ok());
    json!({ "descriptors": fs::read_dir(format!("{process}/fd")).unwrap().count(), "resident_kib": resident })
}

fn spread(times: impl Iterator<Item = Duration>) -> Value {
    let mut millis: Vec<u128> = times.map(|time| time.as_millis()).collect();
    let first = millis[0];
    millis.sort_unstable();
    json!({ "first": first, "median": millis[millis.len() / 2], "p95": millis[millis.len() * 95 / 100], "worst": millis[millis.len() - 1] })
}
