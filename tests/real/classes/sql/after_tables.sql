-- The keys, policies, views and functions of a random schema.
ALTER TABLE accounts ADD CONSTRAINT accounts_key UNIQUE ({code|code|amount}){||| DEFERRABLE INITIALLY DEFERRED};
CREATE UNIQUE INDEX orders_key ON orders {(code)|(lower(code))|(amount) WHERE amount > 0};
ALTER TABLE orders ADD CONSTRAINT orders_parent FOREIGN KEY (parent_id) REFERENCES accounts
    {||ON DELETE CASCADE|ON DELETE SET NULL|ON UPDATE CASCADE|NOT VALID};
{|ALTER TABLE notes ADD CONSTRAINT notes_parent FOREIGN KEY (parent_id) REFERENCES orders{| ON DELETE CASCADE};}

CREATE POLICY own ON notes TO {shop_app|PUBLIC} USING (parent_id = 2){| WITH CHECK (parent_id > 0)};
ALTER TABLE notes {ENABLE|ENABLE|ENABLE ROW LEVEL SECURITY, FORCE|DISABLE} ROW LEVEL SECURITY;

CREATE VIEW summary AS SELECT id, amount, body FROM accounts;
CREATE VIEW kinds AS SELECT 'order'::text AS kind FROM orders;
CREATE VIEW parents AS SELECT DISTINCT parent_id FROM orders;
CREATE VIEW totals AS SELECT parent_id, count(*) AS orders FROM orders GROUP BY parent_id;
CREATE VIEW all_notes AS SELECT id, body FROM notes;
GRANT SELECT ON kinds, parents, totals, all_notes TO shop_app;
GRANT {SELECT|ALL|ALL} ON summary TO shop_app;

CREATE FUNCTION twice(n numeric) RETURNS numeric LANGUAGE sql IMMUTABLE AS 'SELECT n * 2';
CREATE FUNCTION describe(t text) RETURNS text LANGUAGE sql AS $$ SELECT 'text' $$;
{||CREATE FUNCTION describe(t varchar) RETURNS text LANGUAGE sql AS $$ SELECT 'varchar' $$;}
CREATE FUNCTION note_count() RETURNS bigint LANGUAGE sql{| SECURITY DEFINER} SET search_path = app
    AS 'SELECT count(*) FROM notes';
