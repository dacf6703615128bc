-- Indexes and keys on both sides of the line between those that readygate spells out and those that it has deparsed.
CREATE SCHEMA s;
CREATE SCHEMA "Other Place";
SET search_path = s;

CREATE TYPE mood AS ENUM ('low');
CREATE DOMAIN code AS text;
CREATE TABLE typed (
    dropped int, a int, b bigint, "user" text, "Mixed ""Case""" varchar(9), "列" char(2), json jsonb, c text COLLATE "C",
    n name, m mood, d code, list int[], r int4range, net cidr, at timestamptz, u uuid, o regclass);
ALTER TABLE typed DROP dropped;
DO $$ DECLARE name name; BEGIN
    FOR name IN SELECT attname FROM pg_attribute WHERE attrelid = 'typed'::regclass AND attnum > 1 LOOP
        EXECUTE format('CREATE INDEX ON typed (%I)', name);
    END LOOP;
END $$;
CREATE UNIQUE INDEX ON typed (b, "user", a);
CREATE INDEX ON typed (a, a) WITH (fillfactor = 50);
CREATE INDEX ON typed (a DESC);
CREATE INDEX ON typed (a NULLS FIRST);
CREATE INDEX ON typed (a) INCLUDE (b);
CREATE UNIQUE INDEX ON typed (a) NULLS NOT DISTINCT;
CREATE INDEX ON typed (a) WHERE b > 0;
CREATE INDEX ON typed (a, (b + 1));
CREATE INDEX ON typed USING hash (a);
CREATE INDEX ON typed USING brin (a int4_minmax_multi_ops (values_per_range = 16));
CREATE INDEX ON typed ("user" text_pattern_ops);
CREATE INDEX ON typed ("user" varchar_ops);
CREATE INDEX ON typed ("user" bpchar_ops);
CREATE INDEX ON typed ("Mixed ""Case""" bpchar_ops);
CREATE INDEX ON typed ("Mixed ""Case""" text_ops);
CREATE INDEX ON typed (a oid_ops);
CREATE INDEX ON typed ("user" COLLATE "C");
CREATE INDEX ON typed (c COLLATE "C");
CREATE INDEX ON typed (c COLLATE "default");

CREATE TABLE parent (
    a int PRIMARY KEY, b int, "Order" int, r int4range,
    UNIQUE (b, a), UNIQUE ("Order") WITH (fillfactor = 50), UNIQUE (b) DEFERRABLE, UNIQUE (a, b) INITIALLY DEFERRED,
    UNIQUE (a) INCLUDE (b), UNIQUE NULLS NOT DISTINCT (b, "Order"), EXCLUDE USING gist (r WITH &&), CHECK (a > 0) NO INHERIT);
CREATE TABLE "Other Place"."select" ("a.b" int PRIMARY KEY);
CREATE TABLE split (a int, b int, PRIMARY KEY (b, a), FOREIGN KEY (a) REFERENCES parent) PARTITION BY LIST (a);
CREATE INDEX ON split (a);
CREATE TABLE child (
    a int PRIMARY KEY REFERENCES child, b int REFERENCES "Other Place"."select",
    FOREIGN KEY (b) REFERENCES parent ("Order") DEFERRABLE, FOREIGN KEY (a, b) REFERENCES parent (b, a) INITIALLY DEFERRED,
    FOREIGN KEY (a) REFERENCES parent MATCH FULL, FOREIGN KEY (a, b) REFERENCES split ON DELETE SET NULL (b));
ALTER TABLE child ADD FOREIGN KEY (a) REFERENCES parent NOT VALID;
DO $$ DECLARE actions text[] := '{NO ACTION, RESTRICT, CASCADE, SET NULL, SET DEFAULT}'; one text; other text; BEGIN
    FOREACH one IN ARRAY actions LOOP FOREACH other IN ARRAY actions LOOP
        EXECUTE format('ALTER TABLE child ADD FOREIGN KEY (b) REFERENCES parent ON UPDATE %s ON DELETE %s', one, other);
    END LOOP; END LOOP;
END $$;
