-- A digest of the versions of the rows that belong to some objects: the relations $1, the types $2, the routines $3,
-- the constraints $4 and the schemas $5. The fingerprint takes the catalogs of all other kinds of object whole.
SELECT coalesce(sum(hash_record_extended(ROW(version), 0)), 0)::text
FROM (          SELECT xmin FROM pg_class WHERE oid = ANY ($1)
      UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = ANY ($1)
      UNION ALL SELECT xmin FROM pg_inherits WHERE inhrelid = ANY ($1)
      UNION ALL SELECT xmin FROM pg_type WHERE oid = ANY ($2)
      UNION ALL SELECT xmin FROM pg_enum WHERE enumtypid = ANY ($2)
      UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = ANY (ARRAY(SELECT typrelid FROM pg_type WHERE oid = ANY ($2)))
      UNION ALL SELECT xmin FROM pg_proc WHERE oid = ANY ($3)
      UNION ALL SELECT xmin FROM pg_constraint WHERE oid = ANY ($4)
      UNION ALL SELECT xmin FROM pg_namespace WHERE oid = ANY ($5)) watched (version)
