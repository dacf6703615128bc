//! A database that is busy, or slow to read, is not a broken one.

use std::{fs, time::Duration};

use crate::lab::{Finished, Gate, Postgres, Shop, eventually, readygate};

/// A table that the views below join to, in another schema.
const WIDE_TABLES: &str = "RESET ROLE; CREATE SCHEMA wide AUTHORIZATION shop_owner; SET ROLE shop_owner;
    SELECT format('CREATE TABLE wide.t%s (id int, %s)', t, string_agg(format('c%s_%s text', t, c), ', '))
    FROM generate_series(0, 13) t, generate_series(1, 80) c GROUP BY t \\gexec\n";

/// Views that take PostgreSQL tens of milliseconds each to print.
fn slow_views(schema: &str) -> String {
    let joins: String = (1..14).map(|table| format!(" LEFT JOIN wide.t{table} ON t{table}.id = t0.id")).collect();
    let view =
        |number| format!("CREATE VIEW {schema}.report_{number} AS SELECT {number} AS n, t0.id FROM wide.t0{joins};\n");
    (0..300).map(view).collect()
}

#[test]
fn views_and_functions_that_are_rebuilt_all_the_time_in_another_schema_close_nothing() {
    // The role may read one of them, so its name must be right in every reading.
    let build = "CREATE VIEW analytics.draft AS SELECT * FROM shop.orders; GRANT SELECT ON analytics.draft TO shop_app";
    let shop = Shop::on(
        Postgres::new(),
        &format!(
            "RESET ROLE; CREATE SCHEMA analytics; GRANT USAGE ON SCHEMA analytics TO shop_app; CREATE SCHEMA private;
                  {build}; ALTER VIEW analytics.draft RENAME TO sales"
        ),
    );
    let gate = shop.serve("--lease 2s");
    let _rebuilds = shop.server.repeat(&format!(
        "{build}; ALTER VIEW analytics.sales RENAME TO backup; ALTER VIEW analytics.draft RENAME TO sales; DROP VIEW analytics.backup;
         DROP FUNCTION IF EXISTS private.f; CREATE FUNCTION private.f(int) RETURNS int LANGUAGE sql SECURITY DEFINER RETURN 1;
         PERFORM pg_sleep(0.002)"
    ));
    gate.assert_never_closes_within(Duration::from_secs(6));
    shop.server
        .sql("CREATE VIEW analytics.leak AS SELECT * FROM shop.customers; GRANT SELECT ON analytics.leak TO shop_app");
    assert_eq!(gate.outcome_after(Duration::ZERO), "runtime_role_invalid");
}

#[test]
fn views_that_are_slow_to_print_are_read_and_printing_them_again_lapses_no_lease() {
    let shop = Shop::on(Postgres::new(), &format!("{WIDE_TABLES}{}", slow_views("shop")));
    let gate = Gate::serve("shop@2", &format!("{} --lease 8s", shop.serve_arguments()));
    eventually("it is ready", || gate.code() == "ready");
    // The text of every view may depend on the columns of the tables that it joins.
    shop.server.sql("ALTER TABLE wide.t0 ADD COLUMN added int");
    gate.assert_never_closes_within(Duration::from_secs(8));
    shop.server.sql("CREATE OR REPLACE VIEW shop.report_299 AS SELECT 0 AS n, 0 AS id");
    assert_eq!(gate.outcome_after(Duration::ZERO), "schema_contract_invalid");
}

#[test]
fn a_contract_that_is_slow_to_read_does_not_lapse_the_leases_of_one_that_is_already_served() {
    let shop = Shop::on(Postgres::new(), &format!("{WIDE_TABLES}{}", slow_views("wide")));
    let (folder, draft) = (shop.server.path("contracts"), shop.server.path("wide.toml"));
    let capture =
        format!("capture --database-url {} --name wide --version 1 --schema wide", shop.server.url("shop_owner"));
    Finished::of(readygate(&format!("{capture} --output {}", draft.display()))).succeeded();
    fs::create_dir(&folder).unwrap();
    fs::copy(&shop.contract, folder.join("shop.toml")).unwrap();
    let gate = Gate::serve(
        "shop@2",
        &format!("--database-url {} --contract {} --lease 8s", shop.server.url("shop_auditor"), folder.display()),
    );
    gate.wait_for("ready");

    fs::rename(draft, folder.join("wide.toml")).unwrap();
    let (mut is_ready, mut leases) = (false, 0..30);
    while !is_ready {
        assert!(leases.next().is_some(), "{}", gate.run("explain").stdout);
        gate.assert_never_closes_within(Duration::from_secs(3));
        is_ready = gate.code_for("wide@1") == "ready";
    }
}

#[test]
fn another_sessions_temporary_child_of_a_table_is_no_drift() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let mut session = shop.server.session("postgres", "shop");
    session.send("CREATE TEMPORARY TABLE staging () INHERITS (shop.orders); SELECT 'made';");
    assert_eq!(session.line(), "made");
    gate.assert_never_closes_within(Duration::ZERO);
    assert_eq!(shop.check().code(), "ready");
}
