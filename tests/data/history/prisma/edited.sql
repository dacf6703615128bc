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
INSERT INTO public._prisma_migrations VALUES ('d532f9f9-7189-4336-b07c-94570d9a82a3', 'fdbb4651431cb19d217f4830fb2e5f1d39d4ddf62f43f3da4e54a990953a26d5', '2026-12-31 09:20:05.27+00', '20240101000000_create_items', NULL, NULL, '2026-12-31 09:20:05.26+00', 1);
INSERT INTO public._prisma_migrations VALUES ('fcea7e56-b6f6-4e98-9167-d61430e0aa84', '0e595b5b2e3066799f8b6eba3eaf20734d2a3f742cb58306b2eea7867e01044e', '2026-12-31 09:20:05.285+00', '20240102000000_add_note', NULL, NULL, '2026-12-31 09:20:05.276+00', 1);
INSERT INTO public._prisma_migrations VALUES ('b78c77ba-b045-46ae-aa40-c5785c8d7308', 'e6f64e39a3886652dc72cf45a0c47d8c225f071406a77a0de5d55f1e625bb85a', '2026-12-31 09:20:05.296+00', '20240103000000_index_note', NULL, NULL, '2026-12-31 09:20:05.291+00', 1);
ALTER TABLE ONLY public._prisma_migrations
    ADD CONSTRAINT _prisma_migrations_pkey PRIMARY KEY (id);
