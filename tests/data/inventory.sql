-- QingLong's package inventory: its columns, keys and unique constraints. It comes later than control-core@2, so no
-- migration here makes it. It has no checks, so that a test can store a row that does not add up.
DO $$ BEGIN
    -- IF NOT EXISTS would need CREATE on the database even when the schema is there.
    IF to_regnamespace('ql3') IS NULL THEN CREATE SCHEMA ql3; END IF;
END $$;

CREATE TABLE ql3.plugin_package_install_heads (
    project_id      varchar(128) NOT NULL,
    package_name    varchar(63) NOT NULL,
    installation_id varchar(128) NOT NULL,
    PRIMARY KEY (project_id, package_name),
    UNIQUE (installation_id)
);

CREATE TABLE ql3.plugin_package_installs (
    installation_id             varchar(128) NOT NULL,
    project_id                  varchar(128) NOT NULL,
    package_name                varchar(63) NOT NULL,
    package_version             varchar(128) NOT NULL,
    operation                   varchar(16) NOT NULL,
    lock_digest                 char(64) NOT NULL,
    target_generation           integer NOT NULL,
    previous_active_lock_digest char(64),
    active_lock_digest          char(64),
    state                       varchar(16) NOT NULL,
    version                     integer NOT NULL,
    last_mutation_id            varchar(128) NOT NULL,
    last_mutation_digest        char(64) NOT NULL,
    lock_json                   jsonb NOT NULL,
    record_json                 jsonb NOT NULL,
    record_digest               char(64) NOT NULL,
    created_at_ms               bigint NOT NULL,
    updated_at_ms               bigint NOT NULL,
    PRIMARY KEY (installation_id),
    UNIQUE (project_id, package_name, installation_id, lock_digest, record_digest)
);

CREATE TABLE ql3.plugin_package_quarantine_events (
    event_digest              char(64) NOT NULL,
    mutation_id               varchar(128) NOT NULL,
    revocation_receipt_digest char(64) NOT NULL,
    impact_digest             char(64) NOT NULL,
    project_id                varchar(128) NOT NULL,
    package_name              varchar(63) NOT NULL,
    installation_id           varchar(128) NOT NULL,
    lock_digest               char(64) NOT NULL,
    install_state             varchar(16) NOT NULL,
    install_version           integer NOT NULL,
    install_record_digest     char(64) NOT NULL,
    active_lock_digest        char(64),
    proposer_type             varchar(16) NOT NULL,
    proposer_id               varchar(255) NOT NULL,
    confirmer_type            varchar(16) NOT NULL,
    confirmer_id              varchar(255) NOT NULL,
    authorization_mode        varchar(16) NOT NULL,
    reason_code               varchar(32) NOT NULL,
    occurred_at_ms            bigint NOT NULL,
    event_json                jsonb NOT NULL,
    PRIMARY KEY (event_digest),
    UNIQUE (mutation_id),
    UNIQUE (project_id, package_name, installation_id, lock_digest)
);

CREATE TABLE ql3.plugin_package_withdrawal_receipts (
    event_digest                  char(64) NOT NULL,
    receipt_digest                char(64) NOT NULL,
    project_id                    varchar(128) NOT NULL,
    capability_status             varchar(16) NOT NULL,
    task_count                    integer NOT NULL,
    previous_active_vector_digest char(64),
    current_active_vector_digest  char(64),
    current_tool_snapshot_digest  char(64),
    retained_source_count         integer NOT NULL,
    committed_at_ms               bigint NOT NULL,
    receipt_json                  jsonb NOT NULL,
    PRIMARY KEY (event_digest),
    UNIQUE (receipt_digest)
);
