-- Follows links.sql, and is followed by securables.sql. The grants on the relations $2, and on their columns.
-- A partition of a table that is not contracted is in routes/read.sql.
relation AS MATERIALIZED (
  SELECT c.oid, c.relkind, c.relnamespace, c.relowner, c.relacl,
         CASE WHEN p.is_contracted THEN jsonb_build_object('route', 'partition', 'root', p.root_name, 'root_schema', p.root_schema)
              ELSE '{"route": "direct"}' END AS route
  FROM pg_class c LEFT JOIN partition p USING (oid)
  WHERE c.oid = ANY ($2) AND c.relkind IN ('r', 'p', 'f', 'v', 'm', 'S') AND coalesce(p.is_contracted, true)),
securable (route, kind, catalog, oid, name, column_name, namespace, owner, acl, initial) AS (
  SELECT route, CASE relkind WHEN 'S' THEN 'sequence' ELSE 'table' END, 'pg_class'::regclass::oid, oid, oid::regclass::text, NULL::text,
         relnamespace, relowner, coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)),
         NULL::aclitem[]
  FROM relation
  UNION ALL
  SELECT r.route, 'column', 'pg_class'::regclass, r.oid, r.oid::regclass::text, a.attname, r.relnamespace, NULL, a.attacl, NULL
  FROM pg_attribute a JOIN relation r ON r.oid = a.attrelid
  WHERE a.attrelid = ANY ($2) AND a.attacl IS NOT NULL AND NOT a.attisdropped),
