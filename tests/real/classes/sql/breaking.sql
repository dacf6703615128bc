-- Changes that are breaking, or look it. changes.rs explains the notation, and what is left out.

-- Things that go, or change.
ALTER TABLE @table {DROP @column CASCADE|RENAME @column TO @new|RENAME TO @new};
DROP {TABLE @table|VIEW summary|FUNCTION twice(numeric)|FUNCTION tidy|TYPE mood|DOMAIN score} CASCADE;
ALTER {VIEW totals RENAME orders|FUNCTION note_count RENAME|TYPE mood RENAME|SEQUENCE @table_id_seq RENAME} TO @new;
ALTER TABLE @table ALTER {amount SET DEFAULT 7|body SET DEFAULT 'other'|@column DROP DEFAULT};
ALTER {TYPE mood RENAME VALUE 'sad' TO 'blue'|DOMAIN score SET DEFAULT 5|SEQUENCE @table_id_seq {INCREMENT 2|MAXVALUE 1000}};
CREATE OR REPLACE FUNCTION twice(n numeric) RETURNS numeric LANGUAGE sql IMMUTABLE AS 'SELECT n * 3';
CREATE OR REPLACE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE OR REPLACE VIEW summary AS SELECT id, {amount|amount + 1 AS amount}, body{|, price AS @new} FROM accounts WHERE id > 1;
{ALTER VIEW all_notes SET (security_invoker)|ALTER FUNCTION note_count SECURITY {DEFINER|INVOKER}};
{DROP TRIGGER {tidy|record} ON @table|ALTER TABLE @table DISABLE TRIGGER USER};
DO $$ BEGIN EXECUTE (SELECT format('DROP TABLE %s', string_agg(inhrelid::regclass::text, ', '))
    FROM pg_inherits WHERE inhparent = 'events'::regclass); END $$;

-- Required columns. A passing default fills the rows that are there.
ALTER TABLE @table ADD @new integer NOT NULL DEFAULT 1; ALTER TABLE @table ALTER @new {DROP DEFAULT|SET DEFAULT nullif(1, 1)};

-- Triggers and rules that come before the statement, or take its place.
CREATE FUNCTION @new() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {RETURN NULL|NEW.amount := 8; RETURN NEW}; END';
    CREATE TRIGGER @new {BEFORE {INSERT|UPDATE} ON {@table|events_1}|INSTEAD OF UPDATE ON summary} FOR EACH ROW EXECUTE FUNCTION @new();
CREATE RULE @new AS ON {INSERT|UPDATE|DELETE} TO {@table|events_1|summary} DO {INSTEAD NOTHING|ALSO INSERT INTO journal VALUES ('rule')};

-- Overloads.
CREATE FUNCTION {|public.}{twice(integer)|twice(bigint)|twice(text)|describe(varchar)|twice(numeric, integer DEFAULT 0)} RETURNS text
    LANGUAGE sql AS $$ SELECT 'overload' $$;
CREATE FUNCTION {upper(varchar)|length(varchar)|round(integer)|round(bigint)|concat(varchar, text)} RETURNS integer
    LANGUAGE sql AS 'SELECT -1';
CREATE FUNCTION @new(varchar, varchar) RETURNS boolean LANGUAGE sql AS 'SELECT true';
    CREATE OPERATOR = (FUNCTION = @new, LEFTARG = varchar, RIGHTARG = varchar);

-- Other types.
ALTER TABLE @table ALTER code TYPE {varchar(10)|char(20)|varchar(200) COLLATE "POSIX"};
ALTER TABLE @table ALTER price TYPE {numeric(5, 2)|numeric(8, 4)|numeric(9, 1)|numeric|float8};
ALTER TABLE {orders|notes|events} ALTER {amount TYPE {smallint|bigint|numeric}|body TYPE varchar(100)};

-- Constraints that go or weaken, and keys that act.
ALTER TABLE {@table DROP CONSTRAINT @table_check|accounts DROP CONSTRAINT accounts_key|orders DROP CONSTRAINT orders_parent};
{DROP INDEX orders_key|ALTER DOMAIN score DROP CONSTRAINT score_check|ALTER TABLE @table DROP CONSTRAINT @table_pkey CASCADE};
ALTER TABLE @table ALTER @column DROP NOT NULL;
ALTER TABLE @table DROP CONSTRAINT @table_check, ADD CONSTRAINT {@table_check|@new} CHECK (amount <> -2);
ALTER TABLE orders {ALTER CONSTRAINT orders_parent DEFERRABLE INITIALLY DEFERRED|DROP CONSTRAINT orders_parent,
    ADD CONSTRAINT @new FOREIGN KEY (parent_id) REFERENCES accounts{| ON DELETE CASCADE}};
ALTER TABLE @plain ADD FOREIGN KEY ({parent_id|amount}) REFERENCES {accounts|orders|notes}
    ON {DELETE|UPDATE} {CASCADE|SET NULL|SET DEFAULT};
ALTER TABLE @table ADD @new integer DEFAULT 4 REFERENCES {accounts|orders|notes}{| ON DELETE CASCADE| ON DELETE SET NULL};

-- The role.
REVOKE {SELECT|INSERT|UPDATE|DELETE|ALL} ON {@table|@table|journal|summary} FROM shop_app;
REVOKE {USAGE ON SCHEMA app|ALL ON SEQUENCE @table_id_seq|EXECUTE ON FUNCTION twice(numeric)} FROM shop_app, PUBLIC;
RESET ROLE; ALTER ROLE shop_app
    {NOLOGIN|SUPERUSER|BYPASSRLS|RESET search_path|SET row_security = off|SET session_replication_role = replica};
RESET ROLE; {GRANT shop_owner TO shop_app|ALTER {TABLE notes|TABLE @table|VIEW all_notes|FUNCTION note_count} OWNER TO {shop_app|bystander}};
CREATE POLICY @new ON notes {|AS RESTRICTIVE }TO {shop_app|PUBLIC|shop_owner} USING ({true|id = 3});
CREATE POLICY @new ON notes TO bystander USING (true); RESET ROLE; GRANT bystander TO shop_app;
{DROP POLICY own ON notes|ALTER POLICY own ON notes USING (true)|ALTER TABLE {notes|@table} {ENABLE|DISABLE|FORCE|NO FORCE} ROW LEVEL SECURITY};
