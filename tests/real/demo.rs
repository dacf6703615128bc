//! `scripts/demo`, and the lines that it prints for pasting.

use std::{env, path::Path, process::Command};

use rustix::process::Signal;

use crate::lab::{Finished, Running};

#[test]
fn every_line_that_the_demo_prints_works_when_pasted() {
    let mut script = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/demo"));
    let mut demo = Running::of(
        script.arg("--stay").env("READYGATE_BIN", Path::new(env!("CARGO_BIN_EXE_readygate")).parent().unwrap()),
    );
    // The demo must be asked to end, or its servers would outlive a failure.
    let pasted = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        while !demo.line().starts_with("Paste these") {}
        let paste = || {
            let mut shell = Command::new("bash");
            shell.args(["--norc", "-c", &demo.line()]).env_clear().env("PATH", env::var_os("PATH").unwrap());
            shell
        };
        Finished::of(paste()).says(0, "\"ready\": true");
        let watch = Running::of(paste());
        assert_eq!(watch.json()["verdict"]["ready"], true);
        Finished::of(paste()).says(0, "\"gates\"");
        Finished::of(paste()).says(0, "control-core@2 is ready");
        assert_eq!(Finished::of(paste()).says(0, "ready").json()["ready"], true);
        Finished::of(paste()).says(0, "CREATE INDEX");
        watch.json_until(|reply| reply["verdict"]["code"] == "schema_contract_invalid");
        assert!(demo.line().contains("object_extra index"), "the demo has printed a line that was not pasted");
    }));
    demo.signal(Signal::TERM);
    assert_eq!(demo.finish().status, 130);
    pasted.unwrap();
}
