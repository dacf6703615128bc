-- Whatever could become a way in, wherever it is, in the form that sql/fingerprint.sql describes: any view, any table
-- with a rule, and any routine.
SELECT 'surroundings', 0::int8, sum(hash_record_extended(ROW(version), 2))
FROM (SELECT unnest(ARRAY[version, relation_version]) FROM rule) watched (version)
UNION ALL
-- The same pass over pg_proc covers the built-in routines, on which any text may rest.
SELECT CASE WHEN is_built_in THEN 'foundation' ELSE 'surroundings' END, 0, digest
FROM (SELECT oid < 16384 OR pronamespace = 'pg_catalog'::regnamespace, sum(hash_record_extended(ROW(xmin), 3))
      FROM pg_proc WHERE oid < 16384 OR NOT pg_is_other_temp_schema(pronamespace) GROUP BY 1) routine (is_built_in, digest)
