-- Follows desk.sql: more of what a build can depend on outside its own objects.
CREATE EXTENSION citext SCHEMA common; ALTER TABLE agents ADD email common.citext;
CREATE ROLE other_owner; CREATE ROLE weak_owner;
GRANT ALL ON ALL TABLES IN SCHEMA desk, common TO other_owner; GRANT USAGE ON SCHEMA desk TO other_owner, weak_owner;
GRANT CREATE ON SCHEMA public TO shop_owner;
SET ROLE shop_owner;

CREATE FUNCTION common.innermost(n integer) RETURNS integer IMMUTABLE RETURN n;
CREATE FUNCTION common.outermost(n integer) RETURNS integer IMMUTABLE RETURN common.innermost(n);
CREATE FUNCTION common.unused() RETURNS integer RETURN 1;
CREATE VIEW common.workdays AS SELECT day FROM common.holidays WHERE NOT observed;
ALTER TABLE samples ADD CONSTRAINT sane CHECK (common.outermost(value) > 0);
CREATE VIEW days_on AS SELECT day FROM common.workdays;
CREATE VIEW all_notes AS SELECT id, body FROM notes;
CREATE FUNCTION twice(n numeric) RETURNS numeric RETURN n * 2;
CREATE TRIGGER tidy BEFORE UPDATE ON events_2029 FOR EACH ROW EXECUTE FUNCTION common.tidy();
CREATE TABLE inbox (body text);
CREATE VIEW drop_box AS SELECT body FROM inbox;
CREATE VIEW busy_days AS SELECT day FROM common.holidays JOIN samples ON at = day;
GRANT SELECT ON days_on, all_notes TO shop_app;
GRANT SELECT, INSERT ON drop_box, busy_days TO shop_app;
