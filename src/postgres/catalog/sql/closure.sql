-- The objects of the catalogs $1 and the oids $2, with all that their names are made from: a schema, a routine's
-- argument types, an array's element. It follows what PostgreSQL records that each depends on. A relation's
-- columns are left out, since their types are no part of any name.
WITH RECURSIVE object (catalog, oid) AS (
  SELECT * FROM unnest($1, $2)
  UNION
  SELECT d.refclassid, d.refobjid
  FROM object, LATERAL (SELECT refclassid, refobjid FROM pg_depend WHERE classid = catalog AND objid = oid AND objsubid = 0 OFFSET 0) d)
SELECT catalog, oid FROM object
