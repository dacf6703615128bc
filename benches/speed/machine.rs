//! The machine, its programs, and what `/proc` says of a process.

use std::{fs, path::PathBuf, process::Command, thread::available_parallelism, time::Duration};

use crate::lab::{Finished, Postgres, Running, provided, readygate};

/// The unit of the times in `/proc/PID/stat`.
const TICK: Duration = Duration::from_millis(10);

pub fn describe(quick: bool) -> String {
    let first_line = |command: &mut Command| Finished::of(command).succeeded().lines().next().unwrap().to_owned();
    let version = |program: PathBuf| first_line(Command::new(program).arg("--version"));
    let locked = include_str!("../../Cargo.lock").split_once("name = \"tonic-health\"\nversion = \"").unwrap().1;
    format!(
        "{} cores of {}, {:.0} GiB, Linux {}.\n{} ({} build{}); {}; {}; {}; tonic-health {}.",
        available_parallelism().unwrap(),
        field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.to_owned()),
        kib("/proc/meminfo", "MemTotal") / 1024.0 / 1024.0,
        fs::read_to_string("/proc/sys/kernel/osrelease").unwrap().trim(),
        first_line(&mut readygate("--version")),
        if cfg!(debug_assertions) { "DEBUG" } else { "release" },
        if quick { ", QUICK run" } else { "" },
        version(provided("READYGATE_TEST_PG").join("postgres")),
        version(provided("READYGATE_TEST_ETCD")).replace(" Version:", ""),
        version(provided("READYGATE_TEST_PATRONI")),
        locked.split('"').next().unwrap(),
    )
}

/// Without mapped files, so that neither code nor etcd's database counts.
pub fn resident_kib(process: &Running) -> f64 {
    kib(&format!("/proc/{}/status", process.id()), "RssAnon")
}

pub fn peak_resident_kib(process: &Running) -> f64 {
    kib(&format!("/proc/{}/status", process.id()), "VmHWM")
}

/// That of the postmaster and of all its children, living or reaped.
pub fn processor_time(server: &Postgres) -> Duration {
    let postmaster = server.postmaster().unwrap().as_raw_nonzero().to_string();
    let children = || fs::read_to_string(format!("/proc/{postmaster}/task/{postmaster}/children")).unwrap();
    loop {
        let living = children();
        let total: Option<u32> = living.split_whitespace().chain([postmaster.as_str()]).map(ticks).sum();
        // A child that was reaped meanwhile would count twice.
        if let Some(total) = total.filter(|_| children() == living) {
            return TICK * total;
        }
    }
}

/// `utime`, `stime`, `cutime` and `cstime`.
fn ticks(process: &str) -> Option<u32> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.split(' ').skip(11).take(4).map(|ticks| ticks.parse::<u32>().ok()).sum()
}

fn kib(file: &str, name: &str) -> f64 {
    field(file, name).unwrap().trim_end_matches(" kB").parse().unwrap()
}

fn field(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).unwrap();
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.split_once(':')?.1.trim().to_owned()))
}
