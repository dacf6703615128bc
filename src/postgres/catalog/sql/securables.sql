-- The end of each query in grants/ and routes/. Most tables have the same grants, so a row names all that are alike.
-- It also says which objects those are, and in which schema, so that their rows can be watched.
-- It reads catalog columns only: has_table_privilege and its kin miss routes and ignore the snapshot.
-- PostgreSQL prints the oid in place of the name of an object that was dropped after the snapshot. That name is null here.
alike AS MATERIALIZED (
  SELECT array_agg(nullif(name, oid::text)) AS names, array_agg(oid) AS oids, route, kind, catalog, column_name, namespace, owner, acl, initial
  FROM securable GROUP BY route, kind, catalog, column_name, namespace, owner, acl, initial)

SELECT names, oids, catalog, namespace, route || jsonb_build_object(
  'kind', kind, 'column', column_name, 'owner', owner::int8,
  'schema', (SELECT nspname FROM pg_namespace WHERE oid = namespace),
  'grants', ARRAY(
    SELECT jsonb_build_object('grantee', g.grantee::int8, 'grantor', g.grantor::int8,
                              'action', g.privilege_type, 'grantable', g.is_grantable)
    FROM aclexplode(nullif(acl, '{}')) g
    WHERE g.privilege_type <> 'TEMPORARY'
      AND (initial IS NULL OR NOT EXISTS (SELECT FROM aclexplode(nullif(initial, '{}')) i
                                          WHERE i.privilege_type = g.privilege_type AND i.grantee IN (0, g.grantee)))))
FROM alike
