-- Follows links.sql. A row for each of the relations $2 that is a partition, and one for each thing that it
-- has of its own: see row.rs. These go by the table's name, so that all of its partitions share their texts.
listed AS MATERIALIZED (
  SELECT p.oid, p.oid::regclass::text AS name, p.root_name, p.root_schema, c.relkind = 'r' AS is_leaf, c.relpartbound::text AS bound
  FROM partition p JOIN pg_class c USING (oid) WHERE c.oid = ANY ($2) AND p.is_contracted)

SELECT row_to_json(row), found.catalog::oid, found.oid, l.oid,
       sha256(textsend(found.raw || ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = l.oid AND attnum > 0 ORDER BY attnum)::text))
FROM listed l,
LATERAL (
  WITH index AS (
    SELECT i.indexrelid, i.indisunique, i.indisvalid, c.relispartition,
           regexp_replace(concat_ws('|', c.relam, i.indisunique, i.indnullsnotdistinct, i.indnkeyatts, i.indkey, i.indclass,
                                    i.indcollation, i.indoption, i.indexprs, i.indpred), ' :location -?\d+', '', 'g') AS shape
    FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = l.oid AND l.is_leaf AND NOT c.relispartition)
  SELECT NULL, NULL::text, '{}'::jsonb, NULL::regclass, NULL::oid, NULL
  UNION ALL
  SELECT 'index', NULL, jsonb_build_object('form', 'index', 'unique', i.indisunique), 'pg_class', i.indexrelid, i.shape
  FROM index i
  WHERE i.indisvalid
    AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = l.oid AND conindid = i.indexrelid AND contype IN ('p', 'u', 'x'))
  UNION ALL
  SELECT 'constraint', NULL, jsonb_build_object('form', 'constraint', 'triggers_disabled', k.oid IN (SELECT oid FROM unenforced)),
         'pg_constraint', k.oid,
         concat(to_jsonb(k) - '{oid,conname,connamespace,conrelid,conindid}'::text[],
                (SELECT shape FROM index WHERE indexrelid = k.conindid AND k.contype <> 'f'))
  FROM pg_constraint k
  WHERE k.conrelid = l.oid AND l.is_leaf AND k.contype NOT IN ('n', 't') AND k.conparentid = 0 AND k.coninhcount = 0
    -- A CHECK on the partition key alone restates the bounds, which are data.
    AND (k.contype <> 'c' OR EXISTS (
      SELECT attname FROM pg_attribute WHERE attrelid = l.oid AND attnum = ANY (k.conkey)
      EXCEPT
      SELECT attname FROM pg_inherits JOIN pg_partitioned_table ON partrelid = inhparent
      JOIN pg_attribute ON attrelid = inhparent AND attnum = ANY (partattrs) WHERE inhrelid = l.oid))
  UNION ALL
  SELECT 'trigger', t.tgname::text, '{"form": "trigger"}', 'pg_trigger', t.oid, t::text
  FROM pg_trigger t WHERE t.tgrelid = l.oid AND t.tgparentid = 0 AND NOT t.tgisinternal AND t.tgenabled IN ('O', 'A')
  UNION ALL
  SELECT 'rule', w.rulename::text, '{"form": "rule"}', 'pg_rewrite', w.oid, w::text
  FROM pg_rewrite w WHERE w.ev_class = l.oid AND w.ev_enabled IN ('O', 'A')
) found (part_kind, part, attributes, catalog, oid, raw),
LATERAL (
  SELECT l.root_schema AS schema, 'table' AS kind, l.root_name AS name, l.name AS partition_name,
         found.part_kind, found.part, found.attributes, CASE WHEN found.oid IS NOT NULL THEN 'sql' END AS deparsed,
         -- Printing a bound would lock the table, so its kind is taken from its stored form.
         (SELECT jsonb_build_object('parent', inhparent::regclass::text, 'is_leaf', l.is_leaf, 'bound', CASE
                   WHEN inhdetachpending THEN '"values"'
                   WHEN l.bound ~ ':is_default true' THEN '"default"'
                   WHEN l.bound ~ ':strategy h' THEN jsonb_build_object('hash', substring(l.bound, ':modulus (\d+)')::int)
                   ELSE '"values"' END)
          FROM pg_inherits WHERE inhrelid = l.oid AND found.oid IS NULL) AS partition) row
