-- The objects that have the bare name of one in the schemas $1, or of a built-in routine, in any other schema that a role's
-- search_path may have. An extension's own overloads of what is built in are left out.
-- A path is kept as it was typed, so a schema counts if its name is anywhere in one. `$user` stands for any role's name.
on_a_path AS MATERIALIZED (
  SELECT n.oid, n.nspname FROM pg_namespace n
  WHERE ARRAY[n.nspname] <> $1::name[] AND n.nspname !~ '^pg_'
    AND (n.nspname = 'public' OR n.nspname IN (SELECT rolname FROM pg_roles)
         OR strpos((SELECT lower(string_agg(setting, ' ')) FROM pg_db_role_setting, unnest(setconfig) setting
                    WHERE starts_with(setting, 'search_path=')), lower(n.nspname)) > 0)),
namesake (name, schema, "of", of_schema, is_routine) AS (
  SELECT DISTINCT format('%I.%I%s', p.nspname, theirs.name, theirs.arguments), p.nspname::text,
         format('%I.%I', ours.nspname, theirs.name), ours.nspname::text, theirs.arguments IS NOT NULL
  FROM on_a_path p,
  LATERAL (SELECT classid, objid FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = p.oid OFFSET 0) d,
  LATERAL (          SELECT relname, NULL FROM pg_class WHERE d.classid = 'pg_class'::regclass AND oid = d.objid
           UNION ALL SELECT typname, NULL FROM pg_type WHERE d.classid = 'pg_type'::regclass AND oid = d.objid
           UNION ALL SELECT proname, format('(%s)', oidvectortypes(proargtypes)) FROM pg_proc
                     WHERE d.classid = 'pg_proc'::regclass AND oid = d.objid
           OFFSET 0) theirs (name, arguments),
  LATERAL (          SELECT relnamespace FROM pg_class WHERE theirs.arguments IS NULL AND relname = theirs.name
           UNION ALL SELECT typnamespace FROM pg_type WHERE theirs.arguments IS NULL AND typname = theirs.name
           UNION ALL SELECT pronamespace FROM pg_proc WHERE theirs.arguments IS NOT NULL AND proname = theirs.name
           OFFSET 0) same (namespace),
  LATERAL (SELECT nspname FROM pg_namespace WHERE oid = same.namespace AND oid <> p.oid
             AND (nspname = ANY ($1::name[]) OR (nspname = 'pg_catalog' AND theirs.arguments IS NOT NULL AND NOT EXISTS (
                    SELECT FROM pg_depend WHERE classid = d.classid AND objid = d.objid AND deptype = 'e' OFFSET 0)))
           OFFSET 0) ours)
