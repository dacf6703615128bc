//! What a contract of format 2 records beyond its own objects.

use std::{fs, time::Duration};

use serde::Deserialize;
use serde_json::Value;

use crate::lab::{Desk, Finished, Gate, eventually, readygate};

const MORE: &str = include_str!("../data/dependencies.sql");

#[derive(Deserialize)]
struct File {
    case: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    sql: String,
    undo: Option<String>,
    closes: Option<String>,
    warns: Option<String>,
}

/// A verdict's first finding, or if it is ready its first warning.
fn firsts(verdict: &Value) -> (Option<String>, Option<String>) {
    let first = |list: &str| {
        let first = verdict[list].get(0)?;
        Some(format!("{} {}", first["kind"].as_str().unwrap(), first["object"].as_str().unwrap()))
    };
    (first("findings"), first("warnings").filter(|_| verdict["ready"] == true))
}

#[test]
fn a_fresh_look_and_a_running_server_both_judge_each_dependency() {
    let desk = Desk::with(MORE, "");
    let mut failures = Vec::new();
    for Case { sql, undo, closes, warns } in
        toml::from_str::<File>(include_str!("../data/dependencies.toml")).unwrap().case
    {
        println!("{sql}");
        desk.reset();
        let gate = desk.serve("");
        desk.sql(&sql);
        let (found, expected) = (firsts(&desk.run("check --json").json()), (closes, warns));
        if found == expected {
            eventually("the server agrees", || firsts(&gate.check().json()) == expected);
            if expected.0.is_none() {
                gate.assert_never_closes_within(Duration::ZERO);
            }
        } else {
            failures.push(format!("{sql}\n  gave {found:?}"));
        }
        undo.iter().for_each(|sql| desk.sql(sql));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn an_exact_check_judges_them_too_and_a_contract_names_no_owner() {
    let desk = Desk::with(MORE, "--exact all");
    assert!(!desk.contract_text().contains("shop_owner"), "{}", desk.contract_text());
    desk.sql("REASSIGN OWNED BY shop_owner TO other_owner; REFRESH MATERIALIZED VIEW nightly; DROP TABLE events_2029");
    assert_eq!(desk.run("check --json").code(), "ready");
    desk.sql("ALTER TYPE common.urgency ADD VALUE 'urgent'");
    assert_eq!(desk.run("check --json").findings(), ["object_changed type common.urgency"]);
}

#[test]
fn the_servers_own_search_path_and_row_security_count_whatever_readygates_url_sets() {
    let desk = Desk::new();
    desk.server.set("search_path", "desk");
    desk.sql("ALTER ROLE shop_app RESET search_path");
    let url = format!("{}?options=-csearch_path%3Ddesk%20-crow_security%3Don", desk.server.url("shop_auditor"));
    let gate = Gate::serve("desk@1", &format!("--database-url {url} --contract {}", desk.contract));
    gate.wait_for("ready");
    for (setting, wrong, right) in [("search_path", "public", "desk"), ("row_security", "off", "on")] {
        desk.server.set(setting, wrong);
        assert_eq!(gate.wait_for("runtime_role_invalid")["findings"][0]["object"], format!("{setting} for shop_app"));
        desk.server.set(setting, right);
        gate.wait_for("ready");
    }
}

#[test]
fn the_schema_of_an_extensions_type_must_stay_on_the_path_for_its_operators() {
    let desk = Desk::with(MORE, "");
    desk.sql("ALTER ROLE shop_app SET search_path = desk, common");
    desk.capture(1, &[]).0.succeeded();
    desk.reset();
    desk.run("explain").says(1, "a path that has common");
}

#[test]
fn another_encoding_closes() {
    let desk = Desk::new();
    let dump = desk.server.tool("pg_dump", &desk.server.url("postgres"));
    desk.server.admin("DROP DATABASE shop; CREATE DATABASE shop TEMPLATE template0 ENCODING LATIN1");
    desk.server.sql(&dump);
    assert_eq!(desk.run("check --json").findings(), ["encoding_differs the database's encoding"]);
}

#[test]
fn an_extension_in_use_whose_files_the_server_lacks_closes() {
    let desk = Desk::new();
    // The server's files are shared with other tests, so the extension is given a name that has none.
    desk.sql("UPDATE pg_extension SET extname = 'uninstalled' WHERE extname = 'uuid-ossp'");
    assert_eq!(desk.run("check --json").code(), "ready");
    fs::write(&desk.contract, desk.contract_text().replace("\nuuid-ossp =", "\nuninstalled =")).unwrap();
    assert_eq!(desk.run("check --json").findings(), ["extension_files_missing extension uninstalled"]);
}

#[test]
fn a_role_that_passed_row_security_by_its_exception_must_go_on_passing_it() {
    let desk = Desk::with("ALTER ROLE shop_app BYPASSRLS", "--allow runtime=bypassrls");
    desk.sql("ALTER ROLE shop_app NOBYPASSRLS");
    assert_eq!(desk.run("check --json").findings(), ["row_security_changed table desk.notes for shop_app"]);
}

#[test]
fn grants_gives_back_what_the_role_needs_elsewhere() {
    let desk = Desk::with(MORE, "");
    desk.sql("REVOKE ALL ON SEQUENCE common.ticket_numbers FROM shop_app; REVOKE ALL ON FUNCTION public.uuid_generate_v4 FROM PUBLIC");
    assert_eq!(desk.run("check --json").findings().len(), 2);
    desk.sql(&Finished::of(readygate(&format!("grants --contract {}", desk.contract))).succeeded());
    assert_eq!(desk.run("check --json").code(), "ready");
}

#[test]
fn a_login_that_only_switches_roles_is_judged_as_each_of_them() {
    let desk = Desk::new();
    desk.sql(
        "CREATE ROLE authenticator LOGIN NOINHERIT; CREATE ROLE anonymous ROLE authenticator; CREATE ROLE member ROLE authenticator;
         GRANT USAGE ON SCHEMA desk TO anonymous, member; GRANT SELECT ON tickets TO anonymous, member; GRANT UPDATE ON tickets TO member",
    );
    desk.capture(1, &["--role", "api=authenticator"]).0.says(0, "api from authenticator (as anonymous or member)");
    let grants = Finished::of(readygate(&format!("grants --contract {}", desk.contract))).succeeded();
    for (sql, finding) in [
        ("REVOKE SELECT ON tickets FROM anonymous", "privilege_missing SELECT on table desk.tickets for anonymous"),
        ("REVOKE member FROM authenticator", "privilege_missing SET on role member for authenticator"),
        ("DROP OWNED BY member; DROP ROLE member", "role_missing role member"),
    ] {
        desk.sql(sql);
        assert_eq!(desk.run("check --json").findings(), [finding]);
        desk.sql(&grants);
        assert_eq!(firsts(&desk.run("check --json").json()), (None, None));
    }
    desk.sql("GRANT UPDATE ON tickets TO anonymous");
    desk.run("check").says(0, "privilege extra: UPDATE on table desk.tickets for anonymous");
}
