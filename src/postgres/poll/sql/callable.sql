-- Those of the built-in functions $1 that this login may call, each with the version of its row.
SELECT proname::text, xmin::text FROM pg_proc
WHERE proname = ANY ($1::name[]) AND pronamespace = 'pg_catalog'::regnamespace AND has_function_privilege(oid, 'EXECUTE')
