//! `capture --serves`: an old build stays ready all the way to the new schema.

use std::{fs, time::Duration};

use crate::lab::{Gate, Shop, eventually};

const STEPS: [&str; 12] = [
    "ALTER TABLE orders ADD token text; CREATE UNIQUE INDEX CONCURRENTLY token_key ON orders (token)",
    "ALTER TABLE orders ADD CONSTRAINT token_key UNIQUE USING INDEX token_key",
    "CREATE FUNCTION helper() RETURNS int RETURN 1",
    "REVOKE ALL ON FUNCTION helper FROM PUBLIC",
    "ALTER TABLE orders ADD coupon text",
    "ALTER TABLE orders ALTER coupon SET DEFAULT ''",
    "UPDATE orders SET coupon = ''; ALTER TABLE orders ALTER coupon SET NOT NULL",
    "ALTER TABLE orders ADD CONSTRAINT short CHECK (length(coupon) < 9) NOT VALID",
    "ALTER TABLE orders VALIDATE CONSTRAINT short; CREATE TABLE refunds (id int); ALTER TABLE refunds ADD PRIMARY KEY (id)",
    "INSERT INTO schema_migrations VALUES ('pg-0004', 'postgresql-main', 'postgresql', repeat('a', 64), 1)",
    "UPDATE schema_capabilities SET contract_version = 3, capabilities = capabilities || '{\"refunds\": 1}'",
    "GRANT SELECT ON refunds TO shop_app",
];

fn serve_with_next(shop: &Shop, migration: &str, accepted: &[&str]) -> Gate {
    let flags: Vec<&str> =
        ["--serves", &shop.contract].into_iter().chain(accepted.iter().flat_map(|item| ["--accept", item])).collect();
    let (captured, next) = shop.capture_next(3, migration, &flags);
    captured.succeeded();
    shop.serve(&format!("--contract {next}"))
}

fn migrate(shop: &Shop, sql: &str) {
    shop.server.try_sql("shop_owner", "shop", &format!("SET search_path = shop; {sql}")).succeeded();
}

#[test]
fn the_old_build_is_ready_at_every_step_and_the_new_one_only_at_the_last() {
    let shop = Shop::new();
    let gate = serve_with_next(&shop, &STEPS.join(";"), &[]);
    for step in STEPS {
        assert_ne!(gate.code_for("shop@3"), "ready", "before {step}");
        migrate(&shop, step);
        gate.assert_never_closes_within(Duration::ZERO);
    }
    eventually("the new build is ready", || gate.code_for("shop@3") == "ready");
    gate.run("explain --contract shop@2").says(0, "shop@2, served by shop@3");
}

/// One of QingLong's migrations, which advances the capability row in its own transaction.
fn migration(number: u32, sql: &str) -> String {
    format!(
        "BEGIN; {sql}; INSERT INTO schema_migrations VALUES ('pg-000{number}', 'postgresql-main', 'postgresql', repeat('a', 64), 1);
         UPDATE schema_capabilities SET contract_version = contract_version + 1, migration_id = 'pg-000{number}',
             capabilities = capabilities || '{{\"step_{number}\": 1}}'; COMMIT;"
    )
}

#[test]
fn only_between_two_releases_is_an_exact_schema_judged_as_compatible() {
    let shop = Shop::new();
    let passing = "CREATE INDEX passing ON orders (quantity); CREATE FUNCTION passing() RETURNS int RETURN 1";
    let first = migration(4, &format!("ALTER TABLE orders ADD coupon text; {passing}"));
    let last = migration(5, "DROP INDEX passing; DROP FUNCTION passing");
    let gate = serve_with_next(&shop, &format!("{first}{last}"), &[]);
    migrate(&shop, &first);
    gate.assert_never_closes_within(Duration::ZERO);
    migrate(&shop, &last);
    gate.assert_never_closes_within(Duration::ZERO);
    migrate(&shop, passing);
    gate.wait_for("schema_contract_invalid");

    for (midway, code) in [
        ("ALTER TABLE orders DROP note", "schema_contract_invalid"),
        ("UPDATE schema_capabilities SET contract_version = 9", "capability_invalid"),
        ("UPDATE schema_capabilities SET capabilities = capabilities - 'orders'", "capability_invalid"),
        ("GRANT DELETE ON orders TO shop_app", "runtime_role_invalid"),
    ] {
        shop.server.reset_to("pristine");
        migrate(&shop, &first);
        gate.wait_for("ready");
        migrate(&shop, midway);
        gate.wait_for(code);
    }
}

#[test]
fn whatever_neither_build_has_still_closes_the_old_one() {
    let shop = Shop::new();
    let gate = serve_with_next(&shop, &STEPS.join(";"), &[]);
    for (drift, undo, code) in [
        ("ALTER TABLE orders ADD coupon int", "ALTER TABLE orders DROP coupon", "schema_contract_invalid"),
        (
            "ALTER TABLE orders ADD coupon text NOT NULL DEFAULT ''; ALTER TABLE orders ALTER coupon DROP DEFAULT",
            "ALTER TABLE orders DROP coupon",
            "schema_contract_invalid",
        ),
        ("ALTER TABLE order_events ADD coupon text", "ALTER TABLE order_events DROP coupon", "schema_contract_invalid"),
        ("CREATE TABLE refunds (id int, extra int)", "DROP TABLE refunds", "schema_contract_invalid"),
        (
            "CREATE TABLE refunds (id int); GRANT DELETE ON refunds TO shop_app",
            "DROP TABLE refunds",
            "runtime_role_invalid",
        ),
        (
            &format!("{}; GRANT EXECUTE ON FUNCTION helper TO shop_app WITH GRANT OPTION", STEPS[2]),
            "DROP FUNCTION helper",
            "runtime_role_invalid",
        ),
        ("REVOKE UPDATE ON orders FROM shop_app", "GRANT UPDATE ON orders TO shop_app", "runtime_role_invalid"),
        (
            &STEPS[9].replace("'a'", "'b'"),
            "DELETE FROM schema_migrations WHERE migration_id = 'pg-0004'",
            "migration_history_invalid",
        ),
    ] {
        migrate(&shop, drift);
        gate.wait_for(code);
        migrate(&shop, undo);
        gate.wait_for("ready");
    }
}

#[test]
fn a_keys_index_that_cannot_be_read_under_a_lock_is_doubt_and_not_drift() {
    let shop = Shop::new();
    let index = "ALTER TABLE orders ADD token text; CREATE UNIQUE INDEX token_key ON orders (token) INCLUDE (id)";
    let key = "ALTER TABLE orders ADD token text, ADD CONSTRAINT token_key UNIQUE (token) INCLUDE (id)";
    let (captured, next) =
        shop.capture_next(3, key, &["--serves", &shop.contract, "--accept", "constraint shop.orders.token_key"]);
    captured.succeeded();
    migrate(&shop, index);
    let mut holder = shop.server.hold("LOCK TABLE shop.orders IN ACCESS EXCLUSIVE MODE");
    let gate = Gate::serve("shop@2", &format!("{} --contract {next}", shop.serve_arguments()));
    assert_eq!(gate.code(), "unavailable");
    holder.finish();
    gate.wait_for("ready");
}

#[test]
fn a_breaking_change_must_be_accepted_by_name_and_that_is_recorded() {
    let shop = Shop::new();
    let contraction = "ALTER TABLE orders DROP note; REVOKE UPDATE ON customers FROM shop_app";
    let accepted = ["column shop.orders.note", "UPDATE on table shop.customers for runtime"];
    let (refused, next) = shop.capture_next(3, contraction, &["--serves", &shop.contract, "--accept", accepted[0]]);
    refused.says(1, "--accept \"UPDATE on table shop.customers for runtime\"");
    assert!(!fs::exists(&next).unwrap());
    shop.capture_next(3, "", &["--serves", &shop.contract, "--accept", accepted[0]]).0.says(2, "names no change");

    let gate = serve_with_next(&shop, contraction, &accepted);
    let recorded = fs::read_to_string(&next).unwrap();
    assert!(
        recorded.contains(r#"accepted = ["UPDATE on table shop.customers for runtime", "column shop.orders.note"]"#)
    );
    migrate(&shop, contraction);
    gate.assert_never_closes_within(Duration::ZERO);

    // Capturing again keeps the proof only for as long as nothing has changed.
    shop.capture_next(3, contraction, &[]).0.succeeded();
    assert_eq!(fs::read_to_string(&next).unwrap(), recorded);
    shop.capture_next(3, "ALTER TABLE orders DROP note, DROP due_at", &[]).0.says(0, "no longer serves");
}

#[test]
fn a_new_profiles_policy_and_a_new_index_under_its_other_name_are_served_too() {
    let shop = Shop::new();
    shop.server.sql("CREATE ROLE worker LOGIN");
    let migration = "CREATE TABLE jobs (id int); CREATE POLICY own ON jobs TO worker USING (true); CREATE INDEX fresh ON orders (note)";
    migrate(&shop, &migration.replace("fresh", "legacy"));
    let production = shop.server.url("shop_owner");
    let (captured, next) = shop.capture_next(
        3,
        migration,
        &["--serves", &shop.contract, "--role", "worker=worker", "--also", &production],
    );
    captured.succeeded();
    assert_eq!(shop.serve(&format!("--contract {next}")).code_for("shop@3"), "ready");
}

#[test]
fn the_proof_holds_only_for_the_old_contract_as_it_was() {
    let shop = Shop::new();
    let (captured, next) = shop.capture_next(3, STEPS[4], &["--serves", &shop.contract]);
    captured.succeeded();
    fs::write(&shop.contract, shop.contract_text().replace("max = 18", "max = 19")).unwrap();
    let gate = shop.serve(&format!("--contract {next}"));
    migrate(&shop, STEPS[4]);
    gate.wait_for("schema_contract_invalid");
}
