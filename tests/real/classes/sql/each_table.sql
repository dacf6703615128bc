-- What each table of a random schema may have, once it is filled.
{|CREATE INDEX @table_plain ON @table ({amount|code|parent_id, price});|CREATE INDEX @table_plain ON @table (price);}
{|CREATE TRIGGER tidy BEFORE INSERT OR UPDATE ON @table FOR EACH ROW EXECUTE FUNCTION tidy();}
{|CREATE TRIGGER record AFTER INSERT OR DELETE ON @table FOR EACH ROW EXECUTE FUNCTION record();}
ALTER TABLE @table ADD CONSTRAINT @table_check CHECK (amount <> -1){| NOT VALID};
GRANT {SELECT|SELECT, INSERT, UPDATE|{SELECT, INSERT, UPDATE (amount, body), DELETE|SELECT, INSERT, UPDATE, DELETE}|ALL|ALL|ALL}
    ON @table TO shop_app;
{GRANT USAGE ON SEQUENCE @table_id_seq TO shop_app;|GRANT USAGE, SELECT ON SEQUENCE @table_id_seq TO shop_app;|}
