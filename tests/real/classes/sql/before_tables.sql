-- What a random schema's tables are built from. template.rs explains the braces.
CREATE SCHEMA app AUTHORIZATION shop_owner;
GRANT CREATE ON SCHEMA public TO shop_owner;
SET ROLE shop_owner; SET search_path = app;
GRANT USAGE ON SCHEMA app TO shop_app, shop_auditor, bystander;
CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
CREATE DOMAIN score AS integer CONSTRAINT score_check CHECK (VALUE <= 100);
CREATE TABLE journal (what text);
GRANT SELECT, INSERT ON journal TO shop_app;
CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.body := btrim(NEW.body); RETURN NEW; END';
CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO app.journal (what) VALUES (TG_OP); RETURN NULL; END';
