//! `scripts/demo`, and the lines that it prints for pasting.

use std::{env, path::Path, process::Command};

use rustix::process::Signal;

use crate::lab::{Finished, Running};

#[test]
fn the_demo_warns_rehearses_and_fails_over_and_every_line_that_it_prints_works_when_pasted() {
    let mut script = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/demo"));
    let mut demo = Running::of(
        script.arg("--stay").env("READYGATE_BIN", Path::new(env!("CARGO_BIN_EXE_readygate")).parent().unwrap()),
    );
    // The demo must be asked to end, or its servers would outlive a failure.
    let pasted = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let story: Vec<String> =
            std::iter::repeat_with(|| demo.line()).take_while(|line| !line.starts_with("Paste these")).collect();
        let mut lines = story.iter();
        for step in [
            "drift: object_extra index",
            "1 replica   would close",
            "Failed: shop@1 would close",
            "# Stop the primary",
            "not ready",
            "timeline 2",
        ] {
            assert!(lines.any(|line| line.contains(step)), "{step} in {story:#?}");
        }
        assert!(!story.iter().take_while(|line| *line != "# Stop the primary").any(|line| line.contains("not ready")));
        let paste = || {
            let mut shell = Command::new("bash");
            shell.args(["--norc", "-c", &demo.line()]).env_clear().env("PATH", env::var_os("PATH").unwrap());
            shell
        };
        Finished::of(paste()).says(0, "\"ready\": true");
        let watch = Running::of(paste());
        assert_eq!(watch.json()["verdict"]["ready"], true);
        Finished::of(paste()).says(0, "\"gates\"");
        Finished::of(paste()).says(0, "shop@1 is ready");
        assert_eq!(Finished::of(paste()).says(0, "ready").json()["ready"], true);
        Finished::of(paste()).says(0, "ALTER TABLE");
        watch.json_until(|reply| reply["verdict"]["code"] == "schema_contract_invalid");
        assert!(demo.line().contains("object_missing column"), "the demo has printed a line that was not pasted");
    }));
    demo.signal(Signal::TERM);
    assert_eq!(demo.finish().status, 130);
    pasted.unwrap();
}
