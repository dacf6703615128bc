-- What each object, of the catalog $1 and the oid $2, refers to outside its own table $3.
SELECT (position - 1)::int4, d.refclassid, d.refobjid, d.refobjsubid
FROM unnest($1, $2, $3) WITH ORDINALITY AS asked (catalog, object, host, position),
     LATERAL (SELECT * FROM pg_depend WHERE classid = catalog AND objid = object AND refobjid <> host OFFSET 0) d
