//! The Rust client's driver for the scenarios in `tests/real/clients.rs`: `driver CONTRACT ROLE SERVER...`.

use std::{env::var_os, error::Error, io::stdin, path::PathBuf};

use readygate::{
    client::{Credentials, Gate},
    verdict::Subject,
};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [contract, role, servers @ ..] = arguments.as_slice() else {
        return Err("usage: driver CONTRACT ROLE SERVER...".into());
    };
    let runtime = tokio::runtime::Runtime::new()?;
    let _entered = runtime.enter();
    let file = |name| var_os(name).map(PathBuf::from);
    let credentials = Credentials {
        tls: var_os("READYGATE_TLS").is_some(),
        ca: file("READYGATE_CA"),
        identity: file("READYGATE_CLIENT_CERT").zip(file("READYGATE_CLIENT_KEY")),
        server_name: std::env::var("READYGATE_SERVER_NAME").ok(),
        token_file: file("READYGATE_TOKEN_FILE"),
    };
    let subject = Subject::new(contract).role(role);
    let gate = Gate::with_credentials(
        servers,
        Subject { target: std::env::var("READYGATE_TARGET").ok(), ..subject },
        &credentials,
    )?;
    runtime.spawn(report_activations(gate.clone()));
    for line in stdin().lines() {
        println!("{}", answer(&gate, &line?)?);
    }
    Ok(())
}

async fn report_activations(gate: Gate) {
    loop {
        let activation = gate.activation().await;
        println!(
            "{}",
            json!({ "event": "opened", "timeline": activation.verdict().epoch.as_ref().and_then(|epoch| epoch.timeline) })
        );
        activation.ended().await;
        println!("{}", json!({ "event": "ended" }));
    }
}

fn answer(gate: &Gate, line: &str) -> Result<Value, Box<dyn Error>> {
    let activation = || gate.current().ok_or("the gate is closed");
    Ok(match line.split_once(' ').unwrap_or((line, "")) {
        ("look", _) => {
            let (open, verdict) = (gate.is_open(), gate.verdict());
            json!({
                "event": "look",
                "open": open,
                "code": verdict.code_text(),
                "findings": Vec::from_iter(verdict.findings.iter().map(|finding| &finding.kind)),
                "traceId": verdict.cause.as_ref().map_or("", |cause| &cause.trace_id),
            })
        }
        ("query", _) => json!({ "event": "query", "sql": activation()?.connection_query() }),
        ("verify", row) => {
            let row: Value = serde_json::from_str(row)?;
            let texts = ["database", "role", "started", "system_identifier", "timeline"]
                .map(|column| row[column].as_str().unwrap_or_default());
            json!({ "event": "verify", "ok": activation()?.verify(texts).is_ok() })
        }
        ("probe", _) => {
            let activation = activation()?;
            let contract = activation.contract();
            json!({
                "event": "probe",
                "contractName": contract.name,
                "contractVersion": contract.version,
                "serverMajor": activation.verdict().server_major,
                "migrationIds": contract.migration_ids,
            })
        }
        _ => return Err(format!("unknown command {line:?}").into()),
    })
}
