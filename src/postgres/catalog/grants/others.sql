-- Follows members.sql, and is followed by securables.sql. The grants on the schemas' other objects, on every
-- schema, on the routines that are closed to PUBLIC, and on the server as a whole.
database AS (SELECT tableoid, * FROM pg_database WHERE datname = current_database()),
-- What initdb or an extension granted on its own objects is no one's doing. Only what was added to it counts.
system (kind, catalog, oid, name, column_name, acl, initial) AS (
  SELECT 'routine', p.tableoid, p.oid, p.oid::regprocedure::text, NULL, p.proacl, i.initprivs
  FROM pg_init_privs i JOIN pg_proc p ON i.classoid = 'pg_proc'::regclass AND p.oid = i.objoid
  WHERE p.proacl <> i.initprivs
  UNION ALL
  SELECT 'table', c.tableoid, c.oid, c.oid::regclass::text, NULL, c.relacl, i.initprivs
  FROM pg_class c LEFT JOIN pg_init_privs i ON i.classoid = 'pg_class'::regclass AND i.objoid = c.oid AND i.objsubid = 0
  WHERE c.oid < 16384 AND c.relnamespace = 'pg_catalog'::regnamespace AND c.relacl IS DISTINCT FROM i.initprivs
  UNION ALL
  SELECT 'column', c.tableoid, c.oid, a.attrelid::regclass::text, a.attname::text, a.attacl,
         ARRAY(SELECT unnest(initprivs) FROM pg_init_privs
               WHERE classoid = 'pg_class'::regclass AND objoid = a.attrelid AND objsubid IN (0, a.attnum))
  FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
  WHERE a.attrelid < 16384 AND c.relnamespace = 'pg_catalog'::regnamespace AND a.attacl IS NOT NULL),
securable (route, kind, catalog, oid, name, column_name, namespace, owner, acl, initial) AS (
  SELECT '{"route": "direct"}'::jsonb, 'routine', p.tableoid, p.oid, p.oid::regprocedure::text, NULL::text, p.pronamespace, p.proowner,
         coalesce(p.proacl, acldefault('f', p.proowner)), NULL::aclitem[]
  FROM member m JOIN pg_proc p ON m.classid = 'pg_proc'::regclass AND p.oid = m.objid
  UNION ALL
  SELECT '{"route": "direct"}', 'type', t.tableoid, t.oid, t.oid::regtype::text, NULL, t.typnamespace, t.typowner,
         CASE WHEN t.typisdefined THEN coalesce(t.typacl, acldefault('T', t.typowner)) END, NULL
  FROM member m JOIN pg_type t ON m.classid = 'pg_type'::regclass AND t.oid = m.objid
  -- A default or a constraint can call a routine of any schema or extension. One that is not listed is open to all.
  UNION ALL
  SELECT '{"route": "closed"}', 'routine', p.tableoid, p.oid, p.oid::regprocedure::text, NULL, p.pronamespace, NULL, p.proacl, NULL
  FROM pg_proc p
  WHERE p.oid >= 16384 AND p.proacl IS NOT NULL AND NOT pg_is_other_temp_schema(p.pronamespace)
    AND NOT EXISTS (SELECT FROM aclexplode(nullif(p.proacl, '{}')) WHERE grantee = 0)
    AND p.oid NOT IN (SELECT objid FROM member WHERE classid = 'pg_proc'::regclass)
  -- Every schema, to tell which ways in can be named.
  UNION ALL
  SELECT '{"route": "direct"}', 'schema', tableoid, oid, format('%I', nspname), NULL, oid, nspowner,
         coalesce(nspacl, acldefault('n', nspowner)), NULL
  FROM pg_namespace WHERE nspname !~ '^pg_(toast|temp)'
  -- Things that have an owner but no grants.
  UNION ALL
  SELECT '{"route": "direct"}', NULL, m.classid, m.objid,
         (SELECT type || ' ' || identity FROM pg_identify_object(m.classid, m.objid, 0)), NULL,
         (SELECT oid FROM pg_namespace WHERE nspname = m.schema), s.refobjid, NULL, NULL
  FROM member m JOIN pg_shdepend s ON s.dbid = (SELECT oid FROM database) AND s.classid = m.classid AND s.objid = m.objid
  WHERE s.deptype = 'o' AND m.classid NOT IN ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_type'::regclass)
  UNION ALL
  SELECT '{"route": "server_wide"}', kind, catalog, oid, name, column_name, NULL, owner, acl, initial
  FROM (
    SELECT 'database', tableoid, oid, 'current', NULL, datdba, coalesce(datacl, acldefault('d', datdba)), NULL::aclitem[] FROM database
    UNION ALL SELECT 'parameter', tableoid, oid, parname, NULL, NULL, paracl, NULL FROM pg_parameter_acl
    UNION ALL SELECT 'foreign_server', tableoid, oid, format('%I', srvname), NULL, NULL, coalesce(srvacl, acldefault('S', srvowner)), NULL
              FROM pg_foreign_server
    UNION ALL SELECT 'foreign_data_wrapper', tableoid, oid, format('%I', fdwname), NULL, NULL, fdwacl, NULL FROM pg_foreign_data_wrapper
    UNION ALL SELECT kind, catalog, oid, name, column_name, NULL, acl, initial FROM system
  ) wide (kind, catalog, oid, name, column_name, owner, acl, initial)),
