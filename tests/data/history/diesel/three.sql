-- diesel 2.4.1
CREATE TABLE public.__diesel_schema_migrations (
    version character varying(50) NOT NULL,
    run_on timestamp without time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
INSERT INTO public.__diesel_schema_migrations VALUES ('20240101000000', '2026-12-31 09:19:27.910626');
INSERT INTO public.__diesel_schema_migrations VALUES ('20240102000000', '2026-12-31 09:19:27.912232');
INSERT INTO public.__diesel_schema_migrations VALUES ('20240103000000', '2026-12-31 09:19:27.917118');
ALTER TABLE ONLY public.__diesel_schema_migrations
    ADD CONSTRAINT __diesel_schema_migrations_pkey PRIMARY KEY (version);
