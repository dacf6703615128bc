-- Follows links.sql and members.sql. What each kind's watch.sql starts from, for the schemas $1.
--
-- Relations are hashed in slices, so that a change costs a reading of its slice alone. Those made together have
-- neighbouring oids, and so are neighbours in every index of the catalogs. Slice -1 has all that is not a relation.
members AS MATERIALIZED (
  SELECT ARRAY(SELECT objid FROM member WHERE classid = 'pg_type'::regclass) AS types,
         ARRAY(SELECT objid FROM member WHERE classid = 'pg_proc'::regclass) AS routines),
placed (oid, slice) AS MATERIALIZED (
  SELECT oid, (oid::int8 / 512 % 256)::int4 FROM sliced
  UNION ALL SELECT typrelid, -1 FROM pg_type WHERE oid = ANY ((SELECT types FROM members)::oid[]) AND typrelid <> 0),
slices (slice, relations) AS MATERIALIZED (SELECT slice, array_agg(oid) FROM placed GROUP BY slice),
-- The rules of every view and table, wherever it is. Users' oids start at 16384.
rule AS MATERIALIZED (
  SELECT w.ev_class, w.xmin AS version, c.xmin AS relation_version
  FROM pg_rewrite w, LATERAL (SELECT xmin FROM pg_class WHERE oid = w.ev_class AND relpersistence <> 't' OFFSET 0) c
  WHERE w.oid >= 16384),
