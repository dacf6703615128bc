-- Prisma 6.19.0
CREATE TABLE public._prisma_migrations (
    id character varying(36) NOT NULL,
    checksum character varying(64) NOT NULL,
    finished_at timestamp with time zone,
    migration_name character varying(255) NOT NULL,
    logs text,
    rolled_back_at timestamp with time zone,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    applied_steps_count integer DEFAULT 0 NOT NULL
);
INSERT INTO public._prisma_migrations VALUES ('d602c61e-c82c-4c0f-a2a9-0826fe519c27', '49311970f40c0142aad6e414b1ea54bfd4585a139a78ea05a6306606f08d1906', '2026-12-31 09:19:52.017+00', '20240101000000_create_items', NULL, NULL, '2026-12-31 09:19:52.007+00', 1);
INSERT INTO public._prisma_migrations VALUES ('3d24908d-10bb-4ca7-968e-599789dc2174', '0e595b5b2e3066799f8b6eba3eaf20734d2a3f742cb58306b2eea7867e01044e', '2026-12-31 09:19:52.028+00', '20240102000000_add_note', NULL, NULL, '2026-12-31 09:19:52.019+00', 1);
INSERT INTO public._prisma_migrations VALUES ('899a2c18-bfdc-400d-8b30-7d84f6d0fd57', 'b1f807741e45b6ee7aef0395039c19eec3c6298e7a120c29a26cf1d1f604aee9', NULL, '20240103000000_index_note', 'external connector error
Error accessing result set, column not found: missing
   0: sql_schema_connector::apply_migration::apply_script
           with migration_name="20240103000000_index_note"
             at schema-engine/connectors/sql-schema-connector/src/apply_migration.rs:113
   1: schema_commands::commands::apply_migrations::Applying migration
           with migration_name="20240103000000_index_note"
             at schema-engine/commands/src/commands/apply_migrations.rs:95
   2: schema_engine_wasm::wasm::engine::ApplyMigrations
             at schema-engine/schema-engine-wasm/src/wasm/engine.rs:167', NULL, '2026-12-31 09:20:03.372+00', 0);
ALTER TABLE ONLY public._prisma_migrations
    ADD CONSTRAINT _prisma_migrations_pkey PRIMARY KEY (id);
