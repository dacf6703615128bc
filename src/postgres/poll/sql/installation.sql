-- The database's encoding, its extensions' versions, and the server's own search_path and row_security. The transaction
-- has set those two, so they are reset here, after this statement's names are resolved, until its savepoint is rolled back.
SELECT getdatabaseencoding()::text,
       (SELECT coalesce(jsonb_object_agg(extname, extversion), '{}') FROM pg_extension WHERE oid >= 16384),
       -- pg_settings is slow, so it is asked only when some value is unusual.
       CASE WHEN ARRAY[set_config('search_path', NULL, true), set_config('row_security', NULL, true)] = ARRAY['"$user", public', 'on']
            THEN jsonb_build_object('search_path', '"$user", public')
            ELSE (SELECT coalesce(jsonb_object_agg(name, setting), '{}') FROM pg_show_all_settings()
                  WHERE name IN ('search_path', 'row_security')
                    AND source IN ('default', 'configuration file', 'command line', 'environment variable'))
       END
