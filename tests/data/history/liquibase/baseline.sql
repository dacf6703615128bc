-- Liquibase 4.28.0
CREATE TABLE public.databasechangelog (
    id character varying(255) NOT NULL,
    author character varying(255) NOT NULL,
    filename character varying(255) NOT NULL,
    dateexecuted timestamp without time zone NOT NULL,
    orderexecuted integer NOT NULL,
    exectype character varying(10) NOT NULL,
    md5sum character varying(35),
    description character varying(255),
    comments character varying(255),
    tag character varying(255),
    liquibase character varying(20),
    contexts character varying(255),
    labels character varying(255),
    deployment_id character varying(10)
);
CREATE TABLE public.databasechangeloglock (
    id integer NOT NULL,
    locked boolean NOT NULL,
    lockgranted timestamp without time zone,
    lockedby character varying(255)
);
INSERT INTO public.databasechangelog VALUES ('1-create_items', 'shop', 'changelog.sql', '2027-01-02 11:33:34.414081', 1, 'EXECUTED', '9:913e8017ed96401129d81de37fb4e0de', 'sql', '', NULL, '4.28.0', NULL, NULL, '8889614417');
INSERT INTO public.databasechangelog VALUES ('2-add_note', 'shop', 'changelog.sql', '2027-01-02 11:33:34.432684', 2, 'EXECUTED', '9:436251f18934c037efd9fe1595c39464', 'sql', '', NULL, '4.28.0', NULL, NULL, '8889614417');
INSERT INTO public.databasechangelog VALUES ('3-index_note', 'shop', 'changelog.sql', '2027-01-02 11:33:36.342157', 3, 'EXECUTED', '9:5688cda059b3bfe5647ebf6a9f09c748', 'sql', '', NULL, '4.28.0', NULL, NULL, '8889616317');
INSERT INTO public.databasechangeloglock VALUES (1, false, NULL, NULL);
ALTER TABLE ONLY public.databasechangeloglock
    ADD CONSTRAINT databasechangeloglock_pkey PRIMARY KEY (id);
