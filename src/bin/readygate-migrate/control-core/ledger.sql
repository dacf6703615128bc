-- The history table. The runner makes it before the first migration, so no checksum covers it.
CREATE TABLE ql3.schema_migrations (
    migration_id  varchar(128) PRIMARY KEY,
    stream_id     varchar(64) NOT NULL,
    dialect       varchar(16) NOT NULL,
    checksum      char(64) NOT NULL,
    applied_at_ms bigint NOT NULL,
    CONSTRAINT ql3_schema_migrations_dialect_check
        CHECK (dialect = 'postgresql'),
    CONSTRAINT ql3_schema_migrations_checksum_check
        CHECK (checksum ~ '^[0-9a-f]{64}$'),
    CONSTRAINT ql3_schema_migrations_applied_at_check
        CHECK (applied_at_ms >= 0)
);
