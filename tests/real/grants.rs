//! `readygate grants`.

use std::fs;

use crate::{
    cases::ZOO,
    lab::{Finished, Postgres, Shop, readygate},
};

fn run_twice(shop: &Shop, sql: Finished) {
    let sql = sql.succeeded();
    shop.server.sql(&sql);
    shop.server.sql(&sql);
}

#[test]
fn the_sql_repairs_too_much_and_too_little_and_can_run_twice() {
    let more = "GRANT pg_monitor TO shop_app; GRANT SET ON PARAMETER log_statement TO shop_app;
                GRANT USAGE ON FOREIGN SERVER archive TO shop_app";
    let shop = Shop::on(Postgres::new(), &format!("{ZOO}{more}"));
    shop.server.sql(
        "DROP OWNED BY shop_auditor; REVOKE ALL ON shop.orders, shop.bookings FROM shop_app; REVOKE pg_monitor FROM shop_app;
         GRANT DELETE, UPDATE (payload) ON shop.order_events TO shop_app; GRANT EXECUTE ON FUNCTION shop.purge_events TO PUBLIC;
         REVOKE CONNECT ON DATABASE shop FROM PUBLIC",
    );
    assert_ne!(shop.check().code(), "ready");
    run_twice(&shop, Finished::of(readygate(&format!("grants --contract {} --auditor shop_auditor", shop.contract))));
    assert_eq!(shop.check().code(), "ready");
}

#[test]
fn an_owner_with_no_other_power_can_run_it() {
    let shop = Shop::new();
    shop.server.sql("GRANT DELETE ON shop.orders TO shop_app");
    let sql =
        Finished::of(readygate(&format!("grants --contract {} --auditor shop_auditor", shop.contract))).succeeded();
    shop.server.try_sql("shop_owner", "shop", &sql).succeeded();
    assert_eq!(shop.check().code(), "ready");
}

#[test]
fn a_role_with_an_awkward_name_is_made_under_exactly_that_name() {
    let shop = Shop::new();
    let binding = r#"runtime=a"b'c $$ \ %I; --"#;
    run_twice(&shop, Finished::of(readygate(&format!("grants --contract {} --role", shop.contract)).arg(binding)));
    let check =
        format!("check --json --database-url {} --contract {} --role", shop.server.url("shop_auditor"), shop.contract);
    assert_eq!(Finished::of(readygate(&check).arg(binding)).code(), "ready");
}

#[test]
fn sql_in_a_contract_is_refused_and_not_printed() {
    let shop = Shop::new();
    let injected = "table.\"shop.orders TO PUBLIC; --\" = [\"SELECT\"]\n[end]";
    fs::write(&shop.contract, shop.contract_text().replace("[end]", injected)).unwrap();
    assert_eq!(
        Finished::of(readygate(&format!("grants --contract {}", shop.contract))).says(2, "is not an SQL name").stdout,
        ""
    );
}

#[test]
fn a_bootstrapped_role_can_be_captured_and_cannot_write_the_history() {
    let shop = Shop::new();
    run_twice(&shop, Finished::of(readygate("grants --bootstrap --schema shop --role runtime=fresh")));
    shop.capture("--role runtime=fresh --output -")
        .says(0, r#"table."shop.orders" = ["SELECT", "INSERT", "UPDATE", "DELETE"]"#)
        .says(0, r#"table."shop.schema_migrations" = ["SELECT"]"#);
}

#[test]
fn the_sql_trims_what_bootstrap_gave_partitions_and_all() {
    let shop = Shop::new();
    run_twice(&shop, Finished::of(readygate("grants --bootstrap --schema shop --role runtime=shop_app")));
    shop.server.sql("GRANT DELETE ON shop.orders TO shop_app WITH GRANT OPTION; SET ROLE shop_app; GRANT DELETE ON shop.orders TO bystander");
    run_twice(&shop, Finished::of(readygate(&format!("grants --contract {}", shop.contract))));
    assert_eq!(shop.check().code(), "ready");
}

#[test]
fn the_sql_refuses_to_strip_an_owner() {
    let shop = Shop::new();
    let sql =
        Finished::of(readygate(&format!("grants --contract {} --role runtime=shop_owner", shop.contract))).succeeded();
    shop.server.try_sql("postgres", "shop", &sql).says(3, "shop_owner is an owner");
    shop.server.try_sql("shop_owner", "shop", "DELETE FROM shop.schema_migrations").succeeded();
}

#[test]
fn setting_up_only_the_auditor_takes_nothing_from_anyone_and_the_full_script_says_whom_it_resets() {
    let shop = Shop::new();
    shop.server.sql("GRANT ALL ON ALL TABLES IN SCHEMA shop TO shop_app");
    let dump = || {
        let dump = shop.server.tool("pg_dumpall", &format!("--schema-only --dbname {}", shop.server.url("postgres")));
        // These two lines hold a random key.
        dump.lines().filter(|line| !line.contains("restrict ")).map(str::to_owned).collect::<Vec<_>>()
    };
    let grants = |more: &str| Finished::of(readygate(&format!("grants --contract {} {more}", shop.contract)));
    let before = dump();
    let sql = grants("--auditor watcher --auditor-only").succeeded();
    assert!(sql.lines().count() < 25, "{sql}");
    shop.server.sql(&sql);
    assert_eq!(Vec::from_iter(dump().into_iter().filter(|line| !line.contains("watcher"))), before);
    let check = format!("check --json --database-url {} --contract {}", shop.server.url("watcher"), shop.contract);
    assert_eq!(Finished::of(readygate(&check)).code(), "runtime_role_invalid", "it has read the history");

    grants("--auditor-only").says(2, "needs --auditor");
    assert!(grants("").succeeded().starts_with("-- This RESETS \"shop_app\":"));
}
