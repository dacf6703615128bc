//! The failover drill: cut replication, fence, promote, rewind, and account for every write.
//! It prints one line of JSON, with a Boolean for each gate.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a panic is how a test fails")]

#[allow(dead_code, reason = "shared with the other tests")]
#[path = "../real/inventory_fixture.rs"]
mod inventory_fixture;
#[allow(dead_code, unused_imports, reason = "shared with the other tests")]
#[path = "../real/lab/mod.rs"]
mod lab;

use std::{
    collections::BTreeSet,
    panic::{AssertUnwindSafe, catch_unwind},
    process::ExitCode,
    time::Duration,
};

use serde_json::{Map, Value, json};

use self::lab::{ControlCore, Finished, Flow, Gate, Proxy, Replica, code_of, readygate};

const LEASE: Duration = Duration::from_secs(5);

/// In order. One that the drill does not reach stays false.
const GATES: [&str; 13] = [
    "two_replicas_write",
    "commits_hang_when_replication_is_cut",
    "not_ready_within_a_lease",
    "replicas_closed_when_fenced",
    "readyz_503_and_livez_200",
    "promoted_to_timeline_2",
    "not_ready_without_a_synchronous_standby",
    "old_primary_is_a_read_only_synchronous_standby",
    "ready_in_a_new_epoch",
    "old_activations_dead_and_fresh_replicas_write",
    "acknowledged_writes_survive",
    "unacknowledged_write_is_absent",
    "quarantine_survives_promotion",
];

#[derive(Default)]
struct Report {
    gates: Map<String, Value>,
    facts: Map<String, Value>,
}

impl Report {
    fn gate(&mut self, name: &str, held: bool) {
        self.gates[name] = held.into();
    }
}

fn main() -> ExitCode {
    // Cargo passes the filter of a test run on to every target.
    if std::env::args().skip(1).any(|argument| !argument.starts_with('-') && !"drill".contains(&argument)) {
        return ExitCode::SUCCESS;
    }
    let mut report =
        Report { gates: GATES.iter().map(|name| ((*name).to_owned(), false.into())).collect(), ..Report::default() };
    let finished = catch_unwind(AssertUnwindSafe(|| drill(&mut report))).is_ok();
    let passed = finished && report.gates.values().all(|held| held == true);
    report.gates.insert("passed".to_owned(), passed.into());
    report.facts.insert("gates".to_owned(), report.gates.into());
    println!("{}", json!(report.facts));
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn writing_replicas(gates: &[Gate; 2], database: &str, timeline: u32) -> Option<[Replica; 2]> {
    let mut replicas = [(); 2].map(|()| Replica::start("control-core@2", &[&gates[0].grpc, &gates[1].grpc], database));
    let writes = |replica: &mut Replica| {
        replica.until("activated")["timeline"] == timeline && replica.until("claimed")["run"].is_string()
    };
    replicas.iter_mut().all(writes).then_some(replicas)
}

fn drill(report: &mut Report) {
    let core = ControlCore::at(2);
    core.queue(5000);
    let old = &core.server;
    report.facts.insert("postgresql".to_owned(), old.major().into());
    let replication = Proxy::to(&old.address());
    let new = old.standby_through("peer", &replication.address);
    for server in [old, &new] {
        server.set("synchronous_commit", "remote_apply");
        server.set("synchronous_standby_names", "peer");
    }
    let gates = [(); 2].map(|()| core.serve(&[old.address(), new.address()], ""));
    let epoch = gates[0].wait_for("ready")["epoch"].take();
    let mut replicas = writing_replicas(&gates, &old.address(), 1).unwrap();
    report.gate("two_replicas_write", true);

    // In a database of their own, since these tables are not part of control-core@2.
    old.admin("CREATE DATABASE plugins; CREATE ROLE reader LOGIN");
    let grants = "GRANT USAGE ON SCHEMA ql3 TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA ql3 TO reader";
    let inventory = [
        inventory_fixture::TABLES,
        &inventory_fixture::install("p", "mailer"),
        &inventory_fixture::quarantine("p", "mailer"),
        grants,
    ];
    old.try_sql("postgres", "plugins", &inventory.join(";\n")).succeeded();
    let list = format!(
        "inventory list --json --project p --database-url postgresql://reader@{},{}/plugins",
        old.address(),
        new.address()
    );
    let listed = Finished::of(readygate(&list)).json();

    replication.set(Flow::Cut);
    old.wait_for("NOT EXISTS (SELECT FROM pg_stat_replication)");
    let watches = gates.each_ref().map(Gate::watch);
    let mut unacknowledged = old.session("ql3_runtime", "qinglong");
    unacknowledged.send(
        "SET application_name = doomed; UPDATE ql3.runs SET task_name = 'unacknowledged' WHERE created_at_ms = 5000;",
    );
    old.wait_for("EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'doomed' AND wait_event = 'SyncRep')");
    let closes_in_time = |watch: &lab::Running| {
        // By the server's own clock: no lease ends later than one lease after this stream began.
        let micros = |reply: &Value, field: &str| {
            reply["lease"][field].as_str().map_or(0, |digits| digits.parse::<u128>().unwrap())
        };
        let last = watch.json_until(|reply| {
            lab::is_unset(reply, "WatchResponse.lease")
                || micros(reply, "endsMicros") > micros(reply, "requestMicros") + LEASE.as_micros()
        });
        code_of(&last["verdict"]) == "topology_unsafe"
    };
    report.gate("not_ready_within_a_lease", watches.iter().all(closes_in_time));
    report.gate(
        "commits_hang_when_replication_is_cut",
        old.sql("SELECT wait_event FROM pg_stat_activity WHERE application_name = 'doomed'") == "SyncRep",
    );

    old.stop("immediate");
    gates.iter().for_each(|gate| drop(gate.wait_for("unavailable")));
    report.gate(
        "replicas_closed_when_fenced",
        replicas.iter_mut().all(|replica| replica.until("deactivated").is_object()),
    );
    report.gate(
        "readyz_503_and_livez_200",
        gates.iter().all(|gate| (gate.get("/readyz/control-core@2").0, gate.get("/livez").0) == (503, 200)),
    );
    let acknowledged: BTreeSet<String> = replicas.iter().flat_map(|replica| replica.claimed.clone()).collect();
    report.facts.insert("acknowledged_writes".to_owned(), acknowledged.len().into());

    new.promote();
    let verdicts = gates.each_ref().map(|gate| gate.wait_for_kind("synchronous_standby_missing"));
    report.gate(
        "promoted_to_timeline_2",
        epoch["timeline"] == 1 && verdicts.iter().all(|verdict| verdict["epoch"]["timeline"] == 2),
    );

    let is_quarantined =
        listed["items"][0]["record"]["packageName"] == "mailer" && listed["items"][0]["quarantine"].is_object();
    report.gate("quarantine_survives_promotion", is_quarantined && Finished::of(readygate(&list)).json() == listed);

    old.rewind_to(&new, "peer");
    let never_reopened = |gate: &Gate| gate.wait_for("topology_unsafe")["closings"] == "1";
    report.gate("not_ready_without_a_synchronous_standby", gates.iter().all(never_reopened));
    old.start();
    new.wait_for("EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming')");
    let refuses_writes = old.try_sql("postgres", "qinglong", "DELETE FROM ql3.run_events").stderr.contains("read-only");
    report.gate("old_primary_is_a_read_only_synchronous_standby", refuses_writes);

    let epochs = gates.each_ref().map(|gate| gate.wait_for("ready")["epoch"].take());
    report.gate(
        "ready_in_a_new_epoch",
        epochs.iter().all(|now| now["timeline"] == 2 && now["systemIdentifier"] == epoch["systemIdentifier"]),
    );

    // Read before anything writes again, so that no run can have been claimed a second time.
    let survivors =
        new.sql("SELECT run_id FROM ql3.run_events JOIN ql3.runs ON runs.id = run_id WHERE status = 'dispatching'");
    report.gate(
        "acknowledged_writes_survive",
        !acknowledged.is_empty() && acknowledged.iter().all(|run| survivors.contains(run)),
    );
    let absent =
        |server: &lab::Postgres| server.sql("SELECT count(*) FROM ql3.runs WHERE task_name = 'unacknowledged'") == "0";
    report.gate("unacknowledged_write_is_absent", unacknowledged.finish().status != 0 && absent(&new) && absent(old));

    // The old replicas still point at the old primary. Their new activations must refuse it, and the old ones stay dead.
    let fresh = writing_replicas(&gates, &new.address(), 2);
    let stayed_dead = replicas
        .iter_mut()
        .all(|replica| replica.until("activated")["timeline"] == 2 && !replica.stop().contains("claimed"));
    let claimed_since = replicas.iter().map(|replica| replica.claimed.len()).sum::<usize>() > acknowledged.len();
    report.gate("old_activations_dead_and_fresh_replicas_write", fresh.is_some() && stayed_dead && !claimed_since);
}
