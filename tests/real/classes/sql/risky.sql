-- Changes that are risky, or look it. changes.rs explains the notation, and what is left out.

-- Plain indexes, labels and partitions.
{DROP INDEX @table_plain|ALTER INDEX @table_plain RENAME TO @new};
DROP INDEX @table_plain; CREATE INDEX @table_plain ON @table ({id, amount|body|(100 / amount)});
RESET ROLE; UPDATE pg_index SET indisvalid = false WHERE indexrelid = '@plain_plain'::regclass;
ALTER TYPE mood ADD VALUE '@new'{| BEFORE 'calm'};
DROP TABLE events_rest;

-- AFTER triggers. They are assumed to leave the build's tables alone, so none writes to an old one.
CREATE FUNCTION @new() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {NULL|RAISE 'no'}; RETURN NULL; END $$;
    CREATE TRIGGER @new AFTER {INSERT|UPDATE|INSERT OR UPDATE OR DELETE} ON {@table|@table|events_1} FOR EACH {ROW|STATEMENT}
    EXECUTE FUNCTION @new();
CREATE TABLE @new (what text); {|GRANT INSERT ON @new TO shop_app;}
    CREATE FUNCTION @new() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO app.@new VALUES (TG_OP); RETURN NULL; END';
    CREATE {TRIGGER @new AFTER INSERT OR DELETE ON @table|CONSTRAINT TRIGGER @new AFTER UPDATE ON @table INITIALLY DEFERRED}
    FOR EACH ROW EXECUTE FUNCTION @new();

-- New constraints on old columns.
ALTER TABLE @table ADD CHECK ({amount > 0|amount < 1000|100 / amount > 0}){| NOT VALID};
ALTER TABLE @table ADD CHECK ({length(body) < 100|price > 0|code IS NOT NULL|amount < 4}) NOT VALID;
ALTER TABLE @table ALTER @column SET NOT NULL;
ALTER TABLE @plain ADD UNIQUE ({amount|code|body|price|amount, code}){|| DEFERRABLE};
ALTER TABLE @table ADD UNIQUE (id){| DEFERRABLE};
CREATE UNIQUE INDEX @new ON @plain {(price)|(lower(code))|(amount) WHERE price > 0|(body) NULLS NOT DISTINCT};
ALTER TABLE @plain ADD EXCLUDE ({amount|price} WITH =);
ALTER TABLE @plain ADD FOREIGN KEY ({parent_id|amount}) REFERENCES {accounts|orders|notes}
    {||ON DELETE RESTRICT|NOT VALID|DEFERRABLE INITIALLY DEFERRED};
ALTER DOMAIN score {ADD CHECK (VALUE > 0)|SET NOT NULL};

-- The same rule under another name.
ALTER TABLE {@table RENAME CONSTRAINT @table_check|@table RENAME CONSTRAINT @table_pkey|orders RENAME CONSTRAINT orders_parent} TO @new;
ALTER INDEX {accounts_key|orders_key} RENAME TO @new;

-- More for the role.
GRANT {SELECT|INSERT|UPDATE|DELETE|TRUNCATE|ALL|UPDATE (code)} ON {@table|@table|journal|summary} TO {shop_app|PUBLIC};
GRANT {ALL ON SEQUENCE @table_id_seq|CREATE ON SCHEMA app|SELECT ON events_1} TO shop_app;
RESET ROLE; GRANT {bystander|pg_read_all_data|pg_write_all_data|pg_monitor} TO shop_app;
RESET ROLE; ALTER ROLE shop_app {VALID UNTIL '2001-01-01'|CREATEDB};
