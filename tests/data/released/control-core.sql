SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA ql3;
ALTER SCHEMA ql3 OWNER TO ql3_migration;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE ql3.run_attempts (
    id character varying(36) NOT NULL,
    run_id character varying(36) NOT NULL,
    step_run_id character varying(36),
    attempt integer NOT NULL,
    status character varying(32) NOT NULL,
    executor_type character varying(64) NOT NULL,
    worker_id character varying(128),
    executor_handle character varying(2048),
    pid integer,
    log_artifact_id character varying(36),
    lease_token character varying(128),
    lease_expires_at_ms bigint,
    deadline_at_ms bigint,
    callback_token_hash character varying(128),
    callback_sequence integer DEFAULT 0 NOT NULL,
    created_at_ms bigint NOT NULL,
    started_at_ms bigint,
    finished_at_ms bigint,
    exit_code integer,
    error_code character varying(128),
    error_summary character varying(1024),
    CONSTRAINT ql3_run_attempts_attempt_check CHECK ((attempt >= 1)),
    CONSTRAINT ql3_run_attempts_callback_sequence_check CHECK ((callback_sequence >= 0)),
    CONSTRAINT ql3_run_attempts_created_at_check CHECK ((created_at_ms >= 0)),
    CONSTRAINT ql3_run_attempts_deadline_check CHECK (((deadline_at_ms IS NULL) OR (deadline_at_ms >= 0))),
    CONSTRAINT ql3_run_attempts_finished_at_check CHECK (((finished_at_ms IS NULL) OR (finished_at_ms >= 0))),
    CONSTRAINT ql3_run_attempts_lease_expiry_check CHECK (((lease_expires_at_ms IS NULL) OR (lease_expires_at_ms >= 0))),
    CONSTRAINT ql3_run_attempts_pid_check CHECK (((pid IS NULL) OR (pid >= 1))),
    CONSTRAINT ql3_run_attempts_started_at_check CHECK (((started_at_ms IS NULL) OR (started_at_ms >= 0))),
    CONSTRAINT ql3_run_attempts_status_check CHECK (((status)::text = ANY ((ARRAY['claimed'::character varying, 'starting'::character varying, 'running'::character varying, 'succeeded'::character varying, 'failed'::character varying, 'cancelled'::character varying, 'timed_out'::character varying, 'lost'::character varying])::text[])))
);
ALTER TABLE ql3.run_attempts OWNER TO ql3_migration;
CREATE TABLE ql3.run_events (
    id character varying(36) NOT NULL,
    run_id character varying(36) NOT NULL,
    sequence integer NOT NULL,
    type character varying(128) NOT NULL,
    dedupe_key character varying(255),
    actor_type character varying(64) NOT NULL,
    actor_id character varying(255),
    attempt_id character varying(36),
    step_run_id character varying(36),
    payload jsonb NOT NULL,
    created_at_ms bigint NOT NULL,
    CONSTRAINT ql3_run_events_actor_type_check CHECK (((actor_type)::text = ANY ((ARRAY['user'::character varying, 'api_app'::character varying, 'trigger'::character varying, 'agent'::character varying, 'mcp_client'::character varying, 'worker'::character varying, 'executor'::character varying, 'system'::character varying, 'legacy_shell'::character varying, 'scheduler'::character varying, 'reconciler'::character varying, 'compatibility'::character varying])::text[]))),
    CONSTRAINT ql3_run_events_created_at_check CHECK ((created_at_ms >= 0)),
    CONSTRAINT ql3_run_events_payload_check CHECK ((jsonb_typeof(payload) = 'object'::text)),
    CONSTRAINT ql3_run_events_sequence_check CHECK ((sequence >= 1))
);
ALTER TABLE ql3.run_events OWNER TO ql3_migration;
CREATE TABLE ql3.runs (
    id character varying(36) NOT NULL,
    project_id character varying(128) NOT NULL,
    task_id character varying(255) NOT NULL,
    task_revision character varying(128) NOT NULL,
    task_name character varying(255),
    task_snapshot_ref character varying(512),
    parent_run_id character varying(36),
    retry_of_run_id character varying(36),
    trigger_id character varying(36),
    trigger_type character varying(64) NOT NULL,
    execution_origin character varying(64) NOT NULL,
    execution_owner character varying(16) NOT NULL,
    triggered_by character varying(255),
    request_id character varying(128),
    scheduled_for_ms bigint,
    status character varying(32) NOT NULL,
    version integer DEFAULT 0 NOT NULL,
    event_sequence integer DEFAULT 0 NOT NULL,
    priority integer DEFAULT 0 NOT NULL,
    idempotency_key character varying(255),
    input_ref character varying(512),
    output_ref character varying(512),
    created_at_ms bigint NOT NULL,
    queued_at_ms bigint,
    started_at_ms bigint,
    finished_at_ms bigint,
    cancel_requested_at_ms bigint,
    cancel_reason character varying(16),
    error_code character varying(128),
    error_summary character varying(1024),
    CONSTRAINT ql3_runs_cancel_reason_check CHECK (((cancel_reason IS NULL) OR ((cancel_reason)::text = ANY ((ARRAY['user'::character varying, 'policy'::character varying, 'shutdown'::character varying, 'reconcile'::character varying, 'timeout'::character varying])::text[])))),
    CONSTRAINT ql3_runs_cancel_requested_at_check CHECK (((cancel_requested_at_ms IS NULL) OR (cancel_requested_at_ms >= 0))),
    CONSTRAINT ql3_runs_created_at_check CHECK ((created_at_ms >= 0)),
    CONSTRAINT ql3_runs_event_sequence_check CHECK ((event_sequence >= 0)),
    CONSTRAINT ql3_runs_execution_owner_check CHECK (((execution_owner)::text = 'runtime'::text)),
    CONSTRAINT ql3_runs_finished_at_check CHECK (((finished_at_ms IS NULL) OR (finished_at_ms >= 0))),
    CONSTRAINT ql3_runs_queued_at_check CHECK (((queued_at_ms IS NULL) OR (queued_at_ms >= 0))),
    CONSTRAINT ql3_runs_scheduled_for_check CHECK (((scheduled_for_ms IS NULL) OR (scheduled_for_ms >= 0))),
    CONSTRAINT ql3_runs_started_at_check CHECK (((started_at_ms IS NULL) OR (started_at_ms >= 0))),
    CONSTRAINT ql3_runs_status_check CHECK (((status)::text = ANY ((ARRAY['created'::character varying, 'queued'::character varying, 'dispatching'::character varying, 'running'::character varying, 'waiting_approval'::character varying, 'retry_wait'::character varying, 'lost'::character varying, 'succeeded'::character varying, 'failed'::character varying, 'cancelled'::character varying, 'timed_out'::character varying])::text[]))),
    CONSTRAINT ql3_runs_version_check CHECK ((version >= 0))
);
ALTER TABLE ql3.runs OWNER TO ql3_migration;
CREATE TABLE ql3.schema_capabilities (
    contract_name character varying(64) NOT NULL,
    contract_version integer NOT NULL,
    migration_id character varying(128) NOT NULL,
    capabilities jsonb NOT NULL,
    updated_at_ms bigint NOT NULL,
    CONSTRAINT ql3_schema_capabilities_payload_check CHECK ((jsonb_typeof(capabilities) = 'object'::text)),
    CONSTRAINT ql3_schema_capabilities_updated_at_check CHECK ((updated_at_ms >= 0)),
    CONSTRAINT ql3_schema_capabilities_version_check CHECK ((contract_version >= 0))
);
ALTER TABLE ql3.schema_capabilities OWNER TO ql3_migration;
CREATE TABLE ql3.schema_migrations (
    migration_id character varying(128) NOT NULL,
    stream_id character varying(64) NOT NULL,
    dialect character varying(16) NOT NULL,
    checksum character(64) NOT NULL,
    applied_at_ms bigint NOT NULL,
    CONSTRAINT ql3_schema_migrations_applied_at_check CHECK ((applied_at_ms >= 0)),
    CONSTRAINT ql3_schema_migrations_checksum_check CHECK ((checksum ~ '^[0-9a-f]{64}$'::text)),
    CONSTRAINT ql3_schema_migrations_dialect_check CHECK (((dialect)::text = 'postgresql'::text))
);
ALTER TABLE ql3.schema_migrations OWNER TO ql3_migration;
INSERT INTO ql3.schema_capabilities VALUES ('control-core', 1, 'pg-0002-run-core', '{"run_core": 1}', 1798761964666);
INSERT INTO ql3.schema_migrations VALUES ('pg-0001-schema-capability', 'postgresql-main', 'postgresql', '59a7fc6cedc56e3c3094cfa32b8643c292248a7f07c161294a23829966922f4c', 1798761964665);
INSERT INTO ql3.schema_migrations VALUES ('pg-0002-run-core', 'postgresql-main', 'postgresql', 'b13930712d5e47b7041b20fa8c4332c13a7ac4197365ea59ccb4dcec497dc3b2', 1798761964674);
ALTER TABLE ONLY ql3.run_attempts
    ADD CONSTRAINT run_attempts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ql3.run_events
    ADD CONSTRAINT run_events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ql3.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ql3.schema_capabilities
    ADD CONSTRAINT schema_capabilities_pkey PRIMARY KEY (contract_name);
ALTER TABLE ONLY ql3.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (migration_id);
CREATE INDEX ql3_run_attempts_dispatch_candidates_idx ON ql3.run_attempts USING btree (status, run_id, created_at_ms, id);
CREATE INDEX ql3_run_attempts_lease_idx ON ql3.run_attempts USING btree (lease_expires_at_ms, id) WHERE (lease_expires_at_ms IS NOT NULL);
CREATE UNIQUE INDEX ql3_run_attempts_run_attempt_uidx ON ql3.run_attempts USING btree (run_id, attempt);
CREATE INDEX ql3_run_events_run_created_idx ON ql3.run_events USING btree (run_id, created_at_ms, id);
CREATE UNIQUE INDEX ql3_run_events_run_dedupe_uidx ON ql3.run_events USING btree (run_id, dedupe_key) WHERE (dedupe_key IS NOT NULL);
CREATE UNIQUE INDEX ql3_run_events_run_sequence_uidx ON ql3.run_events USING btree (run_id, sequence);
CREATE INDEX ql3_runs_dispatch_candidates_idx ON ql3.runs USING btree (priority DESC, queued_at_ms, id) WHERE (((execution_owner)::text = 'runtime'::text) AND ((status)::text = ANY ((ARRAY['queued'::character varying, 'dispatching'::character varying])::text[])) AND (cancel_requested_at_ms IS NULL) AND (queued_at_ms IS NOT NULL));
CREATE INDEX ql3_runs_project_created_idx ON ql3.runs USING btree (project_id, created_at_ms, id);
CREATE UNIQUE INDEX ql3_runs_project_idempotency_uidx ON ql3.runs USING btree (project_id, idempotency_key) WHERE (idempotency_key IS NOT NULL);
CREATE INDEX ql3_runs_task_created_idx ON ql3.runs USING btree (task_id, created_at_ms, id);
ALTER TABLE ONLY ql3.run_attempts
    ADD CONSTRAINT ql3_run_attempts_run_fk FOREIGN KEY (run_id) REFERENCES ql3.runs(id);
ALTER TABLE ONLY ql3.run_events
    ADD CONSTRAINT ql3_run_events_attempt_fk FOREIGN KEY (attempt_id) REFERENCES ql3.run_attempts(id);
ALTER TABLE ONLY ql3.run_events
    ADD CONSTRAINT ql3_run_events_run_fk FOREIGN KEY (run_id) REFERENCES ql3.runs(id);
ALTER TABLE ONLY ql3.runs
    ADD CONSTRAINT ql3_runs_parent_fk FOREIGN KEY (parent_run_id) REFERENCES ql3.runs(id);
ALTER TABLE ONLY ql3.runs
    ADD CONSTRAINT ql3_runs_retry_of_fk FOREIGN KEY (retry_of_run_id) REFERENCES ql3.runs(id);
ALTER TABLE ONLY ql3.schema_capabilities
    ADD CONSTRAINT ql3_schema_capabilities_migration_fk FOREIGN KEY (migration_id) REFERENCES ql3.schema_migrations(migration_id) DEFERRABLE INITIALLY DEFERRED;
