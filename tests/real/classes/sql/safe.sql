-- Changes that are safe, or look it. changes.rs explains the notation, and what is left out.

-- New tables.
CREATE TABLE @new (id {integer|serial} PRIMARY KEY, body text{| NOT NULL}{| UNIQUE}{| CHECK (body <> '')});
    {|GRANT {SELECT|ALL} ON @new TO shop_app;}
CREATE TABLE @new AS SELECT id, body FROM @table;
CREATE TABLE @new (id integer REFERENCES @table {||ON DELETE CASCADE|ON DELETE SET NULL|ON DELETE CASCADE ON UPDATE CASCADE});
    {|INSERT INTO @new VALUES (3), (4);}
CREATE TABLE @new (id integer NOT NULL REFERENCES @table ON DELETE {SET NULL|CASCADE}); INSERT INTO @new VALUES (4);
    {|CREATE TRIGGER tidy BEFORE DELETE ON @new FOR EACH ROW EXECUTE FUNCTION tidy();}
CREATE TABLE @new (id integer); ALTER TABLE @new ENABLE ROW LEVEL SECURITY; CREATE POLICY nobody ON @new USING (false);
    CREATE TRIGGER record BEFORE INSERT ON @new FOR EACH ROW EXECUTE FUNCTION record();

-- Other new objects.
CREATE {|MATERIALIZED }VIEW @new AS SELECT id, body FROM @table; {|GRANT SELECT ON @new TO shop_app;}
CREATE FUNCTION @new(n integer) RETURNS integer LANGUAGE sql{| SECURITY DEFINER} AS 'SELECT n';
CREATE {TYPE @new AS ENUM ('x')|TYPE @new AS (x integer)|DOMAIN @new AS text NOT NULL|SEQUENCE @new};
CREATE {DOMAIN {twice|describe|upper} AS {integer|text}|TYPE {twice|upper} AS ENUM ('low')};
CREATE TYPE @new AS ENUM ('x', 'y'); CREATE FUNCTION {twice|describe|upper}(@new) RETURNS text LANGUAGE sql AS $$ SELECT 'new' $$;
CREATE DOMAIN @new AS {integer|text}; CREATE FUNCTION {twice|describe|abs}(@new) RETURNS text LANGUAGE sql AS $$ SELECT 'new' $$;
RESET ROLE; CREATE EXTENSION {citext|pg_trgm|fuzzystrmatch|"uuid-ossp"} SCHEMA {app|public};
CREATE STATISTICS @new ON {amount, price|(100 / amount), price} FROM @table;

-- New indexes that are not unique.
CREATE INDEX @new ON @table {(amount)|(code)|(price DESC, id)|(parent_id) INCLUDE (amount)|USING hash (body)|USING brin (amount)};
CREATE INDEX @new ON @table {(body)|(amount) INCLUDE (body)|(amount, body)};
CREATE INDEX @new ON @table {(lower(code))|(lower(body))|((100 / amount))|((amount + 1))|((amount IS NULL))};
CREATE INDEX @new ON @table (price) WHERE {amount > 2|code IS NOT NULL|100 / amount > 1};

-- New columns that are nullable, or fill themselves.
ALTER TABLE @table ADD @new {integer|text|varchar(5)|jsonb|mood|score|integer[]};
ALTER TABLE @table ADD @new {integer DEFAULT 0|text DEFAULT ''|boolean DEFAULT false|mood DEFAULT 'calm'|score DEFAULT 1}{| NOT NULL};
ALTER TABLE @table ADD @new {timestamptz DEFAULT now()|uuid DEFAULT gen_random_uuid()|numeric DEFAULT twice(2)}{| NOT NULL};
ALTER TABLE @table ADD @new {integer|score|smallint}; ALTER TABLE @table ALTER @new
    SET DEFAULT {1 / 0|101|100000|current_setting('app.tenant')::integer|NULL};
ALTER TABLE @table ADD @new varchar(3); ALTER TABLE @table ALTER @new SET DEFAULT {'abc'|'too long'|current_user};
CREATE FUNCTION @new() RETURNS integer LANGUAGE sql AS 'SELECT 1'; {|REVOKE EXECUTE ON FUNCTION @new FROM PUBLIC;}
    ALTER TABLE @table ADD @new integer DEFAULT @new();
CREATE FUNCTION @new() RETURNS integer LANGUAGE plpgsql
    AS $$ BEGIN {RAISE 'no'|NULL}; RETURN 1; END $$;
    ALTER TABLE @table ADD @new integer; ALTER TABLE @table ALTER @new SET DEFAULT @new();
ALTER TABLE @table ADD @new {serial|bigserial}; {|GRANT USAGE ON SEQUENCE @table_@new_seq TO shop_app;}
ALTER TABLE @table ADD @new bigint GENERATED {ALWAYS|BY DEFAULT} AS IDENTITY;
ALTER TABLE @table ADD @new bigint; ALTER TABLE @table ALTER @new SET DEFAULT nextval('@table_id_seq');
ALTER TABLE @table ADD @new {bigint|integer|score} GENERATED ALWAYS AS ({amount|amount + 1|100 / amount|length(body)}) STORED{|| NOT NULL};
CREATE DOMAIN @new AS integer {|DEFAULT 1|DEFAULT 1 NOT NULL|CHECK (VALUE > 0)|DEFAULT 1 CHECK (VALUE IS NOT NULL)};
    ALTER TABLE @table ADD @new @new;
CREATE DOMAIN @new AS integer; ALTER TABLE @table ADD @new @new DEFAULT 1; ALTER TABLE @table ALTER @new DROP DEFAULT;
    ALTER DOMAIN @new {SET NOT NULL|ADD CHECK (VALUE IS NOT NULL)|ADD CHECK (VALUE > 0)|SET DEFAULT 1 / 0};

-- Constraints on new columns.
ALTER TABLE @table ADD @new integer{|| DEFAULT 0| DEFAULT 1}; ALTER TABLE @table
    ADD CHECK ({@new > 0|@new IN (1, 2)|@new IS NULL OR @new > 0|@new BETWEEN 0 AND 9|@new > amount}) NOT VALID;
ALTER TABLE @table ADD @new integer{|| DEFAULT 1}; ALTER TABLE @table ADD CHECK
    ({greatest(@new, 0) > 0|coalesce(@new, 0) > 0|coalesce(@new, 1) > 0|@new IS NOT NULL|(@new > 0) IS TRUE|num_nonnulls(@new) = 1})
    NOT VALID;
ALTER TABLE @table ADD @new integer
    CHECK ({@new > 0 AND amount > 0|@new > 0 OR amount > 0|@new > 100 / amount|coalesce(@new, amount) > 0});
ALTER TABLE @table ADD @new {jsonb DEFAULT '[]'|jsonb DEFAULT '1'}; ALTER TABLE @table
    ADD CHECK ({jsonb_typeof(@new) = 'array'|jsonb_array_length(@new) < 2|@new IS DISTINCT FROM NULL}){| NOT VALID};
ALTER TABLE @table ADD @new boolean{| DEFAULT false| DEFAULT true}; ALTER TABLE @table
    ADD CHECK ({@new IS NOT TRUE|CASE WHEN @new THEN false ELSE true END|num_nonnulls(@new) < 1|NOT @new}){| NOT VALID};
ALTER TABLE @plain ADD @new {integer|uuid DEFAULT gen_random_uuid()|bigint GENERATED ALWAYS AS IDENTITY} UNIQUE;
ALTER TABLE @plain ADD @new integer; ALTER TABLE @plain ALTER @new SET DEFAULT {1|NULL}; CREATE UNIQUE INDEX @new ON @plain (@new);
ALTER TABLE @plain ADD @new integer; CREATE UNIQUE INDEX @new ON @plain
    {(@new, amount)|(@new, amount) NULLS NOT DISTINCT|(coalesce(@new, amount))|(amount) WHERE @new IS {|NOT }NULL|(@new, body)};
ALTER TABLE @table ADD @new integer REFERENCES {accounts|orders|notes} {||ON DELETE CASCADE|ON DELETE SET NULL|ON UPDATE CASCADE};
ALTER TABLE {@table VALIDATE CONSTRAINT @table_check|orders VALIDATE CONSTRAINT orders_parent};

-- Views that gain columns at their end.
CREATE OR REPLACE VIEW summary AS SELECT id, amount, body, {price|100 / amount|upper(body)|(SELECT count(*) FROM orders)} AS @new
    FROM accounts;
CREATE OR REPLACE VIEW summary AS SELECT id, amount, body, {generate_series(1, 2)|unnest(ARRAY[]::text[])|count(*) OVER ()} AS @new
    FROM accounts;
CREATE OR REPLACE VIEW kinds AS SELECT 'order'::text AS kind, {id|count(*)|max(amount)} AS @new FROM orders;
CREATE OR REPLACE VIEW parents AS SELECT DISTINCT parent_id, {id|1} AS @new FROM orders;
CREATE OR REPLACE VIEW totals AS SELECT parent_id, count(*) AS orders, {sum(amount)|max(price)} AS @new FROM orders GROUP BY parent_id;

-- Partitions and children coming and going.
CREATE TABLE @new PARTITION OF events {FOR VALUES FROM (2000) TO (9000)|FOR VALUES FROM (10000) TO (20000)|DEFAULT};
CREATE TABLE @new PARTITION OF events ({CHECK (amount > 5)|UNIQUE (code)|code NOT NULL}) FOR VALUES FROM (2000) TO (9000);
{DROP TABLE events_2|ALTER TABLE events DETACH PARTITION events_2};
CREATE TABLE @new ({PRIMARY KEY (id)|LIKE @plain INCLUDING INDEXES|}) INHERITS (@plain);

-- Wider types, and settings.
ALTER TABLE @table ALTER code TYPE {varchar(21)|varchar(200)|varchar|text};
ALTER TABLE @table ALTER price TYPE numeric({7|12}, 2);
ALTER TABLE @table REPLICA IDENTITY FULL;
ALTER SEQUENCE @table_id_seq CACHE 20;

-- Policies for other roles.
CREATE POLICY @new ON notes {|AS RESTRICTIVE }TO bystander USING ({true|false});
