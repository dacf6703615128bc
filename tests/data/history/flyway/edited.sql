-- Flyway 13.13.0
CREATE TABLE public.flyway_schema_history (
    installed_rank integer NOT NULL,
    version character varying(50),
    description character varying(200) NOT NULL,
    type character varying(20) NOT NULL,
    script character varying(1000) NOT NULL,
    checksum integer,
    installed_by character varying(100) NOT NULL,
    installed_on timestamp without time zone DEFAULT now() NOT NULL,
    execution_time integer NOT NULL,
    success boolean NOT NULL
);
INSERT INTO public.flyway_schema_history VALUES (1, '1', 'create items', 'SQL', 'V1__create_items.sql', -2132074072, 'postgres', '2027-01-02 10:30:26.115426', 12, true);
INSERT INTO public.flyway_schema_history VALUES (2, '2', 'add note', 'SQL', 'V2__add_note.sql', -1353211153, 'postgres', '2027-01-02 10:30:26.1522', 5, true);
INSERT INTO public.flyway_schema_history VALUES (3, '3', 'index note', 'SQL', 'V3__index_note.sql', 1442106114, 'postgres', '2027-01-02 10:30:26.164395', 4, true);
ALTER TABLE ONLY public.flyway_schema_history
    ADD CONSTRAINT flyway_schema_history_pk PRIMARY KEY (installed_rank);
CREATE INDEX flyway_schema_history_s_idx ON public.flyway_schema_history USING btree (success);
