//! The SQL of a made-up application. Names, types and constants vary, so that no cache is flattered.

use std::ops::Range;

const WORDS: [&str; 23] = [
    "account",
    "batch",
    "carrier",
    "discount",
    "event",
    "facility",
    "grant",
    "holiday",
    "invoice",
    "journal",
    "kit",
    "ledger",
    "merchant",
    "notice",
    "order",
    "payment",
    "quota",
    "refund",
    "shipment",
    "tariff",
    "unit",
    "voucher",
    "warehouse",
];
const TYPES: [&str; 7] = ["integer", "date", "uuid", "boolean", "jsonb", "timestamptz", "double precision"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    pub tables: usize,
    pub migrations: usize,
    /// Whether each table comes with a partition, a view, a trigger, a function and a cascading key.
    pub tangled: bool,
}

impl Shape {
    /// For measuring the server, and not the audit.
    pub const SMALL: Self = Self { tables: 10, migrations: 10, tangled: false };

    pub fn tables(tables: usize) -> Self {
        Self { tables, ..Self::SMALL }
    }

    pub fn migrations(migrations: usize) -> Self {
        Self { migrations, ..Self::SMALL }
    }
}

fn table_name(number: usize) -> String {
    format!("{}_{}s_{number}", WORDS[number % WORDS.len()], WORDS[number / WORDS.len() % WORDS.len()])
}

pub fn table(number: usize) -> String {
    format!("app.{}", table_name(number))
}

/// Foreign keys stay inside the range, so that ranges can be made side by side.
pub fn tables(numbers: Range<usize>) -> String {
    let create = |number| {
        let mut random = fastrand::Rng::with_seed(number as u64);
        let (name, parent) = (table_name(number), table(random.usize(numbers.start..=number)));
        let [owner, label, amount, state, a, b, c, d, e] = ["id", "label", "amount", "state", "a", "b", "c", "d", "e"]
            .map(|ending| format!("{}_{}_{ending}", random.choice(WORDS).unwrap(), random.choice(WORDS).unwrap()));
        let others = [a, b, c, d, e].map(|column| format!("{column} {}", random.choice(TYPES).unwrap())).join(", ");
        let (width, most) = (random.u32(20..200), random.u32(1000..1_000_000));
        format!(
            "CREATE TABLE app.{name} (
                 id bigint PRIMARY KEY,
                 {owner} bigint NOT NULL REFERENCES {parent},
                 {label} varchar({width}) NOT NULL,
                 {amount} numeric(12, 2) NOT NULL DEFAULT {width} CHECK ({amount} >= 0 AND {amount} < {most}),
                 {state} varchar(32) NOT NULL DEFAULT 'new_{number}',
                 created_at timestamptz NOT NULL DEFAULT now(),
                 updated_at timestamptz,
                 {others});
             CREATE INDEX {name}_by_owner ON app.{name} ({owner}, created_at);
             CREATE UNIQUE INDEX {name}_by_label ON app.{name} ({label});
             GRANT SELECT, INSERT, UPDATE ON app.{name} TO app;\n"
        )
    };
    numbers.clone().map(create).collect()
}

/// What must come before [`tangle`].
pub const TANGLE_ROOT: &str = "CREATE TABLE app.parted (k int PRIMARY KEY, note text) PARTITION BY LIST (k);
    CREATE FUNCTION app.touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'";

pub fn tangle(numbers: Range<usize>) -> String {
    let create = |number| {
        let table = table(number);
        format!(
            "CREATE TABLE app.part_{number} PARTITION OF app.parted FOR VALUES IN ({number});
             CREATE VIEW app.view_{number} AS SELECT id, created_at FROM {table} WHERE id > {number};
             CREATE TRIGGER touch BEFORE UPDATE ON {table} FOR EACH ROW EXECUTE FUNCTION app.touch();
             CREATE FUNCTION app.count_{number}() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM {table}';
             ALTER TABLE {table} ADD twin bigint REFERENCES {table} ON DELETE CASCADE;\n"
        )
    };
    numbers.map(create).collect()
}

/// In sqlx's shape, which has checksums.
pub fn history(migrations: usize) -> String {
    format!(
        "CREATE TABLE app._sqlx_migrations (
             version bigint PRIMARY KEY, description text NOT NULL, installed_on timestamptz NOT NULL DEFAULT now(),
             success boolean NOT NULL, checksum bytea NOT NULL, execution_time bigint NOT NULL);
         GRANT SELECT ON app._sqlx_migrations TO auditors;
         {}",
        record_migrations(0..migrations)
    )
}

/// Versions are timestamps, as sqlx makes them.
const FIRST_VERSION: usize = 20_200_101_000_000;

pub fn record_migrations(Range { start, end }: Range<usize>) -> String {
    format!(
        "INSERT INTO app._sqlx_migrations SELECT {FIRST_VERSION} + n, 'step ' || n, now(), true, sha384(n::text::bytea), 1
         FROM generate_series({start}, {end} - 1) n"
    )
}

pub fn forget_migration(number: usize) -> String {
    format!("DELETE FROM app._sqlx_migrations WHERE version = {FIRST_VERSION} + {number}")
}
