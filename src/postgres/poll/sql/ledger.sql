-- What a SELECT from the table $2 of the schema $1 would meet, found out without an error in PostgreSQL's log.
-- There is no row if there is no such schema. The fifth column changes whenever a SELECT that failed might now succeed.
SELECT has_schema_privilege(n.oid, 'USAGE'),
       c.oid IS NOT NULL,
       has_any_column_privilege(c.oid, 'SELECT'),
       locks.holders IS NOT NULL,
       concat_ws(' ', pg_postmaster_start_time(), current_database(), n.xmin, c.oid, c.xmin, locks.holders,
                 ARRAY(SELECT (xmin, has_column_privilege(attrelid, attnum, 'SELECT')) FROM pg_attribute
                       WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
                 -- A view or a partitioned table rests on other relations, so any commit may mend it.
                 CASE WHEN c.relkind <> 'r' THEN pg_current_snapshot() END),
       row_security_active(c.oid)
FROM pg_namespace n
LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = $2::name,
LATERAL (
  SELECT string_agg(DISTINCT virtualtransaction, ',') AS holders FROM pg_locks
  WHERE c.oid IS NOT NULL AND locktype = 'relation' AND mode = 'AccessExclusiveLock'
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND (relation = c.oid OR relation IN (SELECT indexrelid FROM pg_index WHERE indrelid = c.oid))) locks
WHERE n.nspname = $1::name
