//! A command that fails, does nothing, hangs or is interrupted.

use rustix::process::Signal;

use super::{ADDITION, BREAKAGE, Stage, outline};
use crate::lab::{Finished, Running, eventually, has_ended};

const SLEEPERS: &str = "(SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep')";

#[test]
fn a_command_that_fails_or_does_not_migrate_the_copy_never_passes() {
    let stage = Stage::new();
    assert_eq!(outline(&stage.psql("--json", &[ADDITION, "SELECT 1/0"])), "1 in all, command_failed");
    assert_eq!(outline(&stage.psql("--json", &["SELECT 1"])), "0 in all, nothing_committed");
    assert_eq!(outline(&Finished::of(stage.command("--json").arg("true"))), "0 in all, never_connected");
    Finished::of(stage.command("").arg("no-such-program")).says(2, "cannot start no-such-program");
    assert_eq!(stage.scratch.sql("SELECT to_regnamespace('shop')"), "", "the copy was made all the same");

    let around = format!("psql -Xc '{ADDITION}'; psql -Xc '{BREAKAGE}' {}", stage.scratch.url("postgres"));
    let finished = Finished::of(stage.command("--json").args(["sh", "-c", &around]));
    assert_eq!(outline(&finished), "2 closes shop@2, 2 hides 1, 2 in all, would_close, unaudited");
}

#[test]
fn a_command_that_hangs_or_is_interrupted_leaves_no_process_and_no_statement() {
    let stage = Stage::new();
    let pids = stage.scratch.path("pids");
    let script = format!(
        "trap '' TERM; setsid sleep 600 >&- 2>&- & echo $$ $! > {}; psql -X -c '{BREAKAGE}' -c 'SELECT pg_sleep(600)'",
        pids.display()
    );
    for (flags, signal, status, failure) in [
        ("--timeout 8s", None, 1, "timed_out"),
        ("", Some(Signal::INT), 130, "interrupted"),
        ("", Some(Signal::KILL), -1, "interrupted"),
    ] {
        let mut running = Running::of(stage.command(&format!("--json {flags}")).args(["sh", "-c", &script]));
        stage.scratch.wait_for(&format!("{SLEEPERS} = 1"));
        if let Some(signal) = signal {
            running.signal(signal);
        }
        let finished = running.finish();
        assert_eq!(finished.status, status, "{finished:#?}");
        assert_eq!(outline(&finished), format!("1 closes shop@2, 1 in all, {failure}, would_close"));
        let pids = std::fs::read_to_string(&pids).unwrap();
        eventually("its processes have ended", || pids.split_whitespace().all(has_ended));
        assert_eq!(stage.scratch.sql(&format!("SELECT {SLEEPERS}")), "0");
    }
}
