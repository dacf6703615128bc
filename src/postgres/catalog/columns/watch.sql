-- The columns' rows, in the form that sql/fingerprint.sql describes. A default is written only with its column's row.
SELECT 'slice', slice::int8,
       hash_array_extended(ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = ANY (relations) ORDER BY attrelid, attnum), 1)
FROM slices
