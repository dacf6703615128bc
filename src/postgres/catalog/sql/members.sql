-- What is in the schemas $1, other than relations, by catalog and oid. The readers and the fingerprint both start from it.
member AS MATERIALIZED (
  SELECT d.classid, d.objid, n.nspname::text AS schema
  FROM pg_namespace n
  JOIN pg_depend d ON d.refclassid = 'pg_namespace'::regclass AND d.refobjid = n.oid AND d.deptype = 'n'
  WHERE n.nspname = ANY ($1::name[]) AND d.classid <> 'pg_class'::regclass
    AND NOT EXISTS (
      SELECT FROM pg_depend whole
      WHERE whole.classid = d.classid AND whole.objid = d.objid
        -- An extension's members are its own, and a range's constructors and multirange come with it.
        AND (whole.deptype IN ('e', 'i')
             -- Partitions are data, and so are the statistics that `LIKE ... INCLUDING ALL` gives them.
             OR (d.classid = 'pg_statistic_ext'::regclass AND whole.refclassid = 'pg_class'::regclass
                 AND (SELECT relispartition FROM pg_class WHERE oid = whole.refobjid)))
      OFFSET 0)),
