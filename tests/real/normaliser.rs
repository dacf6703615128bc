//! The normaliser against a real dump and restore, on seeded random CHECK constraints.

use std::collections::HashMap;

use proptest::{
    prelude::*,
    sample::{select, subsequence},
    strategy::ValueTree,
    test_runner::TestRunner,
};
use readygate::{
    contract::Contract,
    model::{Attribute, ObjectKind, PartKind},
};

use crate::lab::{Finished, Postgres, Shop, readygate};

const RULES: usize = 600;

/// Every combination of the values that the rules can tell apart.
const ROWS: &str = "CREATE TABLE public.rows AS
    SELECT a, b, v::varchar(8), c::char(2), d::date FROM unnest('{0,1,2,3,NULL}'::int[]) a, unnest('{0,1,2,NULL}'::bigint[]) b,
      unnest(ARRAY['x', 'y', 'x y', 'x  y', ') AND (', NULL]) v, unnest('{x,y}'::text[]) c, unnest(ARRAY['2020-01-01', '2030-01-01']) d";

fn rule() -> impl Strategy<Value = String> {
    let number = || select(vec!["a", "b", "0", "1", "2", "(a + 1)", "(a - (b - 1))", "((a - b) - 1)", "a::numeric"]);
    let words =
        || subsequence(vec!["'x'", "'y'", "'x y'", "'x  y'", "') AND ('"], 1..4).prop_map(|words| words.join(", "));
    let text = || select(vec!["v", "c", "lower(v)", "v::text", "coalesce(v, 'x')"]);
    let leaf = prop_oneof![
        (number(), select(vec!["<", "=", ">=", "IS DISTINCT FROM"]), number())
            .prop_map(|(left, op, right)| format!("{left} {op} {right}")),
        (number(), select(vec!["BETWEEN", "NOT BETWEEN", "BETWEEN SYMMETRIC"]), number(), number())
            .prop_map(|(value, op, low, high)| format!("{value} {op} {low} AND {high}")),
        (text(), select(vec!["IN", "NOT IN"]), words())
            .prop_map(|(value, op, words)| format!("{value} {op} ({words})")),
        (number(), number(), number()).prop_map(|(value, one, other)| format!("{value} IN ({one}, {other})")),
        text().prop_map(|value| format!("{value} IS NULL")),
        select(vec!["2020", "2030"]).prop_map(|year| format!("extract(year FROM d) = {year}")),
    ];
    leaf.prop_recursive(3, 10, 3, |inner| {
        prop_oneof![
            4 => (prop::collection::vec(inner.clone(), 2..4), select(vec![") AND (", ") OR ("])).prop_map(|(all, op)| format!("({})", all.join(op))),
            1 => inner.clone().prop_map(|rule| format!("NOT ({rule})")),
            1 => (inner.clone(), inner).prop_map(|(test, rule)| format!("CASE WHEN {test} THEN {rule} ELSE a = 1 END")),
        ]
    })
}

/// Each constraint's text in a captured contract, by its number.
fn captured(server: &Postgres) -> Vec<String> {
    let capture =
        format!("capture --database-url {} --name rules --version 1 --schema s --output -", server.url("postgres"));
    let contract: Contract = Finished::of(readygate(&capture)).succeeded().parse().unwrap();
    let constraints = &contract.objects[&ObjectKind::Table]["s.t"].parts[&PartKind::Constraint];
    (0..RULES).map(|number| constraints[&format!("r{number}")].get(Attribute::Sql).unwrap().to_string()).collect()
}

#[test]
fn a_rule_reads_the_same_after_a_restore_and_keeps_its_meaning() {
    let mut runner = TestRunner::deterministic();
    let rules: Vec<String> = (0..RULES).map(|_| rule().new_tree(&mut runner).unwrap().current()).collect();
    let mut server = Postgres::new();
    server.database = "rules";
    server.reset_to("template0");
    let constraints: String =
        rules.iter().enumerate().map(|(number, rule)| format!(", CONSTRAINT r{number} CHECK ({rule})")).collect();
    server.sql(&format!("{ROWS}; CREATE SCHEMA s; CREATE TABLE s.t (LIKE public.rows{constraints})"));
    let raw = || {
        server.sql(
            "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 's.t'::regclass ORDER BY conname",
        )
    };

    let (before, raw_before) = (captured(&server), raw());
    server.dump_and_restore();
    assert_ne!(raw(), raw_before, "the restore must respell some rules, or this proves nothing");
    for ((rule, before), after) in rules.iter().zip(&before).zip(captured(&server)) {
        assert_eq!(*before, after, "{rule}");
    }

    // PostgreSQL is the judge of meaning: the same answers on every row.
    let meanings = |rules: Vec<&str>| {
        let truth_table =
            |rule: &&str| format!("SELECT md5(array_agg({rule} ORDER BY ctid)::text) FROM public.rows;\n");
        server.sql(&rules.iter().map(truth_table).collect::<String>()).lines().map(str::to_owned).collect::<Vec<_>>()
    };
    let written = meanings(rules.iter().map(String::as_str).collect());
    assert_eq!(meanings(before.iter().map(|text| text.strip_prefix("CHECK").unwrap()).collect()), written);
    let mut by_text = HashMap::new();
    for (text, meaning) in before.iter().zip(&written) {
        assert_eq!(*by_text.entry(text).or_insert(meaning), meaning, "two different rules became {text}");
    }
}

#[test]
fn a_natural_join_on_no_common_column_is_the_same_after_a_restore() {
    let shop = Shop::on(
        Postgres::new(),
        "CREATE VIEW shop.pairs AS SELECT sequence, value FROM shop.order_events NATURAL LEFT JOIN shop.readings",
    );
    shop.server.dump_and_restore();
    assert_eq!(shop.check().code(), "ready");
    shop.server.sql("CREATE OR REPLACE VIEW shop.pairs AS SELECT sequence, value FROM shop.order_events LEFT JOIN shop.readings ON false");
    assert_eq!(shop.check().findings(), ["object_changed view shop.pairs"]);
}
