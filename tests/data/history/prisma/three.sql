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
INSERT INTO public._prisma_migrations VALUES ('6b872ae5-8ded-4e9e-a6b1-ac9496d726e1', '49311970f40c0142aad6e414b1ea54bfd4585a139a78ea05a6306606f08d1906', '2026-12-31 09:19:39.965+00', '20240101000000_create_items', NULL, NULL, '2026-12-31 09:19:39.95+00', 1);
INSERT INTO public._prisma_migrations VALUES ('301db23c-f55b-4647-802b-3d343afd9eb0', '0e595b5b2e3066799f8b6eba3eaf20734d2a3f742cb58306b2eea7867e01044e', '2026-12-31 09:19:39.978+00', '20240102000000_add_note', NULL, NULL, '2026-12-31 09:19:39.967+00', 1);
INSERT INTO public._prisma_migrations VALUES ('0249899c-2622-48fa-8ad9-b38a946f0157', 'e6f64e39a3886652dc72cf45a0c47d8c225f071406a77a0de5d55f1e625bb85a', '2026-12-31 09:19:39.996+00', '20240103000000_index_note', NULL, NULL, '2026-12-31 09:19:39.984+00', 1);
ALTER TABLE ONLY public._prisma_migrations
    ADD CONSTRAINT _prisma_migrations_pkey PRIMARY KEY (id);
