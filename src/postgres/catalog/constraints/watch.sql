-- The constraints' rows, and which of them are not enforced, in the form that sql/fingerprint.sql describes.
SELECT 'slice', slice::int8,
       hash_array_extended(ARRAY(SELECT xmin FROM pg_constraint WHERE conrelid = ANY (relations) ORDER BY conrelid, contypid, conname), 3)
FROM slices
UNION ALL SELECT 'relation', (SELECT conrelid::int8 FROM pg_constraint WHERE oid = u.oid), hash_record_extended(u, 4) FROM unenforced u
