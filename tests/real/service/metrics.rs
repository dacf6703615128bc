//! `/metrics`, and the log.

use readygate::verdict::Code;
use serde_json::{Value, json};
use strum::VariantArray;

use crate::lab::{Gate, Shop, eventually};

#[test]
fn metrics_follow_a_failover() {
    let shop = Shop::new();
    let standby = shop.server.standby("standby");
    let (old, new) = (shop.server.address(), standby.address());
    let gate = shop.serve_through(&[old.clone(), new.clone()], "");
    let _subscriber = gate.watch();
    let of_contract = |name: &str, more: &str| gate.metric(&format!(r#"{name}{{contract="shop@2"{more}}}"#));
    let of_hosts = |name: &str| [&old, &new].map(|host| gate.metric(&format!(r#"{name}{{host="{host}"}}"#)));
    eventually("it has one subscriber", || of_contract("subscribers", r#",ready="true""#) == 1.0);
    assert_eq!(
        (of_contract("ready", ""), of_hosts("host_up"), of_hosts("host_primary")),
        (1.0, [1.0, 1.0], [1.0, 0.0])
    );
    assert!(of_contract("lease_remaining_seconds", "") > 0.0);
    assert_eq!(of_contract("transitions_total", r#",code="unavailable""#), 0.0);
    assert!(of_hosts("observation_duration_seconds_count").iter().all(|count| *count >= 1.0));

    shop.server.stop("fast");
    eventually("it is unavailable", || of_contract("verdict", r#",code="unavailable""#) == 1.0);
    assert_eq!([of_contract("ready", ""), of_contract("lease_remaining_seconds", "")], [0.0, 0.0]);
    assert_eq!(of_contract("subscribers", r#",ready="false""#), 1.0);

    standby.promote();
    eventually("it is ready", || of_contract("ready", "") == 1.0);
    assert_eq!((of_hosts("host_up"), of_hosts("host_primary")), ([0.0, 1.0], [0.0, 1.0]));
    assert_eq!((gate.metric(&format!(r#"host_timeline{{host="{new}"}}"#)), of_contract("warnings", "")), (2.0, 1.0));
    assert!(of_contract("transitions_total", r#",code="unavailable""#) >= 1.0);
}

#[test]
fn no_caller_can_add_a_series() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let series = || -> Vec<String> {
        let mut names: Vec<_> =
            gate.text("/metrics").1.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect();
        names.sort();
        names
    };
    let before = series();
    for number in 0..20 {
        gate.code_for(&format!("shop@2/role{number}"));
        gate.code_for(&format!("shop@x{number}"));
        gate.text(&format!("/path{number}"));
    }
    assert_eq!(gate.check().code(), "ready");
    assert_eq!(series(), before);
    assert_eq!(gate.metric(r#"requests_total{method="Check"}"#), 1.0);
}

#[test]
fn the_json_log_has_one_line_for_each_transition() {
    let shop = Shop::new();
    let gate = Gate::serve("shop@2", &format!("{} --log-format json", shop.serve_arguments()));
    gate.wait_for("ready");
    shop.server.sql("CREATE TABLE shop.late ()");
    gate.wait_for("schema_contract_invalid");
    shop.server.sql("DROP TABLE shop.late");
    gate.wait_for("ready");
    gate.outcome_after(Default::default());

    eventually("it is all logged", || gate.process.stderr().lines().count() >= 5);
    let log = gate.process.stderr();
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(
        Value::from_iter(lines.map(|line| json!([line["message"], line["contract"], line["code"], line["finding"]]))),
        json!([
            ["listening", null, null, null],
            ["connected to a primary", null, null, null],
            ["ready", "shop@2", null, null],
            ["not ready", "shop@2", "schema_contract_invalid", "object_extra table shop.late"],
            ["ready", "shop@2", null, null],
        ])
    );
}

#[test]
fn the_log_says_once_that_a_host_is_lost_and_once_that_it_is_back() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let polls = || gate.metric(&format!(r#"observation_duration_seconds_count{{host="{}"}}"#, shop.server.address()));
    shop.server.stop("fast");
    let before = polls();
    eventually("several polls have failed", || polls() > before + 5.0);
    shop.server.start();
    eventually("it is logged", || gate.process.stderr().matches("connected to a primary").count() == 2);
    let lost = format!("the host cannot be read host={} reason=host_unreachable", shop.server.address());
    assert_eq!(gate.process.stderr().matches(&lost).count(), 1, "{}", gate.process.stderr());
}

#[test]
fn the_manual_has_every_metric_and_every_code() {
    let metrics = Shop::new().serve("").text("/metrics").1;
    for name in metrics.lines().filter_map(|line| line.strip_prefix("# TYPE readygate_")?.split(' ').next()) {
        assert!(include_str!("../../../docs/telemetry.md").contains(&format!("`{name}")), "{name}");
    }
    let codes = readygate::verdict::Gate::VARIANTS.iter().map(|gate| gate.code());
    for code in codes.chain([Code::LeaseExpired, Code::EmptyVerdict]) {
        assert!(include_str!("../../../docs/operations.md").contains(&format!("\n### {code}\n")), "{code}");
    }
}
