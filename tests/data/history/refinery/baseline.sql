-- refinery 0.10.0
CREATE TABLE public.refinery_schema_history (
    version integer NOT NULL,
    name character varying(255),
    applied_on character varying(255),
    checksum character varying(255)
);
INSERT INTO public.refinery_schema_history VALUES (1, 'create_items', '2026-12-31T09:18:27.836861555Z', '4751440709144317578');
INSERT INTO public.refinery_schema_history VALUES (2, 'add_note', '2026-12-31T09:18:27.836916487Z', '1240689035707943111');
INSERT INTO public.refinery_schema_history VALUES (3, 'index_note', '2026-12-31T09:18:27.908522687Z', '5389057388586770274');
ALTER TABLE ONLY public.refinery_schema_history
    ADD CONSTRAINT refinery_schema_history_pkey PRIMARY KEY (version);
