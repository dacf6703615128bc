-- Kysely 0.28.8
CREATE TABLE public.kysely_migration (
    name character varying(255) NOT NULL,
    "timestamp" character varying(255) NOT NULL
);
CREATE TABLE public.kysely_migration_lock (
    id character varying(255) NOT NULL,
    is_locked integer DEFAULT 0 NOT NULL
);
INSERT INTO public.kysely_migration VALUES ('0001_create_items', '2027-01-02T10:27:14.318Z');
INSERT INTO public.kysely_migration VALUES ('0002_add_note', '2027-01-02T10:27:14.323Z');
INSERT INTO public.kysely_migration VALUES ('0003_index_note', '2027-01-02T10:27:14.325Z');
INSERT INTO public.kysely_migration_lock VALUES ('migration_lock', 0);
ALTER TABLE ONLY public.kysely_migration_lock
    ADD CONSTRAINT kysely_migration_lock_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kysely_migration
    ADD CONSTRAINT kysely_migration_pkey PRIMARY KEY (name);
