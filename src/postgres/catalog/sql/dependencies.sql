-- What each object, of the catalog $1 and the oid $2, refers to, other than the columns of its own table $3.
SELECT (position - 1)::int4, d.refclassid, d.refobjid, d.refobjsubid
FROM unnest($1, $2, $3) WITH ORDINALITY AS asked (catalog, object, host, position),
     LATERAL (SELECT * FROM pg_depend WHERE classid = catalog AND objid = object
              UNION ALL
              -- Those of an exclusion constraint's expressions are recorded for its index.
              SELECT * FROM pg_depend
              WHERE catalog = 'pg_constraint'::regclass AND classid = 'pg_class'::regclass AND deptype = 'n'
                AND objid = (SELECT conindid FROM pg_constraint WHERE oid = object AND contype = 'x')
              OFFSET 0) d
WHERE d.refobjid <> host OR (d.refobjsubid = 0 AND d.deptype = 'n')
