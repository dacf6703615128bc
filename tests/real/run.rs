//! `readygate run` and `readygate watch`.

use std::{fs, process::Command};

use rustix::process::{Pid, Signal, kill_process};

use crate::lab::{Finished, Gate, Running, Shop, code_of, eventually, free_port, has_ended, readygate};

const DRIFT: &str = "CREATE TABLE shop.stranger ()";
const REPAIR: &str = "DROP TABLE shop.stranger";

fn run(gate: &Gate, flags: &str, script: &str) -> Running {
    Running::of(
        readygate(&format!("run --server {} --contract shop@2 --role shop_app {flags} -- sh -c", gate.grpc))
            .arg(script),
    )
}

#[test]
fn the_command_starts_when_the_gate_opens_and_afresh_after_each_closing() {
    let shop = Shop::new();
    let gate = shop.serve("");
    shop.server.sql(DRIFT);
    gate.wait_for("schema_contract_invalid");
    let mut running = run(&gate, "", "trap 'echo stopped; exit 7' TERM; echo started; while :; do sleep 0.05; done");
    eventually("it has heard the refusal", || running.stderr().contains("schema_contract_invalid"));
    for (change, expected) in [(REPAIR, "started"), (DRIFT, "stopped"), (REPAIR, "started")] {
        shop.server.sql(change);
        assert_eq!(running.line(), expected);
    }
    running.signal(Signal::TERM);
    assert_eq!(running.finish().says(7, "stopped").stdout, "stopped\n");
}

#[test]
fn a_command_that_ignores_sigterm_is_killed_with_its_children_after_the_grace() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let mut running = run(&gate, "--grace 200ms", "trap '' TERM; sleep 600 & echo $$ $!; wait");
    let pids = running.line();
    shop.server.sql(DRIFT);
    eventually("both have ended", || pids.split(' ').all(has_ended));
    running.signal(Signal::INT);
    assert_eq!(running.finish().status, 130);
}

#[test]
fn signals_input_arguments_and_the_exit_status_pass_through() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let mut running = run(
        &gate,
        "",
        "trap 'echo reload; read line; echo \"$line\"; exit 3' HUP; echo '$x; y'; while :; do sleep 0.05; done",
    );
    assert_eq!(running.line(), "$x; y");
    running.signal(Signal::HUP);
    assert_eq!(running.line(), "reload");
    running.send("typed");
    running.finish().says(3, "typed");

    assert_eq!(run(&gate, "", "kill -9 $$").finish().status, 137);
    Finished::of(readygate(&format!("run --server {} --contract shop@2 -- no-such-program", gate.grpc)))
        .says(2, "cannot start no-such-program");
}

#[test]
fn the_command_does_not_outlive_a_killed_run() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let running = run(&gate, "", "sleep 600 & echo $$ $!; wait");
    let pids = running.line();
    assert!(!pids.split(' ').any(has_ended));
    running.signal(Signal::KILL);
    eventually("both have ended", || pids.split(' ').all(has_ended));
}

/// Prints the ids of processes that have left its group in each of the usual ways, one of them an orphan.
const SCATTER: &str = "a=$(setsid sh -c 'trap \"\" TERM; sleep 600 >&2 & echo $!'); timeout 1h sleep 600 & b=$!
    c=$(bash -c 'set -m; sleep 600 >&2 & echo $!'); echo $$ $a $b $c; wait";

#[test]
fn a_closing_stops_every_descendant_even_while_run_is_suspended() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let running = run(&gate, "--grace 200ms", SCATTER);
    for suspends in [false, true] {
        let pids = running.line();
        assert_eq!(pids.split(' ').filter(|pid| !has_ended(pid)).count(), 4, "{pids}");
        if suspends {
            running.signal(Signal::STOP);
        }
        shop.server.sql(DRIFT);
        eventually("all have ended", || pids.split(' ').all(has_ended));
        shop.server.sql(REPAIR);
    }
}

#[test]
fn no_descendant_outlives_a_killed_run_or_a_killed_supervisor() {
    let shop = Shop::new();
    let gate = shop.serve("");
    for kills_supervisor in [false, true] {
        let mut running = run(&gate, "--grace 1h", &format!("echo $PPID; {SCATTER}"));
        let (supervisor, pids) = (Pid::from_raw(running.line().parse().unwrap()).unwrap(), running.line());
        if kills_supervisor {
            kill_process(supervisor, Signal::KILL).unwrap();
            assert_eq!(running.finish().status, 137);
        } else {
            running.signal(Signal::KILL);
        }
        eventually("all have ended", || pids.split(' ').all(has_ended));
    }
}

#[test]
fn a_process_that_run_inherits_from_its_shell_is_left_to_finish() {
    let shop = Shop::new();
    let gate = shop.serve("");
    for ending in ["exit 0", "exit 101", "kill -9 $PPID"] {
        let mut shell = Command::new("bash");
        // The filter reports only after `run` has ended and closed its output.
        shell.args(["--norc", "-c", r#"exec > >(wc -l); exec "$@""#, "bash", env!("CARGO_BIN_EXE_readygate")]);
        shell.args([
            "run",
            "--server",
            &gate.grpc,
            "--contract",
            "shop@2",
            "--",
            "sh",
            "-c",
            &format!("seq 1000; {ending}"),
        ]);
        assert_eq!(Running::of(shell).line(), "1000", "{ending}");
    }
}

#[test]
fn a_closing_stops_the_command_although_nobody_reads_standard_error() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let pipe = shop.server.path("pipe");
    let mut command = Command::new("sh");
    command.args(["-c", r#"mkfifo "$0" && exec "$@" 2<>"$0""#]).arg(pipe).arg(env!("CARGO_BIN_EXE_readygate"));
    command.args(["run", "--server", &gate.grpc, "--contract", "shop@2", "--", "sh", "-c"]);
    let running = Running::of(command.arg("echo $$; exec cat /dev/zero >&2"));
    let pid = running.line();
    eventually("the pipe is full", || fs::read_to_string(format!("/proc/{pid}/stat")).unwrap().contains("(cat) S"));
    shop.server.sql(DRIFT);
    eventually("the command has ended", || has_ended(&pid));
}

#[test]
fn the_command_starts_afresh_after_an_upgrade_has_removed_the_running_binary() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let installed = folder.path().join("readygate");
    fs::hard_link(env!("CARGO_BIN_EXE_readygate"), &installed).unwrap();
    let running = Running::of(
        Command::new(&installed)
            .args(["run", "--server", &gate.grpc.to_string(), "--contract", "shop@2", "--", "sh", "-c"])
            .arg("trap 'echo stopped; exit' TERM; echo started; while :; do sleep 0.05; done"),
    );
    assert_eq!(running.line(), "started");
    fs::remove_file(installed).unwrap();
    for (change, expected) in [(DRIFT, "stopped"), (REPAIR, "started")] {
        shop.server.sql(change);
        assert_eq!(running.line(), expected);
    }
}

#[test]
fn watch_prints_each_transition_once_and_outlasts_its_servers() {
    let shop = Shop::new();
    let gates = [(); 2].map(|()| shop.serve("--lease 3s"));
    let watch = Running::of(readygate(&format!(
        "watch --json --contract shop@2 --server {} --server {}",
        gates[0].grpc, gates[1].grpc
    )));
    assert_eq!(code_of(&watch.json()), "ready");
    shop.server.sql(DRIFT);
    assert_eq!(watch.json()["findings"][0]["object"], "table shop.stranger");
    shop.server.sql(REPAIR);
    watch.json_until(|verdict| verdict["ready"] == true);
    drop(gates);
    assert_eq!(code_of(&watch.json()), "lease_expired");

    let unheard = Running::of(readygate(&format!("watch --contract shop@2 --server 127.0.0.1:{}", free_port())));
    assert!(unheard.line().contains("lease_expired: server_unreachable"));
}
