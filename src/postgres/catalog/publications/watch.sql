-- The rows that read.sql reads, besides those of the tables, in the form that sql/fingerprint.sql describes.
SELECT 'publications', 0::int8, sum(hash_record_extended(ROW(version), 5))
FROM (          SELECT xmin FROM pg_publication
      UNION ALL SELECT xmin FROM pg_publication_namespace
      UNION ALL SELECT xmin FROM pg_publication_rel) watched (version)
