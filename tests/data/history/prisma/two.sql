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
INSERT INTO public._prisma_migrations VALUES ('35caa47e-ae0c-4ff6-83cf-a6642548f02f', '49311970f40c0142aad6e414b1ea54bfd4585a139a78ea05a6306606f08d1906', '2026-12-31 09:19:26.306+00', '20240101000000_create_items', NULL, NULL, '2026-12-31 09:19:26.271+00', 1);
INSERT INTO public._prisma_migrations VALUES ('bcee775e-1d80-4381-aa26-d6aed3b125fe', '0e595b5b2e3066799f8b6eba3eaf20734d2a3f742cb58306b2eea7867e01044e', '2026-12-31 09:19:26.345+00', '20240102000000_add_note', NULL, NULL, '2026-12-31 09:19:26.317+00', 1);
ALTER TABLE ONLY public._prisma_migrations
    ADD CONSTRAINT _prisma_migrations_pkey PRIMARY KEY (id);
