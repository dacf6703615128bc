-- What each object, of the catalog $1 and the oid $2, refers to, other than the columns of its own table $3.
SELECT (position - 1)::int4, d.refclassid, d.refobjid, d.refobjsubid
FROM unnest($1, $2, $3) WITH ORDINALITY AS asked (catalog, object, own_relation, position),
     LATERAL (SELECT refclassid, refobjid, refobjsubid, deptype FROM pg_depend WHERE classid = catalog AND objid = object
              UNION ALL
              -- Those of an exclusion constraint's expressions are recorded for its index.
              SELECT refclassid, refobjid, refobjsubid, deptype FROM pg_depend
              WHERE catalog = 'pg_constraint'::regclass AND classid = 'pg_class'::regclass AND deptype = 'n'
                AND objid = (SELECT conindid FROM pg_constraint WHERE oid = object AND contype = 'x')
              UNION ALL
              -- These are named in a definition, although PostgreSQL records the dependency the other way round, or not at all.
              SELECT named.catalog, named.oid, 0, 'n'
              FROM (SELECT 'pg_class'::regclass, inhrelid FROM pg_inherits
                    WHERE catalog = 'pg_class'::regclass AND inhparent = object
                      AND (SELECT relkind IN ('r', 'f') AND relhassubclass FROM pg_class WHERE oid = object)
                    UNION ALL SELECT 'pg_type', rngmultitypid FROM pg_range WHERE catalog = 'pg_type'::regclass AND rngtypid = object
                    UNION ALL SELECT 'pg_operator', unnest(array_remove(ARRAY[oprcom, oprnegate], 0::oid)) FROM pg_operator
                              WHERE catalog = 'pg_operator'::regclass AND oid = object
                    UNION ALL SELECT 'pg_operator', amopopr FROM pg_amop WHERE catalog = 'pg_opfamily'::regclass AND amopfamily = object
                    UNION ALL SELECT 'pg_proc', amproc FROM pg_amproc WHERE catalog = 'pg_opfamily'::regclass AND amprocfamily = object
                   ) named (catalog, oid)
              OFFSET 0) d
WHERE d.refobjid <> own_relation OR (d.refobjsubid = 0 AND d.deptype = 'n')
