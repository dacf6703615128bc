-- Drizzle ORM 0.45.4
CREATE SCHEMA drizzle;
CREATE TABLE drizzle.__drizzle_migrations (
    id integer NOT NULL,
    hash text NOT NULL,
    created_at bigint
);
CREATE SEQUENCE drizzle.__drizzle_migrations_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE drizzle.__drizzle_migrations_id_seq OWNED BY drizzle.__drizzle_migrations.id;
ALTER TABLE ONLY drizzle.__drizzle_migrations ALTER COLUMN id SET DEFAULT nextval('drizzle.__drizzle_migrations_id_seq'::regclass);
INSERT INTO drizzle.__drizzle_migrations VALUES (1, '49311970f40c0142aad6e414b1ea54bfd4585a139a78ea05a6306606f08d1906', 1704067200123);
INSERT INTO drizzle.__drizzle_migrations VALUES (2, '0e595b5b2e3066799f8b6eba3eaf20734d2a3f742cb58306b2eea7867e01044e', 1704153600123);
INSERT INTO drizzle.__drizzle_migrations VALUES (3, 'e6f64e39a3886652dc72cf45a0c47d8c225f071406a77a0de5d55f1e625bb85a', 1704240000123);
SELECT pg_catalog.setval('drizzle.__drizzle_migrations_id_seq', 3, true);
ALTER TABLE ONLY drizzle.__drizzle_migrations
    ADD CONSTRAINT __drizzle_migrations_pkey PRIMARY KEY (id);
