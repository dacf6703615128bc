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
INSERT INTO public.flyway_schema_history VALUES (1, '001', 'create items', 'SQL', 'V001__create_items.sql', -1202627679, 'postgres', '2027-01-02 10:30:31.312391', 19, true);
INSERT INTO public.flyway_schema_history VALUES (2, '2.0.0', 'add note', 'SQL', 'V2.0.0__add_note.sql', -1353211153, 'postgres', '2027-01-02 10:30:31.367976', 7, true);
INSERT INTO public.flyway_schema_history VALUES (3, '3.0', 'index note', 'SQL', 'V3_0__index_note.sql', 1442106114, 'postgres', '2027-01-02 10:30:31.388643', 5, true);
ALTER TABLE ONLY public.flyway_schema_history
    ADD CONSTRAINT flyway_schema_history_pk PRIMARY KEY (installed_rank);
CREATE INDEX flyway_schema_history_s_idx ON public.flyway_schema_history USING btree (success);
