//! The catalog reader's two short cuts, each against the long way round.

use std::sync::Arc;

use readygate::{
    contract::sql::normalise_index,
    model::{Attribute, Catalog, PartKind, Scope},
    monitor::OneShot,
    postgres::addresses,
};
use tokio::runtime::Runtime;

use crate::lab::{Postgres, USE_UP_OIDS};

struct Reader(OneShot, Runtime);

impl Reader {
    fn of(server: &Postgres) -> Self {
        let scope = Scope { schemas: ["s", "t"].map(str::to_owned).into(), ..Scope::default() };
        Self(OneShot::new(&addresses(&server.url("postgres"), None).unwrap(), scope), Runtime::new().unwrap())
    }

    fn catalog(&mut self) -> Arc<Catalog> {
        let snapshot = self.1.block_on(self.0.snapshot());
        snapshot.contents.unwrap().catalog.clone().unwrap()
    }
}

#[test]
fn every_index_and_key_is_spelled_as_postgresql_would_spell_it() {
    let server = Postgres::new();
    server.sql(include_str!("../data/keys.sql"));
    if server.major() >= 18 {
        server.sql(
            "CREATE TABLE s.spells (id int4range, during daterange, PRIMARY KEY (id, during WITHOUT OVERLAPS));
             CREATE TABLE s.within (id int4range, during daterange, FOREIGN KEY (id, PERIOD during) REFERENCES s.spells);
             ALTER TABLE s.child ADD FOREIGN KEY (a) REFERENCES s.parent (a) NOT ENFORCED",
        );
    }
    let deparsed = server.sql(
        "SET search_path = pg_catalog; SET quote_all_identifiers = on;
         SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 's'::regnamespace AND contype <> 'n'
         UNION ALL
         SELECT relname, pg_get_indexdef(oid) FROM pg_class WHERE relnamespace = 's'::regnamespace AND relkind IN ('i', 'I')
           AND oid NOT IN (SELECT conindid FROM pg_constraint WHERE contype <> 'f')",
    );
    let lines = deparsed.lines().map(|line| line.split_once('|').unwrap());
    let mut expected: Vec<String> = lines.map(|(name, text)| format!("{name} {}", normalise_index(text))).collect();

    let catalog = Reader::of(&server).catalog();
    let parts = catalog.schemas["s"].objects.iter().flat_map(|(.., object)| &object.parts);
    let parts =
        parts.filter(|(kind, _)| matches!(kind, PartKind::Index | PartKind::Constraint)).flat_map(|(_, named)| named);
    let mut found: Vec<String> = parts.map(|(name, part)| format!("{name} {}", part.text(Attribute::Sql))).collect();
    expected.sort();
    found.sort();
    assert!(expected.len() > 70, "{}", expected.len());
    assert_eq!(found, expected);
}

/// Each goes in a slice of its own.
const OBJECTS: &str = "
    CREATE SCHEMA s; CREATE SCHEMA t; CREATE SCHEMA outside; CREATE ROLE reader
    CREATE TYPE outside.mood AS ENUM ('low'); CREATE TYPE outside.pair AS (a int); CREATE DOMAIN s.code AS text
    CREATE COLLATION outside.bytes FROM \"C\"; CREATE FUNCTION outside.f(int) RETURNS int IMMUTABLE RETURN 1
    CREATE FUNCTION outside.fire() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN END'
    CREATE TABLE outside.far (id int PRIMARY KEY)
    CREATE TABLE s.parent (id int PRIMARY KEY, note text)
    CREATE SEQUENCE s.numbers
    CREATE TABLE s.child (id int DEFAULT nextval('s.numbers') REFERENCES s.parent, far int REFERENCES outside.far MATCH FULL)
    CREATE TABLE s.typed (mood outside.mood DEFAULT 'low', pairs outside.pair[], whole s.parent, code s.code, c text COLLATE outside.bytes)
    CREATE TABLE s.ruled (a int CHECK (outside.f(a) > 0)); CREATE POLICY p ON s.ruled TO reader USING (a IN (SELECT id FROM s.parent))
    CREATE TABLE s.fired (a int); CREATE TRIGGER g AFTER INSERT ON s.fired EXECUTE FUNCTION outside.fire(); CREATE INDEX i ON s.fired (outside.f(a))
    CREATE VIEW t.seen AS SELECT note, far.id FROM s.parent, outside.far
    CREATE FUNCTION s.of_row(s.parent) RETURNS text RETURN (SELECT note FROM s.parent); CREATE STATISTICS s.both ON id, note FROM s.parent
    CREATE TABLE s.root (k int NOT NULL) PARTITION BY LIST (k)
    CREATE TABLE s.loose (k int NOT NULL); CREATE INDEX ON s.loose (k)
    CREATE SEQUENCE s.owned OWNED BY s.loose.k
    CREATE TABLE outside.acl (id int); CREATE SEQUENCE outside.q; CREATE TYPE outside.point AS (x int)
    CREATE TABLE s.guarded (a int DEFAULT nextval('outside.q'), p outside.point CHECK ((p).x > 0)); CREATE POLICY p ON s.guarded USING (a IN (SELECT id FROM outside.acl))
    CREATE TABLE s.excluded (a int, EXCLUDE (a WITH =) WHERE (outside.f(a) > 0))
    CREATE TABLE s.selfish (a regclass); ALTER TABLE s.selfish ALTER a SET DEFAULT 's.selfish'::regclass
    CREATE TABLE s.bystander (a int)";

/// Most change the text of an object in some other slice, and none of that object's rows.
const CHANGES: &str = "
    ALTER TABLE s.parent RENAME id TO key
    ALTER TABLE s.parent RENAME note TO remark
    ALTER TABLE s.parent RENAME TO mother
    ALTER TABLE s.mother SET SCHEMA t
    ALTER TABLE outside.far RENAME id TO key
    ALTER TABLE outside.far RENAME TO farther
    ALTER TABLE outside.acl RENAME TO former
    ALTER SEQUENCE outside.q RENAME TO r
    ALTER TYPE outside.point RENAME ATTRIBUTE x TO y
    ALTER TABLE s.selfish RENAME TO vain
    ALTER SEQUENCE s.numbers RENAME TO counter
    ALTER SEQUENCE s.counter OWNED BY s.ruled.a
    ALTER TABLE s.ruled RENAME a TO b
    ALTER TYPE outside.mood RENAME VALUE 'low' TO 'glum'
    ALTER TYPE outside.mood RENAME TO temper
    ALTER TYPE outside.pair RENAME TO couple
    ALTER DOMAIN s.code RENAME TO cipher
    ALTER COLLATION outside.bytes RENAME TO octets
    ALTER FUNCTION outside.f RENAME TO h
    ALTER FUNCTION outside.fire RENAME TO blaze
    ALTER ROLE reader RENAME TO viewer
    ALTER SCHEMA outside RENAME TO beyond
    ALTER TABLE t.mother DISABLE TRIGGER ALL
    ALTER TABLE t.mother ENABLE TRIGGER ALL
    ALTER TABLE beyond.farther DISABLE TRIGGER ALL
    ALTER TABLE s.fired DISABLE TRIGGER g
    ALTER TABLE s.typed ALTER code SET DEFAULT 'a'
    ALTER TABLE s.typed ALTER code SET DEFAULT 'b'
    ALTER INDEX s.i RENAME TO j
    DROP INDEX s.j
    ALTER POLICY p ON s.ruled TO PUBLIC
    GRANT SELECT (remark) ON t.mother TO viewer
    CREATE VIEW beyond.door AS SELECT * FROM s.fired
    GRANT SELECT ON beyond.door TO viewer
    ALTER TABLE s.root ATTACH PARTITION s.loose FOR VALUES IN (1)
    ALTER TABLE s.root RENAME TO trunk
    ALTER TABLE s.trunk DETACH PARTITION s.loose
    CREATE TABLE beyond.heir () INHERITS (s.fired)
    ALTER TABLE beyond.heir RENAME TO heiress
    ALTER EXTENSION plpgsql ADD TABLE s.typed
    ALTER EXTENSION plpgsql DROP TABLE s.typed
    DROP TABLE t.mother CASCADE
    ALTER SCHEMA s RENAME TO u; ALTER SCHEMA t RENAME TO s; ALTER SCHEMA u RENAME TO t";

#[test]
fn reading_only_what_changed_gives_the_catalog_that_reading_everything_does() {
    let server = Postgres::new();
    server.sql(&OBJECTS.lines().map(|line| format!("{line}; {USE_UP_OIDS};")).collect::<String>());
    // A slice that is read again has new access lists. Its objects would not show it, since equal ones are shared.
    let bystander = |catalog: &Catalog| {
        catalog.authority.securables.iter().find(|it| it.name.ends_with("bystander")).unwrap().grants.clone()
    };
    let mut follower = Reader::of(&server);
    let mut before = follower.catalog();
    for change in CHANGES.trim().lines() {
        server.sql(change);
        let (followed, afresh) = (follower.catalog(), Reader::of(&server).catalog());
        assert!(afresh != before, "{change} changed nothing");
        assert_eq!(followed, afresh, "{change}");
        assert_eq!(Arc::ptr_eq(&bystander(&before), &bystander(&followed)), !change.contains("SCHEMA s "), "{change}");
        before = followed;
    }
}
