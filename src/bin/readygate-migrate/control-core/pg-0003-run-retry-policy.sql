-- Retry policies: control-core version 2.
ALTER TABLE ql3.runs
    ADD COLUMN legacy_cron_id integer,
    ADD CONSTRAINT ql3_runs_legacy_cron_id_check
        CHECK (legacy_cron_id IS NULL OR legacy_cron_id >= 1);

CREATE INDEX ql3_runs_lost_retry_idx ON ql3.runs (execution_owner, status, id);

CREATE TABLE ql3.run_retry_policies (
    run_id             varchar(36) PRIMARY KEY,
    max_attempts       integer NOT NULL,
    retry_on_lost      boolean NOT NULL,
    safety             varchar(16) NOT NULL,
    backoff_base_ms    bigint NOT NULL,
    backoff_max_ms     bigint NOT NULL,
    next_attempt_at_ms bigint,
    version            integer NOT NULL DEFAULT 0,
    created_at_ms      bigint NOT NULL,
    updated_at_ms      bigint NOT NULL,
    CONSTRAINT ql3_run_retry_policies_max_attempts_check
        CHECK (max_attempts BETWEEN 1 AND 16),
    CONSTRAINT ql3_run_retry_policies_safety_check
        CHECK (safety IN ('unknown', 'idempotent', 'deduplicated')),
    CONSTRAINT ql3_run_retry_policies_backoff_base_check
        CHECK (backoff_base_ms BETWEEN 0 AND 86400000),
    CONSTRAINT ql3_run_retry_policies_backoff_max_check
        CHECK (backoff_max_ms BETWEEN backoff_base_ms AND 86400000),
    CONSTRAINT ql3_run_retry_policies_next_attempt_check
        CHECK (next_attempt_at_ms IS NULL OR next_attempt_at_ms >= 0),
    CONSTRAINT ql3_run_retry_policies_version_check
        CHECK (version >= 0),
    CONSTRAINT ql3_run_retry_policies_created_at_check
        CHECK (created_at_ms >= 0),
    CONSTRAINT ql3_run_retry_policies_updated_at_check
        CHECK (updated_at_ms >= created_at_ms),
    CONSTRAINT ql3_run_retry_policies_run_fk
        FOREIGN KEY (run_id) REFERENCES ql3.runs (id) ON DELETE CASCADE
);

CREATE INDEX ql3_run_retry_policies_due_idx ON ql3.run_retry_policies (next_attempt_at_ms, run_id)
    WHERE next_attempt_at_ms IS NOT NULL;

DO $$
BEGIN
    UPDATE ql3.schema_capabilities
    SET contract_version = 2,
        migration_id = 'pg-0003-run-retry-policy',
        capabilities = '{"run_core": 1, "run_retry_policy": 1}',
        updated_at_ms = floor(extract(epoch FROM transaction_timestamp()) * 1000)
    WHERE (contract_name, contract_version, migration_id, capabilities)
        = ('control-core', 1, 'pg-0002-run-core', '{"run_core": 1}'::jsonb);
    IF NOT FOUND THEN
        RAISE check_violation USING MESSAGE = 'the capability row of control-core is not exactly version 1';
    END IF;
END
$$;
