-- Follows links.sql. The updates and deletes that PostgreSQL refuses on the tables of the schemas $1, because a
-- publication cannot tell which row was changed. It locks no user table, as pg_publication_tables would.
holder AS MATERIALIZED (
  SELECT c.oid, c.relreplident = 'f' AS is_full,
         coalesce(p.root_name, format('%I.%I', (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace), c.relname)) AS name,
         -- A partition is published with any table above it.
         c.oid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(c.oid) WHERE c.relispartition) AS lineage,
         ARRAY(SELECT attname FROM pg_index, pg_attribute
               WHERE indrelid = c.oid AND indisvalid AND indimmediate
                 AND CASE c.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END
                 AND attrelid = c.oid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])) AS identity
  FROM pg_class c LEFT JOIN partition p USING (oid)
  WHERE EXISTS (SELECT FROM pg_publication WHERE pubupdate OR pubdelete)
    AND c.oid = ANY (ARRAY(SELECT oid FROM sliced)) AND c.relkind = 'r' AND c.relpersistence = 'p'),
unpublishable ("table", action, publication) AS (
  SELECT DISTINCT h.name, action, b.pubname::text
  FROM holder h CROSS JOIN pg_publication b
  LEFT JOIN pg_publication_rel r ON r.prpubid = b.oid AND r.prrelid = ANY (h.lineage),
  LATERAL (SELECT ARRAY(SELECT attname FROM regexp_matches(r.prqual::text, ':varattno (\d+)', 'g') used, pg_attribute
                        WHERE attrelid = r.prrelid AND attnum = used[1]::int) AS filtered_by,
                  ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = r.prrelid AND attnum = ANY (r.prattrs)) AS listed,
                  -- From 18, a generated column is part of the identity, but is published only on request.
                  coalesce(to_jsonb(b) ->> 'pubgencols' <> 's', false) AND r.prattrs IS NULL AND EXISTS (
                    SELECT FROM pg_attribute WHERE attrelid = h.oid AND attgenerated <> '' AND NOT attisdropped
                                               AND (h.is_full OR attname = ANY (h.identity))) AS lacks_generated) columns,
  unnest(ARRAY[CASE WHEN b.pubupdate THEN 'UPDATE' END, CASE WHEN b.pubdelete THEN 'DELETE' END]) action
  WHERE action IS NOT NULL
    AND (b.puballtables OR r.oid IS NOT NULL OR EXISTS (
           SELECT FROM pg_publication_namespace JOIN pg_class c ON c.relnamespace = pnnspid
           WHERE pnpubid = b.oid AND c.oid = ANY (h.lineage)))
    AND (lacks_generated OR CASE WHEN h.is_full THEN r.prattrs IS NOT NULL
         ELSE h.identity = '{}' OR NOT filtered_by <@ h.identity OR (r.prattrs IS NOT NULL AND NOT h.identity <@ listed) END))

SELECT row_to_json(unpublishable) FROM unpublishable
