//! Following a remedy cures its finding. Each test does what the printed text says, and nothing else.

use std::{collections::BTreeSet, fs};

use serde::Deserialize;
use serde_json::Value;

use crate::lab::{Finished, Gate, Postgres, Shop, readygate};

#[derive(Deserialize)]
struct Cases {
    case: Vec<Case>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    #[serde(default)]
    before: String,
    change: String,
    kind: String,
    #[serde(default)]
    says: String,
}

/// The kinds whose remedies need more than one look at a shop, and so have tests of their own below.
const TESTED_APART: [&str; 1] = ["auditor_privileged"];

fn cases() -> Vec<Case> {
    toml::from_str::<Cases>(include_str!("../data/remedies.toml")).unwrap().case
}

/// The statements among the lines that a command printed.
fn statements(printed: &str) -> String {
    printed.lines().map(str::trim).filter(|line| line.ends_with(';')).map(|line| format!("{line}\n")).collect()
}

/// The SQL that is printed by the `readygate grants` command which some text quotes, with its blanks filled in.
fn output_of_quoted_command(shop: &Shop, printed: &str, auditor: &str) -> String {
    let quoted =
        printed.split('`').find_map(|it| it.strip_prefix("readygate grants")).unwrap_or_else(|| panic!("{printed}"));
    let flags = quoted.replace("ROLE", auditor).replace("--contract FILE", "");
    Finished::of(readygate(&format!("grants {flags} --contract {}", shop.contract))).succeeded()
}

#[test]
fn every_remedy_that_is_sql_or_a_command_cures_its_finding() {
    let shop = Shop::new();
    for case in cases() {
        shop.server.reset_to("pristine");
        shop.server.sql(
            "DROP ROLE IF EXISTS staff, bystander; CREATE ROLE staff; CREATE ROLE bystander; ALTER ROLE shop_auditor NOBYPASSRLS",
        );
        shop.server.sql(&format!("SET search_path = shop; {}", case.before));
        shop.capture(&format!("--role runtime=shop_app --output {}", shop.contract)).succeeded();
        shop.server.sql(&format!("SET search_path = shop; {}", case.change));

        let explained = shop.run("explain");
        explained.says(1, &format!("{}:", case.kind.replace('_', " "))).says(1, &case.says);
        let mut sql = statements(&explained.stdout);
        if sql.is_empty() {
            sql = output_of_quoted_command(&shop, &explained.stdout, "shop_auditor");
        }
        shop.server.sql(&sql);
        let after = shop.run("explain");
        assert_eq!(after.status, 0, "{case:#?}\n{sql}\n{}", after.stdout);
    }
}

#[test]
fn every_kind_whose_usual_remedy_quotes_a_command_that_prints_sql_has_a_case() {
    let source = include_str!("../../src/model/verdict/finding.rs");
    let quoting = source.lines().filter(|line| line.contains("`readygate grants"));
    let quoting: BTreeSet<String> =
        quoting.map(|line| line.split_whitespace().next().unwrap().to_lowercase()).collect();
    let kinds = cases().into_iter().map(|case| case.kind).chain(TESTED_APART.map(str::to_owned));
    let tested: BTreeSet<String> = kinds.map(|kind| kind.replace('_', "")).collect();
    assert!(quoting.len() >= 5 && quoting.is_subset(&tested), "{quoting:?}");
}

#[test]
fn an_owner_that_may_not_create_roles_is_told_what_to_ask_for_and_gets_an_auditor() {
    let shop = Shop::on(Postgres::new(), "ALTER TABLE shop.schema_migrations ENABLE ROW LEVEL SECURITY");
    let serve = |login| {
        Gate::serve("shop@2", &format!("--database-url {} --contract {}", shop.server.url(login), shop.contract))
    };
    let as_the_owner = serve("shop_owner");
    as_the_owner.wait_for_kind("auditor_privileged");
    let sql = output_of_quoted_command(&shop, &as_the_owner.run("explain").stdout, "newcomer");
    for expected in ["CREATE ROLE newcomer LOGIN;", "ALTER ROLE newcomer BYPASSRLS;"] {
        let complaint = shop.server.try_sql("shop_owner", "shop", &sql).stderr;
        let asked = complaint.lines().find_map(|line| line.split_once("have a superuser run this first: "));
        assert_eq!(asked.map(|(_, statement)| statement), Some(expected), "{complaint}");
        shop.server.sql(expected);
    }
    serve("newcomer").wait_for("ready");
}

#[test]
fn a_role_that_owns_tables_is_replaced_by_the_one_that_grants_makes() {
    let shop = Shop::new();
    let explained = shop.run("explain --role shop_owner");
    explained.says(1, "role owns:");
    let sql = output_of_quoted_command(&shop, &explained.stdout, "").replace("shop_app", "plain");
    shop.server.sql(&sql);
    assert_eq!(shop.run("check --json --role plain").code(), "ready");
}

#[test]
fn a_capture_that_is_refused_for_create_on_public_says_how_to_revoke_it() {
    let server = Postgres::new();
    server.sql("CREATE ROLE app LOGIN; CREATE TABLE t (); GRANT CREATE ON SCHEMA public TO PUBLIC");
    let capture = format!(
        "capture --database-url {} --name a --version 1 --schema public --role runtime=app --exact role --output -",
        server.url("postgres")
    );
    let refused = Finished::of(readygate(&capture));
    assert!(!refused.says(1, "held through PUBLIC").stderr.contains("--bootstrap"));
    server.sql(&statements(&refused.stderr));
    Finished::of(readygate(&capture)).succeeded();
}

#[test]
fn only_what_can_be_moved_to_another_schema_is_said_to_be_and_moving_it_cures() {
    let shop = Shop::new();
    shop.server.sql(
        "CREATE TABLE shop.t (); CREATE VIEW shop.v AS SELECT 1; CREATE FUNCTION shop.f() RETURNS int RETURN 1;
         CREATE TYPE shop.e AS ENUM (); CREATE INDEX i ON shop.orders (note)",
    );
    shop.run("explain").says(1, "Drop it. A table, view, routine or type may be moved to another schema instead.");
    for object in ["TABLE shop.t", "VIEW shop.v", "ROUTINE shop.f", "TYPE shop.e"] {
        shop.server.sql(&format!("ALTER {object} SET SCHEMA public"));
    }
    shop.server.sql("DROP INDEX shop.i");
    assert_eq!(shop.check().code(), "ready");
}

#[test]
fn the_functions_that_a_warning_names_are_enough_to_end_it() {
    let shop = Shop::new();
    shop.server.sql("REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn, pg_walfile_name, pg_control_system FROM PUBLIC");
    let warnings = || shop.run("explain --json").json()["warning_details"].take();
    let remedy = warnings()[0]["remedy"].as_str().unwrap().to_owned();
    let named: Vec<&str> = remedy.split([' ', ',', '.']).filter(|word| word.starts_with("pg_")).collect();
    shop.server.sql(&format!("GRANT EXECUTE ON FUNCTION {} TO shop_auditor", named.join(", ")));
    assert_eq!(warnings(), Value::Array(Vec::new()));
}

#[test]
fn the_waivers_that_explain_prints_open_the_gate() {
    let shop = Shop::new();
    shop.server.sql("CREATE INDEX i ON shop.orders (note); GRANT DELETE ON shop.orders TO shop_app");
    let explained = shop.run("explain").stdout;
    let lines = explained.split_once("`serve --overrides`:").unwrap().1.split_once("Not audited").unwrap().0;
    let overrides = shop.server.path("overrides.toml");
    fs::write(&overrides, lines).unwrap();
    shop.serve(&format!("--overrides {}", overrides.display())).wait_for_kind("waived");
}
