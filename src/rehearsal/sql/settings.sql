-- The statements that give the database $1 the settings of this one, and of the roles in the JSON list $2. Each is set in
-- that database alone, so a role that the other server already has is not changed elsewhere. Only what bears on a verdict
-- is copied: other settings can hold secrets, or name things that the other server lacks.
SELECT CASE name
         -- A path given as one literal would be taken for one schema.
         WHEN 'search_path' THEN format('SELECT pg_catalog.set_config(%L, %L, true); %s SET search_path FROM CURRENT',
                                        name, value, target)
         ELSE format('%s SET %I = %L', target, name, value)
       END
FROM pg_db_role_setting s
LEFT JOIN pg_roles r ON r.oid = s.setrole,
unnest(s.setconfig) AS setting,
LATERAL (SELECT split_part(setting, '=', 1), substr(setting, strpos(setting, '=') + 1),
                CASE s.setrole WHEN 0 THEN format('ALTER DATABASE %I', $1)
                               ELSE format('ALTER ROLE %I IN DATABASE %I', r.rolname, $1) END) AS part(name, value, target)
WHERE s.setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
  AND (s.setrole = 0 OR $2::jsonb ? r.rolname::text)
  AND name IN ('search_path', 'role', 'row_security', 'session_replication_role', 'default_transaction_read_only')
-- A setting for this database outranks one for all, so it comes later.
ORDER BY s.setdatabase
