-- Supabase CLI 3.5.0
CREATE SCHEMA supabase_migrations;
CREATE TABLE supabase_migrations.schema_migrations (
    version text NOT NULL,
    statements text[],
    name text
);
INSERT INTO supabase_migrations.schema_migrations VALUES ('20240101000000', '{"CREATE TABLE public.items (id bigint PRIMARY KEY)"}', 'create_items');
INSERT INTO supabase_migrations.schema_migrations VALUES ('20240102000000', '{"ALTER TABLE public.items ADD COLUMN note text"}', 'add_note');
INSERT INTO supabase_migrations.schema_migrations VALUES ('20240103000000', '{"CREATE INDEX items_note ON public.items (note)"}', 'index_note');
ALTER TABLE ONLY supabase_migrations.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (version);
