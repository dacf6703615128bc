//! What users stored with release 0.1.0 opens whole, and is judged as that release judged it.
//!
//! The files are in `tests/data/released`. Those that end in `.txt` hold what 0.1.0 itself answered in these tests.

use std::{collections::BTreeSet, fs, path::Path};

use readygate::contract::Contract;
use serde_json::{Value, json};

use crate::lab::{ControlCore, Finished, Gate, Postgres, code_of, readygate};

fn fixture(name: &str) -> String {
    format!("{}/tests/data/released/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn run_script(server: &Postgres, name: &str) {
    server.sql(&fs::read_to_string(fixture(name)).unwrap());
}

fn shop() -> Postgres {
    let mut server = Postgres::new();
    server.admin(include_str!("../data/roles.sql"));
    server.admin("CREATE ROLE shop_reports LOGIN; CREATE DATABASE shop");
    server.database = "shop";
    run_script(&server, "shop.sql");
    server
}

/// A new server's first word on each contract: its digest, its code, and every finding and warning.
fn answers(heading: &str, arguments: &str, contracts: &[&str]) -> String {
    let gate = Gate::serve("", arguments);
    let names = |findings: &Value| -> Vec<String> {
        let name = |it: &Value| format!("    {} {}\n", it["kind"].as_str().unwrap(), it["object"].as_str().unwrap());
        findings.as_array().unwrap().iter().map(name).collect()
    };
    let mut text = format!("# {heading}\n");
    for contract in contracts {
        let reply = Finished::of(gate.grpcurl("readygate.v1.Readiness/Check", json!({ "contract": contract }))).json();
        let explanation = gate.run(&format!("explain --json --contract {contract}")).json();
        text += &format!("{contract} {} {}\n", reply["contract"]["digest"].as_str().unwrap(), code_of(&explanation));
        for check in explanation["gates"].as_array().unwrap() {
            text.extend(names(&check["findings"]));
        }
        let mut warnings = names(&explanation["warnings"]);
        warnings.sort();
        text.extend(warnings);
    }
    text
}

#[track_caller]
fn assert_as_released(answers: &str, name: &str) {
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(&copy, answers).unwrap();
    let released = fs::read_to_string(fixture(name)).unwrap();
    // Release 0.1.0 listed findings by name, and not the gravest first.
    let lines = |text: &str| -> Vec<Vec<String>> {
        let lines: Vec<String> = text.lines().map(str::to_owned).collect();
        let runs = lines.chunk_by(|one, other| one.starts_with(' ') && other.starts_with(' '));
        runs.map(|run| BTreeSet::from_iter(run).into_iter().cloned().collect()).collect()
    };
    assert!(lines(answers) == lines(&released), "{} differs from {}", copy.display(), fixture(name));
}

#[test]
fn released_contracts_and_overrides_keep_their_digests_and_verdicts() {
    let server = shop();
    let contracts = [fixture("shop-2.toml"), fixture("shop-3.toml")].join(",");
    let serve = format!("--database-url {} --contract {contracts}", server.url("shop_auditor"));
    let ask = |heading, arguments: &str| answers(heading, arguments, &["shop@2", "shop@3"]);

    let mut text = ask("As captured", &serve);
    run_script(&server, "aged.sql");
    text += &ask("With its alternatives", &serve);
    run_script(&server, "upgrade.sql");
    text += &ask("Upgraded", &serve);
    run_script(&server, "damage.sql");
    text += &ask("Damaged", &serve);
    text += &ask("With waivers", &format!("{serve} --overrides {}", fixture("overrides.toml")));
    assert_as_released(&text, "shop.txt");
}

#[test]
fn capturing_over_a_released_contract_upgrades_it_and_keeps_all_that_was_reviewed() {
    let server = shop();
    let (released, copy) = (fixture("shop-2.toml"), server.path("shop-2.toml"));
    fs::copy(&released, &copy).unwrap();
    Finished::of(readygate(&format!(
        "capture --database-url {} --name shop --version 2 --schema shop \
         --role runtime=shop_app --role reader=shop_reports --output {}",
        server.url("shop_owner"),
        copy.display()
    )))
    .succeeded();
    let [old, new] =
        [Path::new(&released), &copy].map(|file| fs::read_to_string(file).unwrap().parse::<Contract>().unwrap());
    assert_eq!((new.format, new.exact.as_ref().map(|exact| exact.len())), (2, Some(3)));
    assert!(!old.alternatives.is_empty() && !old.ignore.is_empty());
    assert_eq!((&new.alternatives, &new.ignore, &new.history), (&old.alternatives, &old.ignore, &old.history));
    Finished::of(readygate(&format!("diff {released} {}", copy.display()))).says(0, "0 safe, 0 risky, 0 breaking");
}

#[test]
fn a_database_that_the_released_migrator_made_is_ready_and_can_be_migrated_further() {
    let core = ControlCore::empty();
    run_script(&core.server, "control-core.sql");
    let contracts = ["control-core@1", "control-core@2"];
    let serve = format!("--database-url {} --contract {}", core.server.url("readygate"), contracts.join(","));

    core.grant(1);
    let mut text = core.migrate("status").stdout + &answers("At version 1", &serve, &contracts);
    text += &core.migrate("up").succeeded();
    core.grant(2);
    text += &answers("At version 2", &serve, &contracts);
    assert_as_released(&text, "control-core.txt");
}
