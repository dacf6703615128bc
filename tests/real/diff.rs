//! `readygate diff`.

use std::fs;

use crate::lab::{Finished, Shop, readygate};

/// A risky change is marked `?`, and a breaking one `!`.
#[test]
fn each_change_is_classed_for_the_old_build() {
    let shop = Shop::new();
    for (migration, expected) in [
        (
            "CREATE TABLE t (id int NOT NULL REFERENCES orders); GRANT SELECT ON t TO shop_app",
            "?table shop.t, SELECT on table shop.t for runtime",
        ),
        ("ALTER TABLE orders ADD a int, ADD b int NOT NULL DEFAULT 0", "column shop.orders.a, column shop.orders.b"),
        ("CREATE INDEX i ON orders (note)", "?index shop.orders.i"),
        (
            "ALTER TABLE orders ADD a bigint CONSTRAINT k REFERENCES customers (id)",
            "column shop.orders.a, constraint shop.orders.k",
        ),
        (
            "ALTER TABLE orders ADD a int DEFAULT 1 CONSTRAINT k CHECK (a > 0)",
            "column shop.orders.a, constraint shop.orders.k",
        ),
        ("ALTER TABLE orders ADD a int CONSTRAINT k UNIQUE", "column shop.orders.a, constraint shop.orders.k"),
        (
            "INSERT INTO schema_migrations VALUES ('pg-4', 'postgresql-main', 'postgresql', repeat('a', 64), 1)",
            "migration pg-4",
        ),
        (
            "UPDATE schema_capabilities SET contract_version = 3, capabilities = capabilities || '{\"x\": 1}'",
            "capability",
        ),
        ("ALTER TABLE orders DROP note", "!column shop.orders.note"),
        ("ALTER TABLE orders RENAME note TO remark", "!column shop.orders.note, column shop.orders.remark"),
        ("ALTER TABLE orders ALTER note TYPE varchar(9)", "!column shop.orders.note"),
        ("ALTER TABLE order_events ADD a int NOT NULL", "!column shop.order_events.a"),
        (
            "CREATE DOMAIN d AS int NOT NULL; ALTER TABLE order_events ADD a d",
            "domain shop.d, !column shop.order_events.a, USAGE on type shop.d for runtime",
        ),
        ("ALTER TABLE orders ADD CONSTRAINT k CHECK (quantity < 9) NOT VALID", "?constraint shop.orders.k"),
        ("CREATE UNIQUE INDEX i ON orders (note)", "?index shop.orders.i"),
        (
            "ALTER TABLE order_events ADD a int CONSTRAINT k CHECK (a IS NOT NULL)",
            "column shop.order_events.a, !constraint shop.order_events.k",
        ),
        (
            "ALTER TABLE order_events ADD a int DEFAULT 1 CONSTRAINT k UNIQUE",
            "column shop.order_events.a, !constraint shop.order_events.k",
        ),
        ("CREATE TRIGGER t BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION touch()", "!trigger shop.orders.t"),
        ("ALTER TABLE orders ADD a serial", "sequence shop.orders_a_seq, !column shop.orders.a"),
        (
            "ALTER TABLE order_events ADD a text GENERATED ALWAYS AS (payload ->> 'a') STORED NOT NULL",
            "?column shop.order_events.a",
        ),
        (
            "ALTER TABLE order_events ADD a int GENERATED ALWAYS AS (sequence) STORED CONSTRAINT k CHECK (a > 3)",
            "?column shop.order_events.a, ?constraint shop.order_events.k",
        ),
        (
            "ALTER TABLE order_events ADD a bigint DEFAULT 0 CONSTRAINT k REFERENCES orders",
            "column shop.order_events.a, !constraint shop.order_events.k",
        ),
        (
            "ALTER TABLE order_events ADD a bool CONSTRAINT k CHECK (a IS TRUE)",
            "column shop.order_events.a, !constraint shop.order_events.k",
        ),
        (
            "CREATE DOMAIN d AS int CHECK (VALUE IS NOT NULL); CREATE DOMAIN e AS d; REVOKE ALL ON TYPE d, e FROM PUBLIC; ALTER TABLE order_events ADD a e",
            "domain shop.d, domain shop.e, !column shop.order_events.a",
        ),
        ("ALTER TYPE order_state ADD VALUE 'lost'", "?type shop.order_state"),
        ("REVOKE UPDATE ON orders FROM shop_app", "!UPDATE on table shop.orders for runtime"),
        ("UPDATE schema_capabilities SET capabilities = capabilities - 'orders'", "!capability"),
        ("DELETE FROM schema_migrations WHERE migration_id LIKE '%ledger'", "!migration pg-0001-ledger"),
    ] {
        let (captured, next) = shop.capture_next(3, migration, &[]);
        captured.succeeded();
        let diff = Finished::of(readygate(&format!("diff --json {} {next}", shop.contract)));
        let named = |change: &serde_json::Value| {
            let mark = match (change["class"].as_str().unwrap(), change["breaking"] == true) {
                ("safe", false) => "",
                ("risky", false) => "?",
                ("breaking", true) => "!",
                _ => panic!("{change}"),
            };
            format!("{mark}{}", change["item"].as_str().unwrap())
        };
        assert_eq!(
            diff.json()["changes"].as_array().unwrap().iter().map(named).collect::<Vec<_>>().join(", "),
            expected,
            "{migration}"
        );
        assert_eq!((diff.status, &diff.json()["additive"]), (1, &(!expected.contains('!')).into()));
        fs::remove_file(next).unwrap();
    }
}

#[test]
fn it_reads_like_the_migration_and_exits_with_0_only_for_the_same_content() {
    Finished::of(readygate("diff control-core@1 control-core@2"))
        .says(1, "safe      + column ql3.runs.legacy_cron_id\n              new  { type = \"integer\" }")
        .says(1, "risky     + table ql3.run_retry_policies: a new foreign key");
    Finished::of(readygate("diff control-core@2 control-core@1"))
        .says(1, "breaking  - table ql3.run_retry_policies: the build may use it");
    Finished::of(readygate("diff control-core@2 control-core@2")).says(0, "0 safe, 0 risky, 0 breaking");
}
