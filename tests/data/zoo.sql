-- The kinds of object that shop.sql lacks. It runs after shop.sql, as a superuser.
SET search_path = shop;
CREATE EXTENSION citext SCHEMA shop;
CREATE EXTENSION btree_gist SCHEMA public;

CREATE TYPE address AS (street text, zip varchar(10));
CREATE TYPE float_span AS RANGE (subtype = float8, subtype_diff = float8mi);
CREATE TYPE unfinished;
CREATE DOMAIN percent AS numeric(5, 2) NOT NULL DEFAULT 0 CHECK (VALUE BETWEEN 0 AND 100);
CREATE COLLATION plain (locale = 'C');
CREATE CONVERSION to_latin FOR 'UTF8' TO 'LATIN1' FROM utf8_to_iso8859_1;

CREATE FUNCTION add(a int, b int DEFAULT 1) RETURNS int LANGUAGE sql IMMUTABLE STRICT RETURN a + b;
CREATE FUNCTION order_count() RETURNS bigint LANGUAGE sql STABLE BEGIN ATOMIC SELECT count(*) FROM orders; END;
CREATE FUNCTION rows_of(VARIADIC tags text[]) RETURNS TABLE (tag text, "user" int) LANGUAGE sql AS 'SELECT unnest(tags), 1';
CREATE PROCEDURE tidy(INOUT n int) LANGUAGE plpgsql SET work_mem = '8MB' SET search_path = shop, json AS 'BEGIN n := 0; END';
CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int, initcond = '0');
CREATE OPERATOR <+> (leftarg = int, rightarg = int, function = int4pl);
CREATE OPERATOR CLASS backwards FOR TYPE int USING btree
    AS OPERATOR 1 >, OPERATOR 3 =, OPERATOR 5 <, FUNCTION 1 btint4cmp(int, int);

CREATE TEXT SEARCH PARSER words (start = prsd_start, gettoken = prsd_nexttoken, end = prsd_end, lextypes = prsd_lextype);
CREATE TEXT SEARCH TEMPLATE as_is (lexize = dsimple_lexize, init = dsimple_init);
CREATE TEXT SEARCH DICTIONARY terms (template = simple, accept = false);
CREATE TEXT SEARCH CONFIGURATION lookup (parser = default);
ALTER TEXT SEARCH CONFIGURATION lookup ADD MAPPING FOR asciiword WITH terms, simple;

CREATE FOREIGN DATA WRAPPER nowhere;
CREATE SERVER archive FOREIGN DATA WRAPPER nowhere;
CREATE FOREIGN TABLE old_orders (id bigint OPTIONS (column_name 'key')) SERVER archive OPTIONS (table_name 'orders');

CREATE TABLE bookings (
    room   int NOT NULL,
    during tstzrange NOT NULL,
    guest  citext,
    home   address,
    share  percent,
    "json" json,
    state  order_state DEFAULT 'open',
    slot   interval DEFAULT '1 day 2 hours',
    ratio  float8 DEFAULT 0.1,
    seal   bytea DEFAULT '\xdeadbeef',
    path   text DEFAULT 'C:\temp',
    CONSTRAINT no_overlap EXCLUDE USING gist (room WITH =, during WITH &&) WITH (fillfactor = 90),
    CONSTRAINT recent CHECK (extract(year FROM lower(during) AT TIME ZONE 'UTC') > 2000),
    CONSTRAINT one_guest UNIQUE NULLS NOT DISTINCT (room, guest) INCLUDE (state) DEFERRABLE
);
CREATE INDEX bookings_next_idx ON bookings (add(room)) WHERE state = 'open';
CREATE STATISTICS bookings_stats (dependencies) ON room, state FROM bookings;
CREATE CONSTRAINT TRIGGER checked AFTER UPDATE OF room ON bookings DEFERRABLE
    FOR EACH ROW WHEN (OLD.room IS DISTINCT FROM NEW.room) EXECUTE FUNCTION touch();
CREATE RULE announce AS ON DELETE TO bookings DO ALSO NOTIFY bookings;
ALTER TABLE bookings ENABLE ROW LEVEL SECURITY;
CREATE POLICY app_only ON bookings AS RESTRICTIVE FOR UPDATE TO shop_app USING (room > 0) WITH CHECK (room < 100);

CREATE TABLE public.tenants (id int PRIMARY KEY);
CREATE TABLE public.things ();
CREATE TABLE vehicles (wheels int, tenant int REFERENCES public.tenants ON DELETE CASCADE) INHERITS (public.things);
CREATE TABLE trucks (load int) INHERITS (vehicles);

CREATE TABLE visits (id int, day date, customer_id bigint REFERENCES customers, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE visits_2025 PARTITION OF visits FOR VALUES FROM ('2025-01-01') TO ('2026-01-01') PARTITION BY HASH (id);
CREATE TABLE visits_2025_all PARTITION OF visits_2025 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TRIGGER visits_touch BEFORE UPDATE ON visits FOR EACH ROW EXECUTE FUNCTION touch();
CREATE TABLE visit_notes (id int, day date, FOREIGN KEY (id, day) REFERENCES visits);

CREATE STATISTICS visits_stats ON customer_id, day FROM visits;

-- As a job queue makes them at run time.
CREATE TABLE jobs (id bigint NOT NULL, queue text NOT NULL, due date) PARTITION BY LIST (queue);
CREATE TABLE jobs_a PARTITION OF jobs (PRIMARY KEY (id), CHECK (queue = 'a')) FOR VALUES IN ('a');
CREATE TABLE jobs_b PARTITION OF jobs (PRIMARY KEY (id), CHECK (queue = 'b')) FOR VALUES IN ('b');
CREATE INDEX jobs_a_due ON jobs_a (due) WHERE due IS NOT NULL;
CREATE INDEX jobs_b_due ON jobs_b (due) WHERE due IS NOT NULL;
CREATE INDEX jobs_a_only ON jobs_a (due, id);

CREATE VIEW big_rooms WITH (security_barrier) AS SELECT room, state FROM bookings WHERE room > 10 WITH CASCADED CHECK OPTION;
CREATE VIEW labels AS SELECT * FROM (SELECT 'a'::varchar AS label, 1 AS n UNION ALL SELECT 'b', NULL) both_ways;

GRANT SELECT, UPDATE (guest) ON bookings TO shop_app;
GRANT SELECT ON vehicles TO shop_app WITH GRANT OPTION;
