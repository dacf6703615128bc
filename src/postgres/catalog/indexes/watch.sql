-- The indexes' rows, in the form that sql/fingerprint.sql describes. An index's name and method are in pg_class.
SELECT 'slice', slice::int8, hash_array_extended(versions || ARRAY(SELECT xmin FROM pg_class WHERE oid = ANY (indexes) ORDER BY oid), 2)
FROM slices, LATERAL (SELECT array_agg(xmin) AS versions, array_agg(indexrelid) AS indexes
                      FROM (SELECT xmin, indexrelid FROM pg_index WHERE indrelid = ANY (relations) ORDER BY indexrelid) ordered) i
