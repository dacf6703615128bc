-- Follows links.sql. The constraints of the relations $2, less constraint triggers. From 18, NOT NULL has a row too, which
-- matters only while it is not validated. `raw` is null for a key whose text follows from the other columns.
listed AS NOT MATERIALIZED (
  SELECT * FROM pg_constraint WHERE conrelid = ANY ($2) AND contype <> 't' AND (contype <> 'n' OR NOT convalidated))
SELECT k.conrelid, k.oid, k.conname, k.contype, k.conparentid <> 0, k.conkey, k.conindid, k.condeferrable, k.condeferred,
       k.confrelid, k.confkey, k.confupdtype, k.confdeltype,
       CASE WHEN k.contype = 'c' AND k.convalidated THEN concat(k.conbin, k.connoinherit)
            WHEN k.contype IN ('p', 'u')
              AND (SELECT indnatts = indnkeyatts AND NOT (indnullsnotdistinct OR indisexclusion) FROM pg_index WHERE indexrelid = k.conindid)
              THEN NULL
            WHEN k.contype = 'f' AND k.convalidated AND k.confmatchtype = 's' AND k.confdelsetcols IS NULL
              AND (SELECT NOT indisexclusion FROM pg_index WHERE indexrelid = k.conindid)
              THEN NULL
            ELSE k::text
       END AS raw,
       k.oid IN (SELECT oid FROM unenforced)
FROM listed k
