-- Atlas 1.1.0
CREATE SCHEMA atlas_schema_revisions;
CREATE TABLE atlas_schema_revisions.atlas_schema_revisions (
    version character varying NOT NULL,
    description character varying NOT NULL,
    type bigint DEFAULT 2 NOT NULL,
    applied bigint DEFAULT 0 NOT NULL,
    total bigint DEFAULT 0 NOT NULL,
    executed_at timestamp with time zone NOT NULL,
    execution_time bigint NOT NULL,
    error text,
    error_stmt text,
    hash character varying NOT NULL,
    partial_hashes jsonb,
    operator_version character varying NOT NULL
);
INSERT INTO atlas_schema_revisions.atlas_schema_revisions VALUES ('20240101000000', 'create_items', 2, 1, 1, '2027-01-02 10:28:56.792584+00', 396773, '', '', 'C1peSrynGybCfB9L+80uZIrM0Pq2Q9Cf2O8fr/zBznI=', 'null', 'Atlas CLI v1.1.0');
INSERT INTO atlas_schema_revisions.atlas_schema_revisions VALUES ('20240102000000', 'add_note', 2, 1, 1, '2027-01-02 10:28:56.795617+00', 668651, '', '', 'odIY0MvVzFtR5KrMGFQjyLWrKKCLH2Hu1cEcsSARWIc=', 'null', 'Atlas CLI v1.1.0');
INSERT INTO atlas_schema_revisions.atlas_schema_revisions VALUES ('20240103000000', 'index_note', 2, 1, 1, '2027-01-02 10:28:56.80466+00', 473116, '', '', 'YDV9Y+2jCLUYCwJ3iFaa7PguXiB+b6rv7FJwVAveCTs=', 'null', 'Atlas CLI v1.1.0');
ALTER TABLE ONLY atlas_schema_revisions.atlas_schema_revisions
    ADD CONSTRAINT atlas_schema_revisions_pkey PRIMARY KEY (version);
