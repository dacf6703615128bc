//! The API, as grpcurl sees it with no `.proto` file.

use std::{net::TcpStream, process::Command};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::lab::{Finished, Running, Shop, code_of, is_unset, provided};

const CHECK: &str = "readygate.v1.Readiness/Check";
const WATCH: &str = "readygate.v1.Readiness/Watch";
const EXPLAIN: &str = "readygate.v1.Readiness/Explain";

fn number(value: &Value) -> u64 {
    value.as_str().map_or(0, |digits| digits.parse().unwrap())
}

#[test]
fn one_watch_stream_follows_a_failover() {
    let shop = Shop::new();
    let standby = shop.server.standby("standby");
    let gate = shop.serve_through(&[shop.server.address(), standby.address()], "");
    let watch =
        Running::of(gate.grpcurl(WATCH, json!({ "contract": "shop@2", "role": "shop_app", "transitions_only": true })));
    let before = watch.json()["verdict"].take();
    assert_eq!((code_of(&before).as_str(), &before["epoch"]["timeline"]), ("ready", &json!(1)));

    shop.server.stop("fast");
    assert_eq!(code_of(&watch.json()["verdict"]), "unavailable");
    assert_eq!(gate.get("/livez").0, 200);

    standby.promote();
    let after = watch.json_until(|reply| reply["verdict"]["ready"] == true)["verdict"].take();
    assert_eq!(after["epoch"]["timeline"], 2);
    assert_eq!(after["epoch"]["systemIdentifier"], before["epoch"]["systemIdentifier"]);
    assert_eq!(number(&after["closings"]), 1);
    assert!(number(&after["revision"]) > number(&before["revision"]));
}

#[test]
fn heartbeats_repeat_the_verdict_and_renew_the_lease() {
    let shop = Shop::new();
    let gate = shop.serve("--lease 7s");
    let watch = gate.watch();
    let first = watch.json();
    assert_eq!(first["contract"]["migrationIds"], json!(["pg-0001-ledger", "pg-0002-orders", "pg-0003-readings"]));
    let later =
        watch.json_until(|reply| number(&reply["lease"]["beganMicros"]) > number(&first["lease"]["beganMicros"]));
    assert_eq!(later["verdict"], first["verdict"]);
    assert!(is_unset(&later, "WatchResponse.contract"));
    assert_eq!(later["lease"]["requestMicros"], first["lease"]["requestMicros"]);
    assert_eq!(number(&later["lease"]["endsMicros"]) - number(&later["lease"]["beganMicros"]), 7_000_000);

    shop.server.sql("DROP TABLE shop.order_events");
    assert!(is_unset(&watch.json_until(|reply| reply["verdict"]["ready"] == false), "WatchResponse.lease"));
}

#[test]
fn a_request_with_no_contract_is_told_which_there_are() {
    let shop = Shop::new();
    let gate = shop.serve("--contract control-core@1");
    for method in [CHECK, WATCH] {
        Finished::of(gate.grpcurl(method, json!({}))).says(67, "InvalidArgument").says(67, "control-core@1, shop@2");
    }
    let explained = Finished::of(gate.grpcurl(EXPLAIN, json!({}))).json();
    let codes: Vec<String> =
        explained["explanations"].as_array().unwrap().iter().map(|one| code_of(&one["verdict"])).collect();
    assert_eq!(codes, ["migration_history_invalid", "ready"]);
}

#[test]
fn findings_are_sorted_and_bounded() {
    let shop = Shop::new();
    let gate = shop.serve("");
    shop.server.sql(
        "DO $$ BEGIN FOR n IN REVERSE 2100..1001 LOOP EXECUTE format('CREATE TABLE shop.t%s ()', n); END LOOP; END $$",
    );
    let verdict = gate.wait_for("schema_contract_invalid");
    let expected: Vec<Value> = (1001..=1032)
        .map(|n| json!({ "kind": "object_extra", "object": format!("table shop.t{n}"), "class": "safe" }))
        .collect();
    assert_eq!((&verdict["findings"], &verdict["findingsOmitted"]), (&json!(expected), &json!(1068)));
    let schema = Finished::of(gate.grpcurl(EXPLAIN, json!({}))).json()["explanations"][0]["gates"][7].take();
    assert_eq!((schema["findings"].as_array().unwrap().len(), &schema["findingsOmitted"]), (1000, &json!(100)));
}

#[test]
fn explain_shows_every_gate_and_only_the_local_form_shows_expressions() {
    let shop = Shop::new();
    let gate = shop.serve("");
    shop.server.sql(
        "BEGIN; ALTER TABLE shop.customers ALTER tier SET DEFAULT 'private', ALTER name TYPE varchar(60);
         GRANT DELETE ON shop.orders TO PUBLIC; UPDATE shop.schema_migrations SET stream_id = 'private';
         UPDATE shop.schema_capabilities SET capabilities = '{\"private\": 1}'; COMMIT",
    );
    assert_eq!(gate.outcome_after(Default::default()), "migration_history_invalid");
    let (remote, local) = (gate.run("explain --contract shop@2"), shop.run("explain"));
    for explained in [&remote, &local] {
        for text in [
            "ok    primary     writable",
            "FAIL  capability  shop version 2",
            "object changed: column shop.customers.name\n            breaking  the build expects it as it was\n            expected  type character varying(120)\n            found     type character varying(60)",
            "privilege extra: DELETE on table shop.orders for shop_app\n            risky     the role can do more than the build needs, and closing would not take that away\n            found     held through PUBLIC\n            to do     If it is meant,",
        ] {
            explained.says(1, text);
        }
    }
    local.says(1, "database  'private'::character varying");
    remote.says(1, "found     another default").says(1, "Recent transitions");
    let raw = Finished::of(gate.grpcurl(EXPLAIN, json!({}))).succeeded() + &gate.process.stderr();
    assert!(!raw.contains("private") && !raw.contains("basic"), "{raw}");
}

#[test]
fn health_follows_its_protocol() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let call =
        |method: &str, name: &str| gate.grpcurl(&format!("grpc.health.v1.Health/{method}"), json!({ "service": name }));
    for (name, status) in
        [("", "SERVING"), ("shop@2", "SERVING"), ("shop@2/shop_app", "SERVING"), ("shop@2/shop_owner", "NOT_SERVING")]
    {
        assert_eq!(Finished::of(call("Check", name)).json()["status"], status, "{name}");
    }
    Finished::of(call("Check", "shop@3")).says(69, "NotFound");

    let [process, verdict, mut unknown] = ["", "shop@2", "shop@3"].map(|name| Running::of(call("Watch", name)));
    assert_eq!(
        [&process, &verdict, &unknown].map(|watch| watch.json()["status"].take()),
        ["SERVING", "SERVING", "SERVICE_UNKNOWN"]
    );
    shop.server.stop("fast");
    assert_eq!(verdict.json()["status"], "NOT_SERVING");
    let listed = Finished::of(gate.grpcurl("grpc.health.v1.Health/List", json!({}))).json()["statuses"].take();
    assert_eq!((&listed[""]["status"], &listed["shop@2"]["status"]), (&json!("SERVING"), &json!("NOT_SERVING")));
    shop.server.start();
    assert_eq!(verdict.json()["status"], "SERVING");
    assert!(unknown.is_running());
}

#[test]
fn both_versions_of_reflection_list_the_services() {
    let shop = Shop::new();
    let gate = shop.serve("");
    for version in ["v1", "v1alpha"] {
        // Each version describes only itself, so grpcurl is given the other's definition.
        let proto = shop.server.path("reflection.proto");
        let definition = format!(
            "syntax = 'proto3'; package grpc.reflection.{version};
             service ServerReflection {{ rpc ServerReflectionInfo(stream Ask) returns (stream Reply); }}
             message Ask {{ string list_services = 7; }} message Reply {{ List list = 6; }}
             message List {{ repeated Service service = 1; }} message Service {{ string name = 1; }}"
        );
        std::fs::write(&proto, definition).unwrap();
        let mut grpcurl = Command::new(provided("READYGATE_TEST_GRPCURL"));
        grpcurl.current_dir(proto.parent().unwrap()).args([
            "-plaintext",
            "-proto",
            "reflection.proto",
            "-d",
            r#"{"list_services": "*"}"#,
        ]);
        Finished::of(
            grpcurl
                .args([gate.grpc.clone(), format!("grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")]),
        )
        .says(0, "readygate.v1.Readiness")
        .says(0, "grpc.health.v1.Health");
    }
}

#[test]
fn sigterm_ends_streams_without_saying_not_ready_despite_a_mute_peer() {
    let shop = Shop::new();
    let mut gate = shop.serve("");
    let _mute = TcpStream::connect(&gate.grpc).unwrap();
    let mut watch = gate.watch();
    watch.json();
    gate.process.signal(Signal::TERM);
    gate.process.finish().succeeded();
    assert!(!watch.finish().says(78, "Unavailable").stdout.contains("false"));
}
