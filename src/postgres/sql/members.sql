-- The start of objects.sql and authority.sql: what is in the schemas $1, by catalog and oid.
WITH RECURSIVE
member AS MATERIALIZED (
  SELECT d.classid, d.objid, n.nspname::text AS schema
  FROM pg_namespace n
  JOIN pg_depend d ON d.refclassid = 'pg_namespace'::regclass AND d.refobjid = n.oid AND d.deptype = 'n'
  WHERE n.nspname = ANY ($1::name[])
    AND NOT EXISTS (
      -- An extension's members are its own, and a range's constructors and multirange come with it.
      SELECT FROM pg_depend whole
      WHERE whole.classid = d.classid AND whole.objid = d.objid
        AND (whole.deptype = 'e' OR (whole.deptype = 'i' AND d.classid <> 'pg_class'::regclass))
      OFFSET 0)
    -- Partitions are data, and so are the sequences and statistics that `LIKE ... INCLUDING ALL` gives them.
    AND NOT EXISTS (
      SELECT FROM pg_depend whole JOIN pg_class partition ON partition.oid = whole.refobjid
      WHERE whole.classid = d.classid AND whole.objid = d.objid AND whole.refclassid = 'pg_class'::regclass
        AND whole.refobjid <> d.objid AND whole.deptype IN ('a', 'i') AND partition.relispartition
        AND (whole.refobjsubid > 0 OR d.classid = 'pg_statistic_ext'::regclass)
      OFFSET 0)),
