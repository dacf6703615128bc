-- Follows links.sql. A row for each of the relations $2 that is a partition and holds rows, and one for each thing that it
-- has of its own: see row.rs. These go by the table's name, so that all of its partitions share their texts.
leaf AS MATERIALIZED (
  SELECT p.oid, p.oid::regclass::text AS name, p.root_name, p.root_schema
  FROM partition p JOIN pg_class c USING (oid) WHERE c.oid = ANY ($2) AND c.relkind = 'r' AND p.is_contracted)

SELECT row_to_json(row), found.catalog::oid, found.oid, l.oid,
       sha256(textsend(found.raw || ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = l.oid AND attnum > 0 ORDER BY attnum)::text))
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
  SELECT 'constraint', jsonb_build_object('form', 'constraint', 'triggers_disabled', k.oid IN (SELECT oid FROM unenforced)),
         'pg_constraint', k.oid,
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
  SELECT l.root_schema AS schema, 'table' AS kind, l.root_name AS name, l.name AS leaf, found.part_kind, found.attributes,
         CASE WHEN found.oid IS NOT NULL THEN 'sql' END AS deparsed) row
