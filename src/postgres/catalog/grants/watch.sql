-- The access lists that are in no row which another kind watches, in the form that sql/fingerprint.sql describes.
SELECT 'surroundings', 0::int8, sum(hash_record_extended(ROW(version), 1))
FROM (          SELECT xmin FROM pg_attribute WHERE attrelid < 16384 AND attacl IS NOT NULL
      UNION ALL SELECT xmin FROM pg_init_privs
      UNION ALL SELECT xmin FROM pg_namespace
      UNION ALL SELECT xmin FROM pg_parameter_acl) watched (version)
