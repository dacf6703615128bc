-- Runs, their attempts, and their append-only events: control-core version 1.
CREATE TABLE ql3.runs (
    id                     varchar(36) PRIMARY KEY,
    project_id             varchar(128) NOT NULL,
    task_id                varchar(255) NOT NULL,
    task_revision          varchar(128) NOT NULL,
    task_name              varchar(255),
    task_snapshot_ref      varchar(512),
    parent_run_id          varchar(36),
    retry_of_run_id        varchar(36),
    trigger_id             varchar(36),
    trigger_type           varchar(64) NOT NULL,
    execution_origin       varchar(64) NOT NULL,
    execution_owner        varchar(16) NOT NULL,
    triggered_by           varchar(255),
    request_id             varchar(128),
    scheduled_for_ms       bigint,
    status                 varchar(32) NOT NULL,
    version                integer NOT NULL DEFAULT 0,
    event_sequence         integer NOT NULL DEFAULT 0,
    priority               integer NOT NULL DEFAULT 0,
    idempotency_key        varchar(255),
    input_ref              varchar(512),
    output_ref             varchar(512),
    created_at_ms          bigint NOT NULL,
    queued_at_ms           bigint,
    started_at_ms          bigint,
    finished_at_ms         bigint,
    cancel_requested_at_ms bigint,
    cancel_reason          varchar(16),
    error_code             varchar(128),
    error_summary          varchar(1024),
    CONSTRAINT ql3_runs_execution_owner_check
        CHECK (execution_owner = 'runtime'),
    CONSTRAINT ql3_runs_scheduled_for_check
        CHECK (scheduled_for_ms IS NULL OR scheduled_for_ms >= 0),
    CONSTRAINT ql3_runs_status_check
        CHECK (status IN (
            'created', 'queued', 'dispatching', 'running', 'waiting_approval', 'retry_wait', 'lost',
            'succeeded', 'failed', 'cancelled', 'timed_out')),
    CONSTRAINT ql3_runs_version_check
        CHECK (version >= 0),
    CONSTRAINT ql3_runs_event_sequence_check
        CHECK (event_sequence >= 0),
    CONSTRAINT ql3_runs_created_at_check
        CHECK (created_at_ms >= 0),
    CONSTRAINT ql3_runs_queued_at_check
        CHECK (queued_at_ms IS NULL OR queued_at_ms >= 0),
    CONSTRAINT ql3_runs_started_at_check
        CHECK (started_at_ms IS NULL OR started_at_ms >= 0),
    CONSTRAINT ql3_runs_finished_at_check
        CHECK (finished_at_ms IS NULL OR finished_at_ms >= 0),
    CONSTRAINT ql3_runs_cancel_requested_at_check
        CHECK (cancel_requested_at_ms IS NULL OR cancel_requested_at_ms >= 0),
    CONSTRAINT ql3_runs_cancel_reason_check
        CHECK (cancel_reason IS NULL OR cancel_reason IN ('user', 'policy', 'shutdown', 'reconcile', 'timeout')),
    CONSTRAINT ql3_runs_parent_fk
        FOREIGN KEY (parent_run_id) REFERENCES ql3.runs (id),
    CONSTRAINT ql3_runs_retry_of_fk
        FOREIGN KEY (retry_of_run_id) REFERENCES ql3.runs (id)
);

CREATE UNIQUE INDEX ql3_runs_project_idempotency_uidx ON ql3.runs (project_id, idempotency_key)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX ql3_runs_project_created_idx ON ql3.runs (project_id, created_at_ms, id);
CREATE INDEX ql3_runs_task_created_idx ON ql3.runs (task_id, created_at_ms, id);
CREATE INDEX ql3_runs_dispatch_candidates_idx ON ql3.runs (priority DESC, queued_at_ms, id)
    WHERE execution_owner = 'runtime'
      AND status IN ('queued', 'dispatching')
      AND cancel_requested_at_ms IS NULL
      AND queued_at_ms IS NOT NULL;

CREATE TABLE ql3.run_attempts (
    id                  varchar(36) PRIMARY KEY,
    run_id              varchar(36) NOT NULL,
    step_run_id         varchar(36),
    attempt             integer NOT NULL,
    status              varchar(32) NOT NULL,
    executor_type       varchar(64) NOT NULL,
    worker_id           varchar(128),
    executor_handle     varchar(2048),
    pid                 integer,
    log_artifact_id     varchar(36),
    lease_token         varchar(128),
    lease_expires_at_ms bigint,
    deadline_at_ms      bigint,
    callback_token_hash varchar(128),
    callback_sequence   integer NOT NULL DEFAULT 0,
    created_at_ms       bigint NOT NULL,
    started_at_ms       bigint,
    finished_at_ms      bigint,
    exit_code           integer,
    error_code          varchar(128),
    error_summary       varchar(1024),
    CONSTRAINT ql3_run_attempts_attempt_check
        CHECK (attempt >= 1),
    CONSTRAINT ql3_run_attempts_status_check
        CHECK (status IN (
            'claimed', 'starting', 'running', 'succeeded', 'failed', 'cancelled', 'timed_out',
            'lost')),
    CONSTRAINT ql3_run_attempts_pid_check
        CHECK (pid IS NULL OR pid >= 1),
    CONSTRAINT ql3_run_attempts_lease_expiry_check
        CHECK (lease_expires_at_ms IS NULL OR lease_expires_at_ms >= 0),
    CONSTRAINT ql3_run_attempts_deadline_check
        CHECK (deadline_at_ms IS NULL OR deadline_at_ms >= 0),
    CONSTRAINT ql3_run_attempts_callback_sequence_check
        CHECK (callback_sequence >= 0),
    CONSTRAINT ql3_run_attempts_created_at_check
        CHECK (created_at_ms >= 0),
    CONSTRAINT ql3_run_attempts_started_at_check
        CHECK (started_at_ms IS NULL OR started_at_ms >= 0),
    CONSTRAINT ql3_run_attempts_finished_at_check
        CHECK (finished_at_ms IS NULL OR finished_at_ms >= 0),
    CONSTRAINT ql3_run_attempts_run_fk
        FOREIGN KEY (run_id) REFERENCES ql3.runs (id)
);

CREATE UNIQUE INDEX ql3_run_attempts_run_attempt_uidx ON ql3.run_attempts (run_id, attempt);
CREATE INDEX ql3_run_attempts_dispatch_candidates_idx ON ql3.run_attempts (status, run_id, created_at_ms, id);
CREATE INDEX ql3_run_attempts_lease_idx ON ql3.run_attempts (lease_expires_at_ms, id)
    WHERE lease_expires_at_ms IS NOT NULL;

CREATE TABLE ql3.run_events (
    id            varchar(36) PRIMARY KEY,
    run_id        varchar(36) NOT NULL,
    sequence      integer NOT NULL,
    type          varchar(128) NOT NULL,
    dedupe_key    varchar(255),
    actor_type    varchar(64) NOT NULL,
    actor_id      varchar(255),
    attempt_id    varchar(36),
    step_run_id   varchar(36),
    payload       jsonb NOT NULL,
    created_at_ms bigint NOT NULL,
    CONSTRAINT ql3_run_events_sequence_check
        CHECK (sequence >= 1),
    CONSTRAINT ql3_run_events_actor_type_check
        CHECK (actor_type IN (
            'user', 'api_app', 'trigger', 'agent', 'mcp_client', 'worker', 'executor', 'system',
            'legacy_shell', 'scheduler', 'reconciler', 'compatibility')),
    CONSTRAINT ql3_run_events_payload_check
        CHECK (jsonb_typeof(payload) = 'object'),
    CONSTRAINT ql3_run_events_created_at_check
        CHECK (created_at_ms >= 0),
    CONSTRAINT ql3_run_events_run_fk
        FOREIGN KEY (run_id) REFERENCES ql3.runs (id),
    CONSTRAINT ql3_run_events_attempt_fk
        FOREIGN KEY (attempt_id) REFERENCES ql3.run_attempts (id)
);

CREATE UNIQUE INDEX ql3_run_events_run_sequence_uidx ON ql3.run_events (run_id, sequence);
CREATE UNIQUE INDEX ql3_run_events_run_dedupe_uidx ON ql3.run_events (run_id, dedupe_key)
    WHERE dedupe_key IS NOT NULL;
CREATE INDEX ql3_run_events_run_created_idx ON ql3.run_events (run_id, created_at_ms, id);

INSERT INTO ql3.schema_capabilities (contract_name, contract_version, migration_id, capabilities, updated_at_ms)
VALUES ('control-core', 1, 'pg-0002-run-core', '{"run_core": 1}', floor(extract(epoch FROM transaction_timestamp()) * 1000));
