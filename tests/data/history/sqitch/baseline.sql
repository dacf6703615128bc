-- Sqitch v1.3.1
CREATE SCHEMA sqitch;
CREATE TABLE sqitch.changes (
    change_id text NOT NULL,
    script_hash text,
    change text NOT NULL,
    project text NOT NULL,
    note text DEFAULT ''::text NOT NULL,
    committed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    committer_name text NOT NULL,
    committer_email text NOT NULL,
    planned_at timestamp with time zone NOT NULL,
    planner_name text NOT NULL,
    planner_email text NOT NULL
);
CREATE TABLE sqitch.dependencies (
    change_id text NOT NULL,
    type text NOT NULL,
    dependency text NOT NULL,
    dependency_id text,
    CONSTRAINT dependencies_check CHECK ((((type = 'require'::text) AND (dependency_id IS NOT NULL)) OR ((type = 'conflict'::text) AND (dependency_id IS NULL))))
);
CREATE TABLE sqitch.events (
    event text NOT NULL,
    change_id text NOT NULL,
    change text NOT NULL,
    project text NOT NULL,
    note text DEFAULT ''::text NOT NULL,
    requires text[] DEFAULT '{}'::text[] NOT NULL,
    conflicts text[] DEFAULT '{}'::text[] NOT NULL,
    tags text[] DEFAULT '{}'::text[] NOT NULL,
    committed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    committer_name text NOT NULL,
    committer_email text NOT NULL,
    planned_at timestamp with time zone NOT NULL,
    planner_name text NOT NULL,
    planner_email text NOT NULL,
    CONSTRAINT events_event_check CHECK ((event = ANY (ARRAY['deploy'::text, 'revert'::text, 'fail'::text, 'merge'::text])))
);
CREATE TABLE sqitch.projects (
    project text NOT NULL,
    uri text,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    creator_name text NOT NULL,
    creator_email text NOT NULL
);
CREATE TABLE sqitch.releases (
    version real NOT NULL,
    installed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    installer_name text NOT NULL,
    installer_email text NOT NULL
);
CREATE TABLE sqitch.tags (
    tag_id text NOT NULL,
    tag text NOT NULL,
    project text NOT NULL,
    change_id text NOT NULL,
    note text DEFAULT ''::text NOT NULL,
    committed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    committer_name text NOT NULL,
    committer_email text NOT NULL,
    planned_at timestamp with time zone NOT NULL,
    planner_name text NOT NULL,
    planner_email text NOT NULL
);
INSERT INTO sqitch.changes VALUES ('aebadcd6aaac4163becfaa44bdbb5355711d3f27', 'fb08e25fb3a30911a9010b520a1971064ffc2835', 'create_items', 'shop', '', '2027-01-02 10:30:52.749728+00', 'test', 'test@example.invalid', '2024-01-01 00:00:00+00', 'test', 'test@example.invalid');
INSERT INTO sqitch.changes VALUES ('b14779727543571c50d9f93dfa1bb9ac7fcaa51c', '617fbd2ab72e6bad82c6f13c87e3ab7e95b706c3', 'add_note', 'shop', '', '2027-01-02 10:30:52.752582+00', 'test', 'test@example.invalid', '2024-01-02 00:00:00+00', 'test', 'test@example.invalid');
INSERT INTO sqitch.changes VALUES ('5d4d3f2eaf2407403fdc02d034395b956f17ea0c', '5570a8f07faf96a5179073016f76d8b10034c242', 'index_note', 'shop', '', '2027-01-02 10:30:53.550327+00', 'test', 'test@example.invalid', '2024-01-03 00:00:00+00', 'test', 'test@example.invalid');
INSERT INTO sqitch.events VALUES ('deploy', 'aebadcd6aaac4163becfaa44bdbb5355711d3f27', 'create_items', 'shop', '', '{}', '{}', '{}', '2027-01-02 10:30:52.751019+00', 'test', 'test@example.invalid', '2024-01-01 00:00:00+00', 'test', 'test@example.invalid');
INSERT INTO sqitch.events VALUES ('deploy', 'b14779727543571c50d9f93dfa1bb9ac7fcaa51c', 'add_note', 'shop', '', '{}', '{}', '{}', '2027-01-02 10:30:52.757941+00', 'test', 'test@example.invalid', '2024-01-02 00:00:00+00', 'test', 'test@example.invalid');
INSERT INTO sqitch.events VALUES ('deploy', '5d4d3f2eaf2407403fdc02d034395b956f17ea0c', 'index_note', 'shop', '', '{}', '{}', '{}', '2027-01-02 10:30:53.552004+00', 'test', 'test@example.invalid', '2024-01-03 00:00:00+00', 'test', 'test@example.invalid');
INSERT INTO sqitch.projects VALUES ('shop', NULL, '2027-01-02 10:30:52.744002+00', 'test', 'test@example.invalid');
INSERT INTO sqitch.releases VALUES (1.1, '2027-01-02 10:30:52.742958+00', 'test', 'test@example.invalid');
ALTER TABLE ONLY sqitch.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (change_id);
ALTER TABLE ONLY sqitch.changes
    ADD CONSTRAINT changes_project_script_hash_key UNIQUE (project, script_hash);
ALTER TABLE ONLY sqitch.dependencies
    ADD CONSTRAINT dependencies_pkey PRIMARY KEY (change_id, dependency);
ALTER TABLE ONLY sqitch.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (change_id, committed_at);
ALTER TABLE ONLY sqitch.projects
    ADD CONSTRAINT projects_pkey PRIMARY KEY (project);
ALTER TABLE ONLY sqitch.projects
    ADD CONSTRAINT projects_uri_key UNIQUE (uri);
ALTER TABLE ONLY sqitch.releases
    ADD CONSTRAINT releases_pkey PRIMARY KEY (version);
ALTER TABLE ONLY sqitch.tags
    ADD CONSTRAINT tags_pkey PRIMARY KEY (tag_id);
ALTER TABLE ONLY sqitch.tags
    ADD CONSTRAINT tags_project_tag_key UNIQUE (project, tag);
ALTER TABLE ONLY sqitch.changes
    ADD CONSTRAINT changes_project_fkey FOREIGN KEY (project) REFERENCES sqitch.projects(project) ON UPDATE CASCADE;
ALTER TABLE ONLY sqitch.dependencies
    ADD CONSTRAINT dependencies_change_id_fkey FOREIGN KEY (change_id) REFERENCES sqitch.changes(change_id) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY sqitch.dependencies
    ADD CONSTRAINT dependencies_dependency_id_fkey FOREIGN KEY (dependency_id) REFERENCES sqitch.changes(change_id) ON UPDATE CASCADE;
ALTER TABLE ONLY sqitch.events
    ADD CONSTRAINT events_project_fkey FOREIGN KEY (project) REFERENCES sqitch.projects(project) ON UPDATE CASCADE;
ALTER TABLE ONLY sqitch.tags
    ADD CONSTRAINT tags_change_id_fkey FOREIGN KEY (change_id) REFERENCES sqitch.changes(change_id) ON UPDATE CASCADE;
ALTER TABLE ONLY sqitch.tags
    ADD CONSTRAINT tags_project_fkey FOREIGN KEY (project) REFERENCES sqitch.projects(project) ON UPDATE CASCADE;
