-- The text of expressions, in the order asked. $1: their catalogs. $2: their oids.
-- These functions wait behind ACCESS EXCLUSIVE locks and ignore the snapshot, so the caller caches
-- the text, and keeps it only if the object is unchanged afterwards. Only a policy has a second text.
-- A wide view can take tens of milliseconds, and keeps its tables locked, so this stops early and gives only the first rows.
SELECT position,
       CASE catalog
         WHEN 'pg_attrdef'::regclass THEN
           -- A plain default names no column, and so needs no lock on its table.
           (SELECT pg_get_expr(adbin, CASE WHEN attgenerated = '' THEN 0 ELSE adrelid END)
            FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum WHERE oid = object)
         WHEN 'pg_class'::regclass THEN coalesce(pg_get_indexdef(object), pg_get_partkeydef(object))
         WHEN 'pg_constraint'::regclass THEN pg_get_constraintdef(object)
         WHEN 'pg_trigger'::regclass THEN pg_get_triggerdef(object)
         WHEN 'pg_proc'::regclass THEN pg_get_function_sqlbody(object)
         WHEN 'pg_statistic_ext'::regclass THEN pg_get_statisticsobjdef(object)
         WHEN 'pg_policy'::regclass THEN (SELECT pg_get_expr(polqual, polrelid) FROM pg_policy WHERE oid = object)
         WHEN 'pg_rewrite'::regclass THEN
           (SELECT CASE ev_type WHEN '1' THEN pg_get_viewdef(ev_class) ELSE pg_get_ruledef(oid) END
            FROM pg_rewrite WHERE oid = object)
       END,
       (SELECT pg_get_expr(polwithcheck, polrelid) FROM pg_policy WHERE catalog = 'pg_policy'::regclass AND oid = object)
FROM unnest($1::oid[], $2::oid[]) WITH ORDINALITY AS asked (catalog, object, position)
WHERE position = 1 OR clock_timestamp() < statement_timestamp() + interval '100 ms'
