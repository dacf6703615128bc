//! Warnings are the alarm for drift.

use std::{fs, time::Duration};

use serde_json::json;

use crate::lab::{Desk, eventually};

const TABLES: &str = "SELECT format('CREATE TABLE copy_%s ()', n) FROM generate_series(1000, 1039) n \\gexec\n";

#[test]
fn explain_gives_each_difference_its_class_its_reason_and_a_remedy_with_the_gravest_first() {
    let desk = Desk::new();
    desk.sql(&format!("{TABLES} DROP INDEX tickets_state_idx; ALTER TABLE agents DROP team"));
    let text = desk.run("explain").says(1, "Drift, which closes nothing").stdout.clone();
    let in_order = [
        "object missing: column desk.agents.team\n            breaking  the build may use it\n            to do     Restore it.",
        "object missing: index desk.tickets.tickets_state_idx\n    risky     queries may be slower\n",
        "object extra: table desk.copy_1000\n    safe      the build does not use it\n",
    ];
    let places = in_order.map(|part| text.find(part).unwrap_or_else(|| panic!("no {part:?} in\n{text}")));
    assert!(places.is_sorted(), "{text}");

    let verdict = desk.run("check --json").json();
    assert_eq!(verdict["drift"], json!({ "safe": 40, "risky": 1 }));
    assert_eq!(
        (&verdict["findings"][0]["class"], &verdict["warnings"][0]["class"]),
        (&json!("breaking"), &json!("risky"))
    );
}

#[test]
fn every_new_warning_is_a_transition_even_past_those_that_a_verdict_lists() {
    let desk = Desk::new();
    let gate = desk.serve("");
    let watch = gate.watch();
    desk.sql(TABLES);
    let before = watch.json_until(|reply| reply["verdict"]["drift"]["safe"] == 40)["verdict"].take();
    desk.sql("ALTER TABLE copy_1039 RENAME TO copy_2000");
    let after = watch.json_until(|reply| reply["verdict"]["revision"] != before["revision"])["verdict"].take();
    assert_eq!((&after["ready"], &after["warnings"]), (&json!(true), &before["warnings"]));
    assert_ne!(after["drift"], before["drift"]);
}

#[test]
fn drift_is_kept_apart_from_trouble_in_verdicts_metrics_and_the_log() {
    let desk = Desk::new();
    let overrides = desk.server.path("overrides.toml");
    let gate = desk.serve(&format!("--overrides {}", overrides.display()));
    desk.sql("CREATE TABLE copy (); DROP INDEX tickets_state_idx");
    let gauges = || {
        let drift = |class| gate.metric(&format!("drift{{contract=\"desk@1\",class=\"{class}\"}}"));
        [gate.metric("warnings{contract=\"desk@1\"}"), drift("risky"), drift("safe")]
    };
    eventually("the drift is counted", || gauges() == [0.0, 1.0, 1.0]);

    let waiver = "[[waiver]]\nfinding = 'object_extra desk.copy'\nreason = 'no kind'\nexpires = 2999-01-01T00:00:00Z";
    fs::write(&overrides, waiver).unwrap();
    eventually("the waiver that can match nothing is counted", || gauges() == [1.0, 1.0, 1.0]);
    gate.run("check --contract desk@1").says(0, "Warnings\n  waiver unmatched: object_extra desk.copy");
    let line = r#"warning="waiver_unmatched object_extra desk.copy" drift="object_missing index desk.tickets.tickets_state_idx" risky=1 safe=1"#;
    eventually("the log has both", || gate.process.stderr().contains(line));
    gate.assert_never_closes_within(Duration::ZERO);
}
