//! The example replica does nothing outside an activation.

use std::time::Duration;

use crate::lab::{ControlCore, Gate, Proxy, Replica, eventually};

/// Lets two heartbeats pass, which is twenty of the replica's ticks.
fn let_time_pass(gate: &Gate) {
    let heartbeats = gate.watch();
    (0..3).for_each(|_| drop(heartbeats.json()));
}

#[test]
fn it_makes_no_connection_or_claim_before_ready_and_none_after_a_closing() {
    let core = ControlCore::at(2);
    core.queue(1000);
    core.server.sql("CREATE TABLE ql3.stranger ()");
    let (gate, database) = (core.serve(&[core.server.address()], ""), Proxy::to(&core.server.address()));
    let events = || core.server.sql("SELECT count(*) FROM ql3.run_events");
    let mut replica = Replica::start("control-core@2", &[&gate.grpc], &database.address);
    let_time_pass(&gate);
    assert_eq!((database.accepted(), events().as_str()), (0, "0"));

    core.server.sql("DROP TABLE ql3.stranger");
    replica.until("activated");
    replica.until("claimed");

    core.server.sql("CREATE TABLE ql3.stranger ()");
    replica.until("deactivated");
    eventually("its connections have closed", || database.open() == 0);
    core.server.wait_for("NOT EXISTS (SELECT FROM pg_stat_activity WHERE usename = 'ql3_runtime')");
    let at_closing = (database.accepted(), events());
    let_time_pass(&gate);
    assert_eq!((database.accepted(), events()), at_closing);
    assert_eq!(replica.stop(), "");
}

#[test]
fn it_claims_nothing_through_a_connection_to_another_server() {
    let (core, other) = (ControlCore::at(2), ControlCore::at(2));
    other.queue(10);
    let (gate, database) = (core.serve(&[core.server.address()], ""), Proxy::to(&other.server.address()));
    let mut replica = Replica::start("control-core@2", &[&gate.grpc], &database.address);
    replica.until("activated");
    eventually("it has tried several connections", || database.accepted() >= 3);
    assert_eq!(other.server.sql("SELECT count(*) FROM ql3.runs WHERE status = 'queued'"), "10");
}

#[test]
fn in_a_rolling_upgrade_the_old_replica_closes_before_the_new_one_opens() {
    let core = ControlCore::at(1);
    core.queue(1000);
    let gate = core.serve(&[core.server.address()], "");
    let [mut old, mut new] =
        ["control-core@1", "control-core@2"].map(|id| Replica::start(id, &[&gate.grpc], &core.server.address()));
    old.until("activated");
    old.until("claimed");
    assert_eq!(gate.code(), "migration_history_invalid");

    core.migrate("up").succeeded();
    old.until("deactivated");
    gate.wait_for("runtime_role_invalid");
    core.grant(2);
    new.until("activated");
    new.until("claimed");
    gate.assert_never_closes_within(Duration::ZERO);
    assert_eq!(old.stop(), "");

    // Revisions are counted across the server, so they order the transitions of both contracts.
    let explained = gate.run("explain --json --role ql3_runtime").stdout;
    let mut transitions: Vec<serde_json::Value> = Vec::new();
    for explanation in explained.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()) {
        transitions.extend(
            explanation["transitions"].as_array().unwrap().iter().map(|transition| transition["verdict"].clone()),
        );
    }
    transitions.sort_by_key(|verdict| verdict["revision"].as_u64());
    transitions.retain(|verdict| verdict["ready"] == true || verdict["contract"] == "control-core@1");
    let story: Vec<String> = transitions
        .iter()
        .map(|verdict| format!("{} {}", verdict["contract"].as_str().unwrap(), verdict["ready"]))
        .collect();
    assert_eq!(story, ["control-core@1 true", "control-core@1 false", "control-core@2 true"]);
}
