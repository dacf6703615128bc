-- What each object, of the catalog $1 and the oid $2, refers to, other than the columns of its own table $3.
WITH asked AS MATERIALIZED (SELECT * FROM unnest($1, $2, $3) WITH ORDINALITY AS asked (catalog, object, own_relation, position)),
found (position, own_relation, catalog, oid, part, is_normal) AS (
  SELECT position, own_relation, d.*
  FROM asked, LATERAL (SELECT refclassid, refobjid, refobjsubid, deptype = 'n' FROM pg_depend
                       WHERE classid = catalog AND objid = object OFFSET 0) d
  UNION ALL
  -- Those of an exclusion constraint's expressions are recorded for its index.
  SELECT position, own_relation, d.*, true
  FROM asked, LATERAL (SELECT conindid FROM pg_constraint WHERE oid = object AND contype = 'x' OFFSET 0) k,
       LATERAL (SELECT refclassid, refobjid, refobjsubid FROM pg_depend
                WHERE classid = 'pg_class'::regclass AND objid = conindid AND deptype = 'n' OFFSET 0) d
  WHERE catalog = 'pg_constraint'::regclass
  UNION ALL
  -- The rest are named in a definition, although PostgreSQL records the dependency the other way round, or not at all.
  SELECT position, own_relation, 'pg_class'::regclass, inhrelid, 0, true
  FROM asked, LATERAL (SELECT FROM pg_class WHERE oid = object AND relkind IN ('r', 'f') AND relhassubclass OFFSET 0) parent,
       LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = object OFFSET 0) child
  WHERE catalog = 'pg_class'::regclass
  UNION ALL
  SELECT position, own_relation, named.*, 0, true
  FROM asked,
       LATERAL (SELECT 'pg_type'::regclass, rngmultitypid FROM pg_range WHERE catalog = 'pg_type'::regclass AND rngtypid = object
                UNION ALL SELECT 'pg_operator', unnest(array_remove(ARRAY[oprcom, oprnegate], 0::oid)) FROM pg_operator
                          WHERE catalog = 'pg_operator'::regclass AND oid = object
                UNION ALL SELECT 'pg_operator', amopopr FROM pg_amop WHERE catalog = 'pg_opfamily'::regclass AND amopfamily = object
                UNION ALL SELECT 'pg_proc', amproc FROM pg_amproc WHERE catalog = 'pg_opfamily'::regclass AND amprocfamily = object
                OFFSET 0) named
  WHERE catalog IN ('pg_type'::regclass, 'pg_operator'::regclass, 'pg_opfamily'::regclass))
SELECT (position - 1)::int4, catalog::oid, oid::oid, part FROM found WHERE oid <> own_relation OR (part = 0 AND is_normal)
