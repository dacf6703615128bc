-- As JSON, the settings in the list $1 that hold in this database alone, or for every role. One for this database
-- outranks one for all, so it comes later.
SELECT json_build_object('role', r.rolname, 'setting', setting)::text
FROM pg_db_role_setting s
LEFT JOIN pg_roles r ON r.oid = s.setrole,
unnest(s.setconfig) AS setting
WHERE (s.setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database()) OR (s.setdatabase, s.setrole) = (0, 0))
  AND $1::jsonb ? split_part(setting, '=', 1)
ORDER BY s.setdatabase
