-- A row for each partition of the tables $1 that holds rows, and for what it has of its own: see row.rs.
-- These go by the table's name and not by their own, so that all of its partitions share their texts.
WITH RECURSIVE
descendant (oid, root) AS (
  SELECT inhrelid, inhparent FROM pg_inherits WHERE inhparent = ANY ($1)
  UNION ALL SELECT inhrelid, d.root FROM descendant d JOIN pg_inherits ON inhparent = d.oid),
leaf AS MATERIALIZED (
  SELECT d.oid, d.oid::regclass::text AS name, d.root
  FROM descendant d WHERE (SELECT relkind FROM pg_class WHERE oid = d.oid) = 'r')

SELECT row_to_json(row), found.catalog::oid, found.oid, l.oid,
       sha256(convert_to(found.raw || ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = l.oid AND attnum > 0 ORDER BY attnum)::text, 'UTF8'))
FROM leaf l,
LATERAL (
  WITH index AS (
    SELECT i.indexrelid, i.indisunique, i.indisvalid, c.relispartition,
           regexp_replace(concat_ws('|', c.relam, i.indisunique, i.indnullsnotdistinct, i.indnkeyatts, i.indkey, i.indclass,
                                    i.indcollation, i.indoption, i.indexprs, i.indpred), ' :location -?\d+', '', 'g') AS shape
    FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = l.oid AND NOT c.relispartition)
  SELECT NULL, '{}'::jsonb, NULL::regclass, NULL::oid, NULL
  UNION ALL
  SELECT 'index', jsonb_build_object('form', 'index', 'unique', i.indisunique), 'pg_class', i.indexrelid, i.shape
  FROM index i
  WHERE i.indisvalid
    AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = l.oid AND conindid = i.indexrelid AND contype IN ('p', 'u', 'x'))
  UNION ALL
  SELECT 'constraint', '{"form": "constraint"}', 'pg_constraint', k.oid,
         concat(to_jsonb(k) - '{oid,conname,connamespace,conrelid,conindid}'::text[],
                (SELECT shape FROM index WHERE indexrelid = k.conindid AND k.contype <> 'f'))
  FROM pg_constraint k
  WHERE k.conrelid = l.oid AND k.contype NOT IN ('n', 't') AND k.conparentid = 0 AND k.coninhcount = 0
    -- A CHECK on the partition key alone restates the bounds, which are data.
    AND (k.contype <> 'c' OR EXISTS (
      SELECT attname FROM pg_attribute WHERE attrelid = l.oid AND attnum = ANY (k.conkey)
      EXCEPT
      SELECT attname FROM pg_inherits JOIN pg_partitioned_table ON partrelid = inhparent
      JOIN pg_attribute ON attrelid = inhparent AND attnum = ANY (partattrs) WHERE inhrelid = l.oid))
) found (part_kind, attributes, catalog, oid, raw),
LATERAL (
  SELECT (SELECT nspname FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid WHERE c.oid = l.root) AS schema,
         'table' AS kind, l.root::regclass::text AS name, l.name AS leaf, found.part_kind, found.attributes,
         CASE WHEN found.oid IS NOT NULL THEN 'sql' END AS deparsed) row
