-- The rows that read.sql reads, in the form that sql/fingerprint.sql describes.
SELECT 'slice', slice::int8, hash_array_extended(ARRAY[
         hash_array_extended(ARRAY(SELECT xmin FROM pg_class WHERE oid = ANY (relations) ORDER BY oid), 0),
         hash_array_extended(ARRAY(SELECT xmin FROM pg_inherits WHERE inhrelid = ANY (relations) ORDER BY inhrelid, inhseqno), 0),
         hash_array_extended(ARRAY(SELECT xmin FROM pg_sequence WHERE seqrelid = ANY (relations) ORDER BY seqrelid), 0)], 0)
FROM slices
UNION ALL
-- These rows are too rare to look up slice by slice.
SELECT 'relation', oid::int8, hash_record_extended(ROW(oid, version), 0)
FROM (          SELECT tgrelid, version FROM trigger
      UNION ALL SELECT ev_class, version FROM rule
      UNION ALL SELECT polrelid, xmin FROM pg_policy
      UNION ALL SELECT ftrelid, xmin FROM pg_foreign_table
      UNION ALL SELECT partrelid, xmin FROM pg_partitioned_table
      -- A table lists the children that inherit from it, but not its partitions, and says which lack its keys.
      UNION ALL SELECT inhparent, unnest(xmin || ARRAY(SELECT xmin FROM pg_index WHERE indrelid = inhrelid AND indisunique))
                FROM pg_inherits
                WHERE inhparent = ANY (ARRAY(SELECT unnest(relations) FROM own EXCEPT SELECT partrelid FROM pg_partitioned_table))
     ) rare (oid, version)
-- Each fact from links.sql has a seed of its own, so that two facts about one oid differ.
UNION ALL SELECT 'relation', oid::int8, hash_record_extended(ROW(oid), 2) FROM extension_member
UNION ALL SELECT 'relation', (SELECT tgrelid::int8 FROM pg_trigger WHERE oid = s.oid), hash_record_extended(s, 3) FROM silenced s
