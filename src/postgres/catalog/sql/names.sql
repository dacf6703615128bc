-- The name of each thing of the catalog $1, the oid $2 and the column $3. An enum's comes with its labels, and a
-- composite's with its fields. Renaming one changes the text of whatever mentions it, without touching that one's rows.
-- With no column, it is the names of all the columns of a relation, or of the rows that a function returns.
SELECT CASE WHEN part IS NULL THEN ARRAY(
              SELECT (attnum, attname) FROM pg_attribute
              WHERE attnum > 0 AND NOT attisdropped AND attrelid = CASE catalog
                WHEN 'pg_class'::regclass THEN object
                ELSE (SELECT typrelid FROM pg_proc p JOIN pg_type t ON t.oid = p.prorettype WHERE p.oid = object) END
              ORDER BY attnum)::text
            -- From the snapshot, as a policy's roles are: a role has no xmin to show that it was renamed meanwhile.
            WHEN catalog = 'pg_authid'::regclass THEN concat((SELECT rolname FROM pg_roles WHERE oid = object))
            WHEN catalog = 'pg_type'::regclass THEN concat(
              (pg_identify_object(catalog, object, part)).identity,
              ARRAY(SELECT enumlabel FROM pg_type t JOIN pg_enum ON enumtypid IN (t.oid, t.typelem)
                    WHERE t.oid = object ORDER BY enumsortorder),
              ARRAY(SELECT attnum FROM pg_type t JOIN pg_attribute ON attrelid = t.typrelid
                    WHERE t.oid = object AND attnum > 0 AND NOT attisdropped ORDER BY attnum))
            ELSE concat((pg_identify_object(catalog, object, part)).identity)
       END
FROM unnest($1, $2, $3) WITH ORDINALITY AS asked (catalog, object, part, position)
ORDER BY position
