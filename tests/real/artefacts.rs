//! The boundaries as they show in what is built and run, whatever the source seems to say.

use std::{collections::HashSet, fs, process::Command, time::Duration};

use serde_json::Value;

use crate::lab::{Finished, Shop};

fn text_of(binary: &str) -> String {
    String::from_utf8_lossy(&fs::read(binary).unwrap()).into_owned()
}

#[test]
fn only_the_migrator_holds_control_cores_ddl() {
    let migrator = text_of(env!("CARGO_BIN_EXE_readygate-migrate"));
    let readygate = text_of(env!("CARGO_BIN_EXE_readygate"));
    let scripts = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/bin/readygate-migrate/control-core")).unwrap();
    let scripts: Vec<String> = scripts.map(|script| fs::read_to_string(script.unwrap().path()).unwrap()).collect();
    assert!(!scripts.is_empty());
    for script in &scripts {
        let writes =
            |line: &&str| ["CREATE ", "ALTER ", "INSERT ", "UPDATE "].iter().any(|verb| line.starts_with(verb));
        let openings: Vec<&str> = script.lines().filter(writes).collect();
        assert!(!openings.is_empty(), "{script}");
        for opening in openings {
            assert!(migrator.contains(opening), "the search cannot find {opening} even in the migrator");
            assert!(!readygate.contains(opening), "readygate holds {opening}");
        }
    }
}

#[test]
fn a_client_only_build_has_no_postgresql_crate() {
    let database_crates = |feature: &str| -> Vec<String> {
        let tree = "tree --frozen --edges no-dev --prefix none --format {lib} --no-default-features --features";
        let mut cargo = Command::new(env!("CARGO"));
        let crates = Finished::of(cargo.args(tree.split(' ')).arg(feature).current_dir(env!("CARGO_MANIFEST_DIR")));
        let is_for_databases = |name: &&str| ["postgres", "bb8", "sqlx", "pq"].iter().any(|word| name.contains(word));
        crates.succeeded().lines().filter(is_for_databases).map(str::to_owned).collect()
    };
    assert!(database_crates("server").iter().any(|name| name == "tokio_postgres"));
    assert_eq!(database_crates("client"), [""; 0]);
}

/// The words of some SQL, outside its comments and string constants.
fn words(sql: &str) -> Vec<String> {
    let code: Vec<&str> = sql.lines().filter(|line| !line.trim_start().starts_with("--")).collect();
    let unquoted: Vec<String> = code.join("\n").split('\'').step_by(2).map(str::to_uppercase).collect();
    let words = unquoted.iter().flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

#[test]
fn postgresql_logs_nothing_but_reads_from_serve() {
    let shop = Shop::new();
    let server = &shop.server;
    server
        .configure("log_statement = all\nlogging_collector = on\nlog_destination = jsonlog\nlog_filename = 'all.log'");
    server.tool("pg_ctl", "restart -D data -l log -m fast");

    // Long enough for a fresh login and a recheck, then through drift, which it must not repair.
    let gate = shop.serve("");
    gate.assert_never_closes_within(Duration::from_secs(3));
    server.sql("CREATE INDEX stray ON shop.orders (id)");
    gate.wait_for("schema_contract_invalid");
    gate.run("explain").says(1, "stray");
    server.sql("DROP INDEX shop.stray");
    gate.wait_for("ready");
    drop(gate);
    server.stop("fast");

    let log = fs::read_to_string(server.path("data/log/all.json")).unwrap();
    // The collector outlives the server by a moment, so its last line may be unfinished.
    let entries = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let entries = entries.map(|line| serde_json::from_str::<Value>(line).unwrap());
    let (mut in_read_only, mut queries) = (HashSet::new(), HashSet::new());
    for entry in entries.filter(|entry| entry["user"] == "shop_auditor") {
        // Whatever writes a row takes a transaction id.
        assert_eq!(entry["txid"], 0, "{entry}");
        let (session, message) = (entry["session_id"].to_string(), entry["message"].as_str().unwrap());
        let statements = match message.split_once(": ") {
            Some(("statement", several)) => several.split(';').collect(),
            Some((how, one)) if how.starts_with("execute") => vec![one],
            _ => continue,
        };
        for statement in statements {
            let words = words(statement);
            match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["BEGIN", .., "READ", "ONLY"] => assert!(in_read_only.insert(session.clone()), "{entry}"),
                ["COMMIT"] => assert!(in_read_only.remove(&session), "{entry}"),
                [] | ["SAVEPOINT", _] | ["ROLLBACK", "TO", _] => {}
                ["SET", "LOCAL", setting, ..] if !setting.starts_with("TRANSACTION") => {}
                ["SELECT", "SET_CONFIG", ..] => {
                    let local = [
                        "('tcp_user_timeout', '5s', true)",
                        "('transaction_timeout', '15s', true)",
                        "('client_encoding', 'SQL_ASCII', true)",
                    ];
                    let is_local = local.iter().any(|arguments| statement.contains(arguments));
                    assert!(in_read_only.contains(&session) && is_local, "{entry}");
                }
                ["SELECT" | "WITH", ..] => {
                    // These two only put a setting back, until the transaction ends.
                    let resets = ["set_config('search_path', NULL, true)", "set_config('row_security', NULL, true)"];
                    let rest = self::words(&resets.iter().fold(statement.to_owned(), |sql, it| sql.replace(it, "")));
                    let writes = ["INSERT", "UPDATE", "DELETE", "MERGE", "INTO", "SET_CONFIG"];
                    assert!(
                        in_read_only.contains(&session) && !rest.iter().any(|word| writes.contains(&word.as_str())),
                        "{entry}"
                    );
                    queries.insert(statement.to_owned());
                }
                _ => panic!("not a read: {entry}"),
            }
        }
    }
    for expected in ["schema_migrations", "pg_auth_members", "pg_get_indexdef"] {
        assert!(queries.iter().any(|query| query.contains(expected)), "the log has no query of {expected}");
    }
}
