//! Real databases: ignored objects, excepted powers, long lives, several schemas and managed clouds.

use std::fs;

use crate::lab::{Finished, Postgres, Shop, readygate};

fn capture_over(shop: &Shop, flags: &[&str]) -> Finished {
    let url = shop.server.url("shop_owner");
    let capture = format!(
        "capture --database-url {url} --name shop --version 2 --schema shop --role runtime=shop_app --output {}",
        shop.contract
    );
    Finished::of(readygate(&capture).args(flags))
}

/// Each change is made to a fresh copy of `template`.
fn assert_codes(shop: &Shop, template: &str, cases: &[(&str, &str)]) {
    for (change, code) in cases {
        shop.server.reset_to(template);
        shop.server.sql(&format!("SET search_path = shop; {change}"));
        let checked = shop.check();
        assert_eq!(checked.code(), *code, "{change}: {:?}", checked.findings());
    }
    shop.server.reset_to("pristine");
}

#[test]
fn ignored_things_may_come_and_go_but_are_no_way_in_and_the_patterns_survive_a_capture() {
    let shop = Shop::new();
    capture_over(&shop, &["--ignore", "shop.tmp_*"]).says(2, "start with a kind");
    capture_over(
        &shop,
        &["--ignore", "table shop.tmp_*", "--ignore", "view shop.tmp_*", "--ignore", "index shop.orders.dba_*"],
    )
    .succeeded();
    let text = shop.contract_text();
    shop.server.sql("CREATE TABLE shop.tmp_0 (id serial); GRANT ALL ON shop.tmp_0 TO shop_app");
    capture_over(&shop, &[]).succeeded();
    assert_eq!(shop.contract_text(), text);
    assert_codes(
        &shop,
        "pristine",
        &[
            ("CREATE TABLE tmp_1 (id serial PRIMARY KEY); ALTER TABLE tmp_1 OWNER TO shop_app", "ready"),
            ("CREATE INDEX dba_1 ON orders (note)", "ready"),
            ("CREATE INDEX dba_1 ON customers (name)", "schema_contract_invalid"),
            ("CREATE TABLE tmp_1 () INHERITS (orders)", "ready"),
            ("CREATE VIEW tmp_1 AS SELECT * FROM orders; GRANT DELETE ON tmp_1 TO shop_app", "runtime_role_invalid"),
        ],
    );
}

#[test]
fn ownership_and_bypassrls_must_be_named_and_a_superuser_never_passes() {
    let shop = Shop::new();
    shop.server
        .sql("REASSIGN OWNED BY shop_owner TO shop_app; GRANT shop_app TO shop_owner; ALTER ROLE shop_app BYPASSRLS");
    capture_over(&shop, &["--allow", "runtime=ownership"]).says(1, "BYPASSRLS for shop_app");
    capture_over(&shop, &["--allow", "runtime=bypassrls"]).says(1, "shop_app owns");
    capture_over(&shop, &["--allow", "runtime=ownership,runtime=bypassrls"]).succeeded();
    capture_over(&shop, &[]).succeeded();
    assert!(shop.contract_text().contains(r#"exceptions = ["ownership", "bypassrls"]"#));

    shop.server.sql("SET ROLE shop_app; CREATE TABLE shop.readings_rest PARTITION OF shop.readings DEFAULT");
    shop.server.sql(&Finished::of(readygate(&format!("grants --contract {}", shop.contract))).succeeded());
    assert_eq!(shop.check().code(), "ready");
    shop.server.sql("ALTER ROLE shop_app SUPERUSER");
    assert_eq!(shop.check().findings(), ["role_attribute SUPERUSER for shop_app"]);
}

/// What years do to a database: serial for identity, other names, a leftover, and squashed history.
const AGEING: &str = "SET ROLE shop_owner; SET search_path = shop;
    ALTER TABLE customers ALTER id DROP IDENTITY; CREATE SEQUENCE clients_id_seq OWNED BY customers.id;
    ALTER TABLE customers ALTER id SET DEFAULT nextval('clients_id_seq'); GRANT USAGE ON SEQUENCE clients_id_seq TO shop_app;
    ALTER TABLE orders RENAME CONSTRAINT orders_customer_fk TO customer_id_refs_id_1a2b;
    ALTER INDEX orders_reference_idx RENAME TO orders_5c6d;
    CREATE TABLE south_history (id int); GRANT SELECT ON south_history TO shop_app;
    INSERT INTO schema_migrations VALUES ('pg-0000-squashed', 'postgresql-main', 'postgresql', repeat('c', 64), 1)";

#[test]
fn an_old_databases_differences_become_alternatives_that_excuse_nothing_else() {
    let shop = Shop::new();
    shop.server.admin("CREATE DATABASE old TEMPLATE pristine");
    shop.server.try_sql("postgres", "old", AGEING).succeeded();
    assert_codes(&shop, "old", &[("", "migration_history_invalid")]);
    let old = format!("postgresql://shop_owner@{}/old", shop.server.address());
    capture_over(&shop, &["--also", &old])
        .says(
            0,
            "constraint shop.orders.orders_customer_fk may be called constraint shop.orders.customer_id_refs_id_1a2b",
        )
        .says(0, "column shop.customers.id may be { type = \"bigint\", not_null = true, default = ")
        .says(0, "migration pg-0000-squashed may also be recorded");
    let text = shop.contract_text();
    capture_over(&shop, &[]).succeeded();
    assert_eq!(shop.contract_text(), text);

    let grants = Finished::of(readygate(&format!("grants --contract {}", shop.contract))).succeeded();
    assert_codes(
        &shop,
        "pristine",
        &[
            ("", "ready"),
            (&grants, "ready"),
            ("ALTER TABLE orders DROP CONSTRAINT orders_customer_fk", "schema_contract_invalid"),
        ],
    );
    assert_codes(
        &shop,
        "old",
        &[
            ("", "ready"),
            (&grants, "ready"),
            ("ALTER TABLE orders DROP CONSTRAINT customer_id_refs_id_1a2b", "schema_contract_invalid"),
            ("DROP INDEX orders_5c6d; CREATE INDEX orders_5c6d ON orders (reference)", "schema_contract_invalid"),
            ("ALTER TABLE customers ALTER id DROP DEFAULT", "schema_contract_invalid"),
            ("ALTER TABLE south_history ADD extra int", "schema_contract_invalid"),
            ("REVOKE USAGE ON SEQUENCE clients_id_seq FROM shop_app", "runtime_role_invalid"),
        ],
    );

    shop.server.sql("ALTER TABLE shop.customers ALTER id SET GENERATED BY DEFAULT");
    capture_over(&shop, &[]).says(0, "the alternative for column shop.customers.id is dropped");
}

#[test]
fn a_database_that_is_behind_or_over_granted_is_not_recorded_as_an_alternative() {
    let shop = Shop::new();
    let other = format!("postgresql://shop_owner@{}/other", shop.server.address());
    for (change, message) in [
        ("ALTER TABLE shop.orders DROP note", "--also number 1: it lacks column shop.orders.note"),
        ("DELETE FROM shop.schema_migrations WHERE migration_id LIKE '%readings'", "migration behind"),
        ("GRANT DELETE ON shop.orders TO shop_app", "privilege extra"),
        ("ALTER TABLE shop.order_events ADD extra int NOT NULL", "which this build does not fill"),
        ("CREATE DOMAIN shop.sure AS int NOT NULL; ALTER TABLE shop.order_events ADD extra shop.sure", "does not fill"),
    ] {
        shop.server.admin("DROP DATABASE IF EXISTS other; CREATE DATABASE other TEMPLATE pristine");
        shop.server.try_sql("postgres", "other", change).succeeded();
        capture_over(&shop, &["--also", &other]).says(1, message);
    }
    fs::write(&shop.contract, shop.contract_text() + "<<<<<<<").unwrap();
    capture_over(&shop, &[]).says(2, "mend or remove the file");
}

#[test]
fn a_capture_that_judges_less_than_the_file_it_replaces_says_so() {
    let shop = Shop::on(
        Postgres::new(),
        "CREATE INDEX ON shop.readings_2025 (value); CREATE INDEX ON shop.readings_2026 (value)",
    );
    shop.server.sql("CREATE TABLE shop.readings_rest PARTITION OF shop.readings DEFAULT");
    assert_eq!(shop.check().findings(), ["partition_lacks table shop.readings_rest"]);
    fs::write(&shop.contract, shop.contract_text().replace("schemas =", "ignore = ['table *_rest']\nschemas ="))
        .unwrap();
    assert_eq!(shop.check().code(), "ready");

    shop.server.sql("DROP INDEX shop.readings_2025_value_idx");
    shop.capture(&format!("--output {}", shop.contract))
        .says(0, "the profile runtime is no longer in the contract")
        .says(0, "each partition of shop.readings had is no longer in the contract");
}

/// As on RDS or Cloud SQL: no superuser, an admin who makes the roles, a marker role, and closed catalogs.
#[test]
fn a_managed_cloud_with_several_schemas_and_many_profiles_is_gated_without_a_superuser() {
    let mut server = Postgres::new();
    server.admin(
        "CREATE ROLE cloud_superuser CREATEDB CREATEROLE; GRANT pg_monitor TO cloud_superuser; CREATE ROLE cloud_iam;
         CREATE ROLE admin LOGIN CREATEDB CREATEROLE IN ROLE cloud_superuser; GRANT cloud_iam TO admin WITH ADMIN OPTION;
         CREATE DATABASE app OWNER admin",
    );
    server.database = "app";
    let mut setup =
        String::from("CREATE SCHEMA \"Büro\"; CREATE EXTENSION citext; REVOKE CONNECT ON DATABASE app FROM PUBLIC;");
    setup
        .extend((0..95).map(|n| {
            format!("CREATE TABLE {}.t{n} (id int PRIMARY KEY, name citext);", ["public", "\"Büro\""][n % 2])
        }));
    setup.extend((0..14).map(|n| {
        format!("CREATE ROLE r{n} LOGIN IN ROLE cloud_iam; GRANT CONNECT ON DATABASE app TO r{n}; GRANT SELECT, INSERT ON public.t{} TO r{n};", 2 * n)
    }));
    server.try_sql("admin", "app", &setup).succeeded();

    let contract = server.path("app.toml").display().to_string();
    let roles: String = (0..14).map(|n| format!(" --role p{n}=r{n}")).collect();
    Finished::of(readygate(&format!(
        "capture --database-url {} --name app --version 1 --schema public,Büro {roles} --exact all --output {contract}",
        server.url("admin")
    )))
    .succeeded();
    server
        .try_sql(
            "admin",
            "app",
            &Finished::of(readygate(&format!("grants --contract {contract} --auditor gate"))).succeeded(),
        )
        .succeeded();
    let gate =
        crate::lab::Gate::serve("app@1", &format!("--database-url {} --contract {contract}", server.url("gate")));
    assert_eq!(gate.code(), "ready");

    server.sql("GRANT cloud_superuser TO r3; GRANT USAGE ON SCHEMA \"Büro\" TO r5");
    gate.wait_for_kind("privilege_extra");
    crate::lab::eventually("both are refused", || {
        ["r3", "r5"].iter().all(|role| gate.code_for(&format!("app@1/{role}")) == "runtime_role_invalid")
    });
    assert_eq!(gate.code_for("app@1/r4"), "ready");
}
