-- Followed by securables.sql. The grants on the relations $1, and on their columns. A partition's are in routes.sql.
WITH
relation AS MATERIALIZED (
  SELECT oid, relkind, relnamespace, relowner, relacl FROM pg_class WHERE oid = ANY ($1) AND NOT relispartition),
securable (route, kind, name, column_name, namespace, owner, acl, initial) AS (
  SELECT '{"route": "direct"}'::jsonb, CASE relkind WHEN 'S' THEN 'sequence' ELSE 'table' END, oid::regclass::text, NULL::text,
         relnamespace, relowner, coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)),
         NULL::aclitem[]
  FROM relation
  UNION ALL
  SELECT '{"route": "direct"}', 'column', c.oid::regclass::text, a.attname, c.relnamespace, NULL, a.attacl, NULL
  FROM pg_attribute a, LATERAL (SELECT oid, relnamespace FROM pg_class WHERE oid = a.attrelid AND NOT relispartition OFFSET 0) c
  WHERE a.attrelid = ANY ($1) AND a.attacl IS NOT NULL AND NOT a.attisdropped),
