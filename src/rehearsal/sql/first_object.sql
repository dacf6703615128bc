-- Something that a new database would not have, if there is anything. An extension does not count, since a template may
-- bring one. The objects that initdb makes have ids below 16384.
SELECT pg_catalog.pg_describe_object(classid, objid, 0)
FROM (SELECT tableoid, oid FROM pg_catalog.pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
      UNION ALL SELECT tableoid, oid FROM pg_catalog.pg_proc
      UNION ALL SELECT tableoid, oid FROM pg_catalog.pg_type WHERE typtype IN ('d', 'e', 'r')
      UNION ALL SELECT tableoid, oid FROM pg_catalog.pg_namespace WHERE nspname !~ '^(pg_|public$)') AS object(classid, objid)
WHERE objid >= 16384
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend d
                  WHERE d.classid = object.classid AND d.objid = object.objid AND d.deptype IN ('e', 'i'))
LIMIT 1
