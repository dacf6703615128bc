-- Digests of the versions of catalog rows. It locks no user table. A change means "read again", and never "not ready":
-- VACUUM FULL moves the versions too.
--
-- `version` is the union of every kind's watch.sql. Each of those gives rows of a part, a key and a digest:
--   'slice' with a slice's number, or 'relation' with an oid, which counts only if that relation is in a slice;
--   'objects', 'foundation' or 'surroundings', with the key 0. fingerprint.rs says what those are;
--   'namesakes' or 'publications', which are more of the surroundings, and are there only if some exist;
--   'has_partitions', which says only by being there that some exist.
-- A catalog is taken whole unless it grows with the number of tables. Of those that do, the kinds take the rows that
-- belong to the schemas, and watched.sql takes those of whatever else a reading came across.
-- Each array that is hashed is in a stated order, so that no digest depends on the plan.
SELECT 'slice', slice, relations, '' FROM slices
UNION ALL
SELECT CASE part WHEN 'relation' THEN 'slice' ELSE part END, coalesce(p.slice, key::int4), '{}', sum(digest)::text
FROM version LEFT JOIN placed p ON part = 'relation' AND p.oid::int8 = key
WHERE (part = 'relation') = (p.oid IS NOT NULL) AND digest IS NOT NULL
GROUP BY 1, 2
