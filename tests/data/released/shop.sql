SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA shop;
ALTER SCHEMA shop OWNER TO shop_owner;
CREATE COLLATION shop.plain (provider = libc, locale = 'C');
ALTER COLLATION shop.plain OWNER TO postgres;
CREATE EXTENSION IF NOT EXISTS btree_gist WITH SCHEMA public;
COMMENT ON EXTENSION btree_gist IS 'support for indexing common datatypes in GiST';
CREATE EXTENSION IF NOT EXISTS citext WITH SCHEMA shop;
COMMENT ON EXTENSION citext IS 'data type for case-insensitive character strings';
CREATE TYPE shop.address AS (
	street text,
	zip character varying(10)
);
ALTER TYPE shop.address OWNER TO postgres;
CREATE DOMAIN shop.email AS text
	CONSTRAINT email_has_at CHECK ((VALUE ~~ '%@%'::text));
ALTER DOMAIN shop.email OWNER TO shop_owner;
CREATE TYPE shop.float_span AS RANGE (
    subtype = double precision,
    multirange_type_name = shop.float_span_multirange,
    subtype_diff = float8mi
);
ALTER TYPE shop.float_span OWNER TO postgres;
CREATE TYPE shop.order_state AS ENUM (
    'open',
    'paid',
    'shipped'
);
ALTER TYPE shop.order_state OWNER TO shop_owner;
CREATE DOMAIN shop.percent AS numeric(5,2) NOT NULL DEFAULT 0
	CONSTRAINT percent_check CHECK (((VALUE >= (0)::numeric) AND (VALUE <= (100)::numeric)));
ALTER DOMAIN shop.percent OWNER TO postgres;
CREATE TYPE shop.unfinished;
ALTER TYPE shop.unfinished OWNER TO postgres;
CREATE FUNCTION shop.add(a integer, b integer DEFAULT 1) RETURNS integer
    LANGUAGE sql IMMUTABLE STRICT
    RETURN (a + b);
ALTER FUNCTION shop.add(a integer, b integer) OWNER TO postgres;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE shop.orders (
    id bigint NOT NULL,
    customer_id bigint NOT NULL,
    state shop.order_state DEFAULT 'open'::shop.order_state NOT NULL,
    total numeric(12,2) NOT NULL,
    quantity integer NOT NULL,
    cents bigint GENERATED ALWAYS AS (((total * (100)::numeric))::bigint) STORED,
    reference text COLLATE pg_catalog."C",
    note text,
    due_at timestamp with time zone DEFAULT '2030-01-01 00:00:00+00'::timestamp with time zone,
    updated_at timestamp with time zone,
    CONSTRAINT orders_amounts_check CHECK ((((total >= (0)::numeric) AND (total <= (1000000)::numeric)) AND (quantity > 0)))
);
ALTER TABLE shop.orders OWNER TO shop_owner;
CREATE FUNCTION shop.order_count() RETURNS bigint
    LANGUAGE sql STABLE
    BEGIN ATOMIC
 SELECT count(*) AS count
    FROM shop.orders;
END;
ALTER FUNCTION shop.order_count() OWNER TO postgres;
CREATE FUNCTION shop.purge_events() RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'shop'
    AS $$ DELETE FROM order_events $$;
ALTER FUNCTION shop.purge_events() OWNER TO shop_owner;
CREATE FUNCTION shop.rows_of(VARIADIC tags text[]) RETURNS TABLE(tag text, "user" integer)
    LANGUAGE sql
    AS $$SELECT unnest(tags), 1$$;
ALTER FUNCTION shop.rows_of(VARIADIC tags text[]) OWNER TO postgres;
CREATE PROCEDURE shop.tidy(INOUT n integer)
    LANGUAGE plpgsql
    SET work_mem TO '8MB'
    SET search_path TO 'shop', 'json'
    AS $$BEGIN n := 0; END$$;
ALTER PROCEDURE shop.tidy(INOUT n integer) OWNER TO postgres;
CREATE FUNCTION shop.touch() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN NEW.updated_at := now(); RETURN NEW; END $$;
ALTER FUNCTION shop.touch() OWNER TO shop_owner;
CREATE AGGREGATE shop.total(integer) (
    SFUNC = int4pl,
    STYPE = integer,
    INITCOND = '0'
);
ALTER AGGREGATE shop.total(integer) OWNER TO postgres;
CREATE OPERATOR shop.<+> (
    FUNCTION = int4pl,
    LEFTARG = integer,
    RIGHTARG = integer
);
ALTER OPERATOR shop.<+> (integer, integer) OWNER TO postgres;
CREATE OPERATOR FAMILY shop.backwards USING btree;
ALTER OPERATOR FAMILY shop.backwards USING btree OWNER TO postgres;
CREATE OPERATOR CLASS shop.backwards
    FOR TYPE integer USING btree FAMILY shop.backwards AS
    OPERATOR 1 >(integer,integer) ,
    OPERATOR 3 =(integer,integer) ,
    OPERATOR 5 <(integer,integer) ,
    FUNCTION 1 (integer, integer) btint4cmp(integer,integer);
ALTER OPERATOR CLASS shop.backwards USING btree OWNER TO postgres;
CREATE CONVERSION shop.to_latin FOR 'UTF8' TO 'LATIN1' FROM utf8_to_iso8859_1;
ALTER CONVERSION shop.to_latin OWNER TO postgres;
CREATE TEXT SEARCH PARSER shop.words (
    START = prsd_start,
    GETTOKEN = prsd_nexttoken,
    END = prsd_end,
    LEXTYPES = prsd_lextype );
CREATE TEXT SEARCH TEMPLATE shop.as_is (
    INIT = dsimple_init,
    LEXIZE = dsimple_lexize );
CREATE TEXT SEARCH DICTIONARY shop.terms (
    TEMPLATE = pg_catalog.simple,
    accept = 'false' );
ALTER TEXT SEARCH DICTIONARY shop.terms OWNER TO postgres;
CREATE TEXT SEARCH CONFIGURATION shop.lookup (
    PARSER = pg_catalog."default" );
ALTER TEXT SEARCH CONFIGURATION shop.lookup
    ADD MAPPING FOR asciiword WITH shop.terms, simple;
ALTER TEXT SEARCH CONFIGURATION shop.lookup OWNER TO postgres;
CREATE FOREIGN DATA WRAPPER nowhere;
ALTER FOREIGN DATA WRAPPER nowhere OWNER TO postgres;
CREATE SERVER archive FOREIGN DATA WRAPPER nowhere;
ALTER SERVER archive OWNER TO postgres;
CREATE TABLE public.tenants (
    id integer NOT NULL
);
ALTER TABLE public.tenants OWNER TO postgres;
CREATE TABLE public.things (
);
ALTER TABLE public.things OWNER TO postgres;
CREATE TABLE shop.bookings (
    room integer NOT NULL,
    during tstzrange NOT NULL,
    guest shop.citext,
    home shop.address,
    share shop.percent,
    json json,
    state shop.order_state DEFAULT 'open'::shop.order_state,
    slot interval DEFAULT '1 day 02:00:00'::interval,
    ratio double precision DEFAULT 0.1,
    seal bytea DEFAULT '\xdeadbeef'::bytea,
    path text DEFAULT 'C:\temp'::text,
    CONSTRAINT recent CHECK ((EXTRACT(year FROM (lower(during) AT TIME ZONE 'UTC'::text)) > (2000)::numeric))
);
ALTER TABLE shop.bookings OWNER TO postgres;
CREATE VIEW shop.big_rooms WITH (security_barrier='true') AS
 SELECT room,
    state
   FROM shop.bookings
  WHERE (room > 10)
  WITH CASCADED CHECK OPTION;
ALTER VIEW shop.big_rooms OWNER TO postgres;
CREATE TABLE shop.customers (
    id bigint NOT NULL,
    tenant integer NOT NULL,
    email shop.email NOT NULL,
    name character varying(120) NOT NULL,
    tier character varying(16) DEFAULT 'basic'::character varying NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT customers_tier_check CHECK (((tier)::text = ANY ((ARRAY['basic'::character varying, 'plus'::character varying, 'pro'::character varying])::text[])))
);
ALTER TABLE shop.customers OWNER TO shop_owner;
ALTER TABLE shop.customers ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME shop.customers_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE SEQUENCE shop.invoice_numbers
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE shop.invoice_numbers OWNER TO shop_owner;
CREATE TABLE shop.jobs (
    id bigint NOT NULL,
    queue text NOT NULL,
    due date
)
PARTITION BY LIST (queue);
ALTER TABLE shop.jobs OWNER TO postgres;
CREATE TABLE shop.jobs_a (
    id bigint NOT NULL,
    queue text NOT NULL,
    due date,
    CONSTRAINT jobs_a_queue_check CHECK ((queue = 'a'::text))
);
ALTER TABLE shop.jobs_a OWNER TO postgres;
CREATE TABLE shop.jobs_b (
    id bigint NOT NULL,
    queue text NOT NULL,
    due date,
    CONSTRAINT jobs_b_queue_check CHECK ((queue = 'b'::text))
);
ALTER TABLE shop.jobs_b OWNER TO postgres;
CREATE VIEW shop.labels AS
 SELECT label,
    n
   FROM ( SELECT 'a'::character varying AS label,
            1 AS n
        UNION ALL
         SELECT 'b'::character varying,
            NULL::integer) both_ways;
ALTER VIEW shop.labels OWNER TO postgres;
CREATE FOREIGN TABLE shop.old_orders (
    id bigint
)
SERVER archive
OPTIONS (
    table_name 'orders'
);
ALTER FOREIGN TABLE shop.old_orders ALTER COLUMN id OPTIONS (
    column_name 'key'
);
ALTER FOREIGN TABLE shop.old_orders OWNER TO postgres;
CREATE VIEW shop.open_orders AS
 SELECT id,
    customer_id,
    total
   FROM shop.orders
  WHERE (state = 'open'::shop.order_state);
ALTER VIEW shop.open_orders OWNER TO shop_owner;
CREATE TABLE shop.order_events (
    order_id bigint NOT NULL,
    sequence integer NOT NULL,
    payload jsonb NOT NULL
);
ALTER TABLE shop.order_events OWNER TO shop_owner;
CREATE SEQUENCE shop.orders_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE shop.orders_id_seq OWNER TO shop_owner;
ALTER SEQUENCE shop.orders_id_seq OWNED BY shop.orders.id;
CREATE TABLE shop.readings (
    taken_on date NOT NULL,
    value double precision
)
PARTITION BY RANGE (taken_on);
ALTER TABLE shop.readings OWNER TO shop_owner;
CREATE TABLE shop.readings_2025 (
    taken_on date NOT NULL,
    value double precision
);
ALTER TABLE shop.readings_2025 OWNER TO shop_owner;
CREATE TABLE shop.readings_2026 (
    taken_on date NOT NULL,
    value double precision
);
ALTER TABLE shop.readings_2026 OWNER TO shop_owner;
CREATE TABLE shop.schema_capabilities (
    contract_name character varying(64) NOT NULL,
    contract_version integer NOT NULL,
    migration_id character varying(128) NOT NULL,
    capabilities jsonb NOT NULL,
    updated_at_ms bigint NOT NULL
);
ALTER TABLE shop.schema_capabilities OWNER TO shop_owner;
CREATE TABLE shop.schema_migrations (
    migration_id character varying(128) NOT NULL,
    stream_id character varying(64) NOT NULL,
    dialect character varying(16) NOT NULL,
    checksum character(64) NOT NULL,
    applied_at_ms bigint NOT NULL
);
ALTER TABLE shop.schema_migrations OWNER TO shop_owner;
CREATE MATERIALIZED VIEW shop.state_counts AS
 SELECT state,
    count(*) AS orders
   FROM shop.orders
  GROUP BY state
  WITH NO DATA;
ALTER MATERIALIZED VIEW shop.state_counts OWNER TO shop_owner;
CREATE TABLE shop.tmp_import (
    id integer NOT NULL
);
ALTER TABLE shop.tmp_import OWNER TO postgres;
CREATE SEQUENCE shop.tmp_import_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE shop.tmp_import_id_seq OWNER TO postgres;
ALTER SEQUENCE shop.tmp_import_id_seq OWNED BY shop.tmp_import.id;
CREATE TABLE shop.vehicles (
    wheels integer,
    tenant integer
)
INHERITS (public.things);
ALTER TABLE shop.vehicles OWNER TO postgres;
CREATE TABLE shop.trucks (
    load integer
)
INHERITS (shop.vehicles);
ALTER TABLE shop.trucks OWNER TO postgres;
CREATE TABLE shop.visit_notes (
    id integer,
    day date
);
ALTER TABLE shop.visit_notes OWNER TO postgres;
CREATE TABLE shop.visits (
    id integer NOT NULL,
    day date NOT NULL,
    customer_id bigint
)
PARTITION BY RANGE (day);
ALTER TABLE shop.visits OWNER TO postgres;
CREATE TABLE shop.visits_2025 (
    id integer NOT NULL,
    day date NOT NULL,
    customer_id bigint
)
PARTITION BY HASH (id);
ALTER TABLE shop.visits_2025 OWNER TO postgres;
CREATE TABLE shop.visits_2025_all (
    id integer NOT NULL,
    day date NOT NULL,
    customer_id bigint
);
ALTER TABLE shop.visits_2025_all OWNER TO postgres;
CREATE TABLE shop."订单 Notes" (
    "Text" text,
    "order" bigint
);
ALTER TABLE shop."订单 Notes" OWNER TO shop_owner;
ALTER TABLE ONLY shop.jobs ATTACH PARTITION shop.jobs_a FOR VALUES IN ('a');
ALTER TABLE ONLY shop.jobs ATTACH PARTITION shop.jobs_b FOR VALUES IN ('b');
ALTER TABLE ONLY shop.readings ATTACH PARTITION shop.readings_2025 FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
ALTER TABLE ONLY shop.readings ATTACH PARTITION shop.readings_2026 FOR VALUES FROM ('2026-01-01') TO ('2027-01-01');
ALTER TABLE ONLY shop.visits ATTACH PARTITION shop.visits_2025 FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
ALTER TABLE ONLY shop.visits_2025 ATTACH PARTITION shop.visits_2025_all FOR VALUES WITH (modulus 1, remainder 0);
ALTER TABLE ONLY shop.orders ALTER COLUMN id SET DEFAULT nextval('shop.orders_id_seq'::regclass);
ALTER TABLE ONLY shop.tmp_import ALTER COLUMN id SET DEFAULT nextval('shop.tmp_import_id_seq'::regclass);
INSERT INTO shop.schema_capabilities VALUES ('shop', 2, 'pg-0003-readings', '{"orders": 1, "readings": 1}', 1700000000003);
INSERT INTO shop.schema_migrations VALUES ('pg-0001-ledger', 'postgresql-main', 'postgresql', '978d99994f0f6e07f3e01a6f3e11a32f86fdc3e08e513085a8d60c4062d9304d', 1700000000001);
INSERT INTO shop.schema_migrations VALUES ('pg-0002-orders', 'postgresql-main', 'postgresql', '5809b04adea4382cfa7b7459435837fb3d5d7b47f6776e610f506c7007d3ab90', 1700000000002);
INSERT INTO shop.schema_migrations VALUES ('pg-0003-readings', 'postgresql-main', 'postgresql', '1bb4698752d77972f9b311a009d8591426caae6023dfbea027999a220da2741f', 1700000000003);
SELECT pg_catalog.setval('shop.customers_id_seq', 1, true);
SELECT pg_catalog.setval('shop.invoice_numbers', 1, false);
SELECT pg_catalog.setval('shop.orders_id_seq', 200, true);
SELECT pg_catalog.setval('shop.tmp_import_id_seq', 1, false);
ALTER TABLE ONLY public.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (id);
ALTER TABLE ONLY shop.customers
    ADD CONSTRAINT customers_email_key UNIQUE (email);
ALTER TABLE ONLY shop.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY shop.jobs_a
    ADD CONSTRAINT jobs_a_pkey PRIMARY KEY (id);
ALTER TABLE ONLY shop.jobs_b
    ADD CONSTRAINT jobs_b_pkey PRIMARY KEY (id);
ALTER TABLE ONLY shop.bookings
    ADD CONSTRAINT no_overlap EXCLUDE USING gist (room WITH =, during WITH &&) WITH (fillfactor='90');
ALTER TABLE ONLY shop.bookings
    ADD CONSTRAINT one_guest UNIQUE NULLS NOT DISTINCT (room, guest) INCLUDE (state) DEFERRABLE;
ALTER TABLE ONLY shop.order_events
    ADD CONSTRAINT order_events_pkey PRIMARY KEY (order_id, sequence);
ALTER TABLE ONLY shop.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY shop.schema_capabilities
    ADD CONSTRAINT schema_capabilities_pkey PRIMARY KEY (contract_name);
ALTER TABLE ONLY shop.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (migration_id);
ALTER TABLE ONLY shop.visits
    ADD CONSTRAINT visits_pkey PRIMARY KEY (id, day);
ALTER TABLE ONLY shop.visits_2025
    ADD CONSTRAINT visits_2025_pkey PRIMARY KEY (id, day);
ALTER TABLE ONLY shop.visits_2025_all
    ADD CONSTRAINT visits_2025_all_pkey PRIMARY KEY (id, day);
CREATE INDEX bookings_next_idx ON shop.bookings USING btree (shop.add(room)) WHERE (state = 'open'::shop.order_state);
CREATE INDEX customers_name_idx ON shop.customers USING btree (lower((name)::text));
CREATE INDEX customers_paying_idx ON shop.customers USING btree (tenant) WHERE ((tier)::text = ANY ((ARRAY['plus'::character varying, 'pro'::character varying])::text[]));
CREATE INDEX jobs_a_due ON shop.jobs_a USING btree (due) WHERE (due IS NOT NULL);
CREATE INDEX jobs_a_only ON shop.jobs_a USING btree (due, id);
CREATE INDEX jobs_b_due ON shop.jobs_b USING btree (due) WHERE (due IS NOT NULL);
CREATE INDEX orders_customer_idx ON shop.orders USING btree (customer_id, id DESC);
CREATE UNIQUE INDEX orders_reference_idx ON shop.orders USING btree (reference);
CREATE INDEX readings_taken_idx ON ONLY shop.readings USING btree (taken_on);
CREATE INDEX readings_2025_taken_on_idx ON shop.readings_2025 USING btree (taken_on);
CREATE INDEX readings_2026_taken_on_idx ON shop.readings_2026 USING btree (taken_on);
ALTER INDEX shop.readings_taken_idx ATTACH PARTITION shop.readings_2025_taken_on_idx;
ALTER INDEX shop.readings_taken_idx ATTACH PARTITION shop.readings_2026_taken_on_idx;
ALTER INDEX shop.visits_2025_pkey ATTACH PARTITION shop.visits_2025_all_pkey;
ALTER INDEX shop.visits_pkey ATTACH PARTITION shop.visits_2025_pkey;
CREATE STATISTICS shop.bookings_stats (dependencies) ON room, state FROM shop.bookings;
ALTER STATISTICS shop.bookings_stats OWNER TO postgres;
CREATE STATISTICS shop.visits_stats ON day, customer_id FROM shop.visits;
ALTER STATISTICS shop.visits_stats OWNER TO postgres;
CREATE RULE announce AS
    ON DELETE TO shop.bookings DO
 NOTIFY bookings;
CREATE CONSTRAINT TRIGGER checked AFTER UPDATE OF room ON shop.bookings DEFERRABLE INITIALLY IMMEDIATE FOR EACH ROW WHEN ((old.room IS DISTINCT FROM new.room)) EXECUTE FUNCTION shop.touch();
CREATE TRIGGER orders_touch BEFORE UPDATE ON shop.orders FOR EACH ROW EXECUTE FUNCTION shop.touch();
CREATE TRIGGER visits_touch BEFORE UPDATE ON shop.visits FOR EACH ROW EXECUTE FUNCTION shop.touch();
ALTER TABLE ONLY shop.order_events
    ADD CONSTRAINT order_events_order_fk FOREIGN KEY (order_id) REFERENCES shop.orders(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY shop.orders
    ADD CONSTRAINT orders_customer_fk FOREIGN KEY (customer_id) REFERENCES shop.customers(id) ON DELETE RESTRICT;
ALTER TABLE ONLY shop.vehicles
    ADD CONSTRAINT vehicles_tenant_fkey FOREIGN KEY (tenant) REFERENCES public.tenants(id) ON DELETE CASCADE;
ALTER TABLE ONLY shop.visit_notes
    ADD CONSTRAINT visit_notes_id_day_fkey FOREIGN KEY (id, day) REFERENCES shop.visits(id, day);
ALTER TABLE shop.visits
    ADD CONSTRAINT visits_customer_id_fkey FOREIGN KEY (customer_id) REFERENCES shop.customers(id);
CREATE POLICY app_only ON shop.bookings AS RESTRICTIVE FOR UPDATE TO shop_app USING ((room > 0)) WITH CHECK ((room < 100));
ALTER TABLE shop.bookings ENABLE ROW LEVEL SECURITY;
ALTER TABLE shop.customers ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_tenant ON shop.customers USING ((tenant = (current_setting('shop.tenant'::text, true))::integer));
GRANT USAGE ON SCHEMA shop TO shop_app;
GRANT USAGE ON SCHEMA shop TO shop_auditor;
GRANT USAGE ON SCHEMA shop TO shop_reports;
GRANT SELECT,INSERT,UPDATE ON TABLE shop.orders TO shop_app;
GRANT SELECT(id) ON TABLE shop.orders TO shop_reports;
GRANT SELECT(total) ON TABLE shop.orders TO shop_reports;
REVOKE ALL ON FUNCTION shop.purge_events() FROM PUBLIC;
GRANT SELECT ON TABLE shop.bookings TO shop_app;
GRANT UPDATE(guest) ON TABLE shop.bookings TO shop_app;
GRANT SELECT,INSERT,UPDATE ON TABLE shop.customers TO shop_app;
GRANT USAGE ON SEQUENCE shop.invoice_numbers TO shop_app;
GRANT SELECT ON TABLE shop.open_orders TO shop_app;
GRANT SELECT,INSERT ON TABLE shop.order_events TO shop_app;
GRANT USAGE ON SEQUENCE shop.orders_id_seq TO shop_app;
GRANT SELECT,INSERT ON TABLE shop.readings TO shop_app;
GRANT SELECT ON TABLE shop.schema_capabilities TO shop_app;
GRANT SELECT ON TABLE shop.schema_capabilities TO shop_auditor;
GRANT SELECT ON TABLE shop.schema_migrations TO shop_app;
GRANT SELECT ON TABLE shop.schema_migrations TO shop_auditor;
GRANT SELECT ON TABLE shop.state_counts TO shop_app;
GRANT SELECT ON TABLE shop.vehicles TO shop_app WITH GRANT OPTION;
REFRESH MATERIALIZED VIEW shop.state_counts;
