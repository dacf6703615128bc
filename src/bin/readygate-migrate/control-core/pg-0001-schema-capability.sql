-- One row for each contract. Its foreign key is deferred, so that a capability can commit only
-- together with the history row of the migration that declares it.
CREATE TABLE ql3.schema_capabilities (
    contract_name    varchar(64) PRIMARY KEY,
    contract_version integer NOT NULL,
    migration_id     varchar(128) NOT NULL,
    capabilities     jsonb NOT NULL,
    updated_at_ms    bigint NOT NULL,
    CONSTRAINT ql3_schema_capabilities_version_check
        CHECK (contract_version >= 0),
    CONSTRAINT ql3_schema_capabilities_payload_check
        CHECK (jsonb_typeof(capabilities) = 'object'),
    CONSTRAINT ql3_schema_capabilities_updated_at_check
        CHECK (updated_at_ms >= 0),
    CONSTRAINT ql3_schema_capabilities_migration_fk
        FOREIGN KEY (migration_id) REFERENCES ql3.schema_migrations (migration_id) DEFERRABLE INITIALLY DEFERRED
);
