//! Names and texts that are not UTF-8.

use std::time::Duration;

use crate::lab::{Postgres, Shop};

/// A shop whose database has this encoding, captured after `more`.
fn shop_in(encoding: &str, more: &[u8]) -> Shop {
    let mut server = Postgres::new();
    server.admin(&format!(
        "{} CREATE DATABASE shop ENCODING '{encoding}' TEMPLATE template0",
        include_str!("../data/roles.sql")
    ));
    server.database = "shop";
    server.sql(&include_str!("../data/shop.sql").replace("订单", "Año"));
    server.bytes("shop", more);
    let shop = Shop { contract: server.path("shop.toml").display().to_string(), server };
    shop.capture(&format!("--role runtime=shop_app --output {}", shop.contract)).succeeded();
    shop
}

/// One of each thing that has a name or a text, with this letter in it.
fn objects_with(letter: &[u8]) -> Vec<u8> {
    let sql = "SET ROLE shop_owner; CREATE TYPE shop.\"e@\" AS ENUM ('@');
        CREATE TABLE shop.\"t@\" (\"c@\" text DEFAULT '@' CONSTRAINT \"k@\" CHECK (\"c@\" <> '@'), e shop.\"e@\");
        CREATE INDEX \"i@\" ON shop.\"t@\" (lower(\"c@\")); CREATE VIEW shop.\"v@\" AS SELECT '@'::text AS \"a@\";
        CREATE FUNCTION shop.greet() RETURNS text LANGUAGE sql AS $$ SELECT 'ol@' $$;
        GRANT SELECT (\"c@\") ON shop.\"t@\" TO shop_app;";
    sql.split('@').map(str::as_bytes).collect::<Vec<_>>().join(letter)
}

#[test]
fn a_role_that_was_named_from_a_database_of_another_encoding_stops_nothing() {
    let shop = Shop::new();
    let gate = shop.serve("");
    shop.server.admin("CREATE DATABASE legacy ENCODING 'LATIN1' TEMPLATE template0");
    shop.server.bytes("legacy", b"CREATE ROLE \"jos\xe9\"");
    gate.assert_never_closes_within(Duration::ZERO);

    shop.server.bytes("legacy", b"ALTER ROLE \"jos\xe9\" CREATEDB; GRANT \"jos\xe9\" TO shop_app");
    gate.wait_for("runtime_role_invalid");
    gate.run("explain").says(1, "held through the role jos\u{FFFD}E9");
}

#[test]
fn a_sql_ascii_database_is_read_whatever_its_bytes_and_one_changed_byte_is_drift() {
    let shop = shop_in(
        "SQL_ASCII",
        &[b"CREATE SCHEMA \"s\xe9\"; CREATE ROLE \"r\xe9\";", &objects_with(b"\xe9")[..]].concat(),
    );
    let gate = shop.serve("");
    shop.server.bytes(
        "shop",
        b"CREATE OR REPLACE FUNCTION shop.greet() RETURNS text LANGUAGE sql AS $$ SELECT 'ol\xe8' $$;
        ALTER TABLE shop.\"t\xe9\" ALTER \"c\xe9\" SET DEFAULT '\xe8'",
    );
    gate.wait_for("schema_contract_invalid");
    assert_eq!(
        shop.check().findings(),
        ["object_changed column shop.\"t\u{FFFD}E9\".\"c\u{FFFD}E9\"", "object_changed function shop.greet()"]
    );
}

#[test]
fn the_same_schema_has_the_same_objects_in_latin1_utf8_and_sql_ascii() {
    let latin1 = shop_in("LATIN1", &objects_with(b"\xe9"));
    for encoding in ["UTF8", "SQL_ASCII"] {
        assert_eq!(
            shop_in(encoding, &objects_with("é".as_bytes())).contract_text(),
            latin1.contract_text().replace("LATIN1", encoding),
            "{encoding}"
        );
    }
    let gate = latin1.serve("");
    latin1.server.admin("CREATE ROLE \"订单\"");
    gate.assert_never_closes_within(Duration::ZERO);
    latin1.server.sql("DROP INDEX shop.\"ié\"");
    assert_eq!(gate.wait_for("schema_contract_invalid")["findings"][0]["object"], "index shop.\"té\".\"ié\"");
}
