//! `readygate capture`.

use std::fs;

use crate::{
    cases::ZOO,
    lab::{ControlCore, Finished, Gate, Postgres, Shop, readygate},
};

/// A contract's text without the versions of its extensions, of which each major ships its own.
pub fn but_for_extensions(contract: &str) -> String {
    contract.split_inclusive("\n\n").filter(|section| !section.starts_with("[extensions]")).collect()
}

#[test]
fn equal_databases_give_the_same_bytes_on_any_major_and_after_a_restore() {
    let shop = Shop::on(Postgres::new(), ZOO);
    let other = Shop::on(Postgres::of("READYGATE_TEST_OTHER_PG"), ZOO);
    assert_eq!(but_for_extensions(&other.contract_text()), but_for_extensions(&shop.contract_text()));

    shop.server.dump_and_restore();
    shop.server.sql(
        "ALTER ROLE shop_owner SET TimeZone = 'Asia/Tokyo'; ALTER ROLE shop_owner SET IntervalStyle = iso_8601;
         ALTER ROLE shop_owner SET bytea_output = escape; ALTER ROLE shop_owner SET standard_conforming_strings = off;
         ALTER ROLE shop_owner SET search_path = shop; ALTER ROLE shop_owner SET extra_float_digits = -5",
    );
    assert_eq!(shop.capture("--role runtime=shop_app --output -").succeeded(), shop.contract_text());
}

#[test]
fn a_contract_holds_no_owner_and_no_function_text_and_names_roles_by_profile() {
    let text = Shop::on(Postgres::new(), ZOO).contract_text();
    assert!(!text.contains("shop_owner") && !text.contains("DELETE FROM") && !text.contains("a + b"), "{text}");
    assert!(text.contains(r#"roles = ["profile runtime"]"#), "{text}");
}

#[test]
fn the_ledger_is_found_by_its_columns_or_left_out() {
    let shop = Shop::new();
    shop.server.sql("ALTER TABLE shop.schema_migrations RENAME TO \"Ledger\"");
    shop.capture("--output -").says(0, r#"table = 'shop."Ledger"'"#);
    assert!(!shop.capture("--history none --output -").succeeded().contains("[history]"));

    shop.server.sql("CREATE TABLE shop.copy (LIKE shop.\"Ledger\")");
    shop.capture("--output -").says(1, "say which with --history");

    shop.server.sql("DROP TABLE shop.copy, shop.\"Ledger\", shop.schema_capabilities");
    shop.capture("--history qinglong --output -").says(1, "no such history table");
    fs::remove_file(&shop.contract).unwrap();
    shop.capture(&format!("--role runtime=shop_app --output {}", shop.contract)).says(0, "history     none");
    shop.server.sql("REVOKE ALL ON SCHEMA shop FROM shop_auditor");
    assert_eq!(shop.check().code(), "ready");
    shop.run("explain").says(0, "migration history: the contract has none");
}

#[test]
fn a_database_that_would_fail_its_own_contract_is_refused_and_the_old_file_kept() {
    let shop = Shop::new();
    let before = shop.contract_text();
    for (change, role, message) in [
        ("", "shop_owner", "shop_owner owns schema shop and 18 more"),
        ("", "postgres", "postgres is a superuser"),
        ("", "nobody", "role missing: role nobody"),
        ("", "bystander", "NOLOGIN"),
        ("GRANT CREATE ON SCHEMA shop TO PUBLIC", "shop_app", "REVOKE CREATE ON SCHEMA shop FROM PUBLIC"),
        ("ALTER TABLE shop.orders OWNER TO shop_app", "shop_app", "grants --bootstrap"),
        ("UPDATE shop.schema_migrations SET applied_at_ms = -1", "shop_app", "migration malformed"),
        ("UPDATE shop.schema_migrations SET checksum = 'x'", "shop_app", "64 lower-case hexadecimal digits"),
        (
            "UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'shop.orders_customer_idx'::regclass",
            "shop_app",
            "is invalid",
        ),
        ("ALTER SCHEMA shop RENAME TO store", "shop_app", "no schema \"shop\""),
    ] {
        shop.server.reset_to("pristine");
        shop.server.sql(change);
        shop.capture(&format!("--role runtime={role} --output {}", shop.contract)).says(1, message);
        assert_eq!(shop.contract_text(), before);
    }
}

#[test]
fn grant_all_on_one_major_is_grant_all_on_another() {
    let all = "GRANT ALL ON shop.orders TO shop_app";
    let (one, other) = (Shop::on(Postgres::new(), all), Shop::on(Postgres::of("READYGATE_TEST_OTHER_PG"), all));
    for (database, contract) in [(&one, &other), (&other, &one)] {
        let url = database.server.url("shop_auditor");
        assert_eq!(
            Finished::of(readygate(&format!("check --json --database-url {url} --contract {}", contract.contract)))
                .code(),
            "ready"
        );
        database.server.sql(&Finished::of(readygate(&format!("grants --contract {}", contract.contract))).succeeded());
    }
}

#[test]
fn writing_through_a_link_keeps_the_link() {
    let shop = Shop::new();
    let link = shop.server.path("link.toml");
    std::os::unix::fs::symlink(&shop.contract, &link).unwrap();
    shop.capture(&format!("--history none --output {}", link.display())).succeeded();
    assert!(fs::symlink_metadata(&link).unwrap().is_symlink());
    assert!(!shop.contract_text().contains("[history]"));
}

#[test]
fn a_bare_capture_picks_everything_and_its_next_command_gives_the_first_verdict() {
    let mut server = Postgres::new();
    server.admin("CREATE ROLE keeper LOGIN; CREATE DATABASE zoo OWNER keeper");
    server.database = "zoo";
    server.sql("CREATE SCHEMA private; CREATE TABLE private.t (); CREATE SCHEMA tools; CREATE EXTENSION pg_buffercache SCHEMA tools;
                GRANT USAGE ON SCHEMA tools TO keeper");
    let folder = tempfile::tempdir().unwrap();
    let run = |command: &str| Finished::of(readygate(command).current_dir(&folder));
    let capture = |more: &str| run(&format!("capture --database-url {} {more}", server.url("keeper")));
    capture("").says(1, "run the migrations first");

    let schema = "CREATE TABLE alembic_version (version_num text); INSERT INTO alembic_version VALUES ('a1');
                  CREATE SCHEMA cages; CREATE TABLE cages.lion (name text)";
    server.try_sql("keeper", "zoo", schema).succeeded();
    let first = capture("");
    for picked in
        ["captured zoo@1", "schemas     cages, public\n", "alembic in public.alembic_version", "no role is judged"]
    {
        first.says(0, picked);
    }
    let next = first.stderr.lines().last().unwrap().trim().strip_prefix("readygate ").unwrap();
    run(&next.replace("URL", &server.url("keeper"))).says(0, "zoo@1 is ready");

    // A release's contract is written over only when it is named.
    let released = fs::read_to_string(folder.path().join("zoo-1.toml")).unwrap();
    server.sql("ALTER TABLE cages.lion ADD age int");
    capture("").says(0, "zoo-2.toml");
    assert_eq!(fs::read_to_string(folder.path().join("zoo-1.toml")).unwrap(), released);
    capture("--name ark --schema cages --output contracts/").says(0, "contracts/ark-1.toml");
    capture("--output contracts/ark-1.toml").says(0, "captured ark@1").says(0, "schemas     cages\n");

    server.stop("fast");
    capture("").says(1, "host unreachable");
}

#[test]
fn a_bare_capture_takes_its_name_from_the_capability_row() {
    let core = ControlCore::at(2);
    let captured =
        Finished::of(readygate(&format!("capture --database-url {} --output -", core.server.url("ql3_migration"))));
    captured.says(0, "captured control-core@1").says(0, "[capability]");
}

#[test]
fn an_owner_is_refused_in_three_lines_that_have_the_flag_and_may_then_log_in_to_serve() {
    let shop = Shop::new();
    for (role, advice) in [("postgres", "Leave --role out"), ("shop_owner", "--allow runtime=ownership")] {
        let refused = shop.capture(&format!("--role runtime={role} --output -"));
        assert_eq!(refused.says(1, advice).stderr.lines().count(), 3, "{}", refused.stderr);
    }

    // The shop has QingLong's ledger, under which no owner may log in.
    let serve = |login: &str| {
        let arguments = format!("--database-url {} --contract {}", shop.server.url(login), shop.contract);
        Gate::serve("shop@2", &arguments).check()
    };
    for (flags, login, is_allowed) in [
        ("--history none --role runtime=shop_owner --allow runtime=ownership", "shop_owner", true),
        ("--history none", "shop_owner", true),
        ("--history none", "postgres", false),
        ("--history none --role runtime=shop_app", "shop_owner", false),
        ("", "shop_owner", false),
    ] {
        fs::remove_file(&shop.contract).unwrap();
        shop.capture(&format!("{flags} --output {}", shop.contract)).succeeded();
        let expected = if is_allowed { vec![] } else { vec![format!("auditor_privileged role {login}")] };
        let checked = serve(login);
        assert_eq!((checked.findings(), checked.status == 0), (expected, is_allowed), "{flags} as {login}");
    }
}
