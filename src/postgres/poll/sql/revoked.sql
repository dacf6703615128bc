-- Those of the catalogs $1 and the functions $2 that this login may not use. It reads no catalog, since any may be closed.
SELECT current_user::text,
       ARRAY(SELECT name FROM unnest($1) name WHERE NOT has_table_privilege(to_regclass(name), 'SELECT')),
       ARRAY(SELECT name FROM unnest($2) name WHERE NOT has_function_privilege(to_regprocedure(name), 'EXECUTE'))
