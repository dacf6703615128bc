//! The TypeScript adapter for QingLong's readiness hooks. Its driver is also the test of its types.

use serde_json::{Value, json};

use crate::lab::{ControlCore, Gate, Running, eventually, installed};

struct Adapter(Running);

impl Adapter {
    fn start(gate: &Gate, url: &str) -> Self {
        Self(Running::of(installed("typescript/qinglong").args([&gate.grpc, "control-core@2", "ql3_runtime", url])))
    }

    fn ask(&mut self, command: &str) -> Value {
        self.0.send(command);
        self.0.json()
    }

    fn error_of(&mut self, command: &str) -> String {
        self.ask(command)["error"].as_str().unwrap_or_default().to_owned()
    }
}

#[test]
fn both_hooks_report_on_the_runtime_pool_and_refuse_any_other() {
    let core = ControlCore::at(2);
    let (gate, runtime) = (core.serve(&[core.server.address()], "--lease 60s"), core.server.url("ql3_runtime"));
    let report = json!({
        "ready": true,
        "writablePrimary": true,
        "serverVersionNum": core.server.sql("SHOW server_version_num").parse::<u32>().unwrap(),
        "serverMajor": core.server.major(),
        "currentUser": "ql3_runtime",
        "contractName": "control-core",
        "contractVersion": 2,
        "migrationIds": ["pg-0001-schema-capability", "pg-0002-run-core", "pg-0003-run-retry-policy"],
    });
    let mut adapter = Adapter::start(&gate, &runtime);
    assert_eq!([&adapter.ask("probe"), &adapter.ask("hook")], [&report; 2]);

    for (url, complaint) in [
        (core.server.url("ql3_migration"), "role is 'ql3_migration', not 'ql3_runtime'"),
        (format!("{runtime}?options=-c%20default_transaction_read_only%3Don"), "it is read-only"),
    ] {
        let mut adapter = Adapter::start(&gate, &url);
        for command in ["probe", "hook", "query"] {
            let error = adapter.error_of(command);
            assert!(error.contains(complaint), "{command}: {error}");
        }
    }
}

#[test]
fn a_closing_only_pauses_the_pool_and_a_restart_signals_the_fence() {
    let core = ControlCore::at(2);
    let gate = core.serve(&[core.server.address()], "--lease 60s");
    let mut adapter = Adapter::start(&gate, &core.server.url("ql3_runtime"));
    assert_eq!(adapter.ask("probe")["ready"], true);
    core.server.sql("CREATE TABLE ql3.stranger ()");
    eventually("it is paused", || adapter.error_of("query").contains("schema_contract_invalid"));
    core.server.sql("DROP TABLE ql3.stranger");
    eventually("it goes on", || adapter.ask("query")["answer"] == 42);
    assert_eq!(adapter.ask("fenced")["fenced"], false);

    core.server.tool("pg_ctl", "restart -D data -l log -m fast");
    eventually("the fence is signalled", || adapter.ask("fenced")["fenced"] == true);
    assert!(adapter.error_of("query").contains("epoch_changed"));
}
