//! `readygate capture`.

use std::fs;

use crate::{
    cases::ZOO,
    lab::{Finished, Postgres, Shop, readygate},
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
        ("", "shop_owner", "role owns: table shop.orders for shop_owner"),
        ("", "postgres", "SUPERUSER for postgres"),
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
