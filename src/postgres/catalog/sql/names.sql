-- The name of each thing of the catalog $1, the oid $2 and the column $3; an enum's comes with its labels.
-- Renaming one changes the text of whatever mentions it, without touching that one's rows.
SELECT concat((pg_identify_object(catalog, object, part)).identity,
              CASE WHEN catalog = 'pg_type'::regclass THEN ARRAY(
                SELECT enumlabel FROM pg_type t JOIN pg_enum ON enumtypid IN (t.oid, t.typelem)
                WHERE t.oid = object ORDER BY enumsortorder) END)
FROM unnest($1, $2, $3) WITH ORDINALITY AS asked (catalog, object, part, position)
ORDER BY position
