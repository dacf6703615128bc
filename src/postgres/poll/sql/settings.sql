-- The server-wide values only: rules for a role or a database are read from the catalog.
SELECT coalesce(jsonb_object_agg(name, setting), '{}')
FROM pg_show_all_settings()
WHERE name IN ('default_transaction_read_only', 'session_replication_role', 'synchronous_commit')
  AND source IN ('configuration file', 'command line', 'environment variable')
