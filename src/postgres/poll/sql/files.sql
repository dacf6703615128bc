-- What the database expects of the server's files and libraries, and does not find: the extensions that have no control
-- file, and the collations in use that are now of another version.
SELECT ARRAY(SELECT extname::text FROM pg_extension
             WHERE oid >= 16384 AND extname NOT IN (SELECT name FROM pg_available_extensions()) ORDER BY 1),
       ARRAY(SELECT '"default"' FROM pg_database
             WHERE datname = current_database() AND datcollversion <> pg_database_collation_actual_version(oid)
             UNION
             SELECT oid::regcollation::text FROM pg_collation
             WHERE CASE WHEN collversion IS NOT NULL THEN collversion <> pg_collation_actual_version(oid) END
               AND oid = ANY (ARRAY(SELECT DISTINCT refobjid FROM pg_depend WHERE refclassid = 'pg_collation'::regclass))
             ORDER BY 1)
