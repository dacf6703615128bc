-- Ways to drop or change each object of the schema public: its kind, its name as findings give it, and the statement.
-- They come from the catalogs, not from the contract, so an object that capture overlooked can be sampled too.
WITH relations AS (
    SELECT oid, relkind, format('public.%I', relname) AS name FROM pg_class WHERE relnamespace = 'public'::regnamespace
), tables AS (
    SELECT oid, name FROM relations WHERE relkind = 'r'
)
SELECT 'table' AS kind, name, way, statement
FROM tables, LATERAL (VALUES
    ('drop', format('DROP TABLE %s CASCADE', name)),
    ('secure', format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', name))
) ways (way, statement)

UNION ALL
SELECT 'column', format('%s.%I', name, attname), way, format('ALTER TABLE %s ', name) || format(action, attname)
FROM tables JOIN pg_attribute ON attrelid = tables.oid, LATERAL (VALUES
    ('drop', 'DROP %I CASCADE', true),
    ('retype', 'ALTER %I TYPE varchar(9999)', atttypid = 'varchar'::regtype),
    ('drop default', 'ALTER %I DROP DEFAULT', atthasdef),
    ('generate always', 'ALTER %I SET GENERATED ALWAYS', attidentity = 'd'),
    ('allow null', 'ALTER %I DROP NOT NULL',
        attnotnull AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary AND attnum = ANY (indkey)))
) ways (way, action, applies)
WHERE attnum > 0 AND NOT attisdropped AND applies

UNION ALL
SELECT 'constraint', format('%s.%I', name, conname), way, format('ALTER TABLE %s ', name) || format(action, conname)
FROM tables JOIN pg_constraint ON conrelid = tables.oid, LATERAL (VALUES
    ('drop ' || contype::text, 'DROP CONSTRAINT %I CASCADE', true),
    ('weaken', 'DROP CONSTRAINT %1$I, ADD CONSTRAINT %1$I CHECK (true)', contype = 'c'),
    ('retime', 'ALTER CONSTRAINT %I ' || CASE WHEN condeferrable THEN 'NOT DEFERRABLE' ELSE 'DEFERRABLE' END, contype = 'f')
) ways (way, action, applies)
-- 18 lists NOT NULL here too, which the columns cover.
WHERE contype <> 'n' AND applies

UNION ALL
SELECT 'index', format('%s.%I', name, relname), way, format('DROP INDEX public.%I; ', relname) || afterwards
FROM tables JOIN pg_index ON indrelid = tables.oid JOIN pg_class ON pg_class.oid = indexrelid, LATERAL (VALUES
    ('drop', ''),
    ('narrow', pg_get_indexdef(indexrelid) || CASE WHEN indpred IS NULL THEN ' WHERE false' ELSE ' AND false' END)
) ways (way, afterwards)
WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f')

UNION ALL
SELECT 'trigger', format('%s.%I', name, tgname), way, statement
FROM tables JOIN pg_trigger ON tgrelid = tables.oid, LATERAL (VALUES
    ('drop', format('DROP TRIGGER %I ON %s', tgname, name)),
    ('disable', format('ALTER TABLE %s DISABLE TRIGGER %I', name, tgname))
) ways (way, statement)
WHERE NOT tgisinternal

UNION ALL
SELECT 'sequence', name, way, statement
FROM relations, LATERAL (VALUES
    ('drop', format('DROP SEQUENCE %s CASCADE', name)),
    ('step', format('ALTER SEQUENCE %s INCREMENT 2', name))
) ways (way, statement)
-- An identity's sequence cannot be dropped by itself.
WHERE relkind = 'S' AND (way <> 'drop' OR NOT EXISTS (SELECT FROM pg_depend WHERE objid = relations.oid AND deptype = 'i'))

UNION ALL
SELECT 'function', format('public.%I', proname), way, statement
FROM pg_proc, LATERAL (VALUES
    ('drop', format('DROP FUNCTION %s CASCADE', oid::regprocedure), true),
    ('elevate', format('ALTER FUNCTION %s SECURITY DEFINER', oid::regprocedure), NOT prosecdef),
    ('rewrite', replace(pg_get_functiondef(oid), prosrc, 'BEGIN RAISE division_by_zero; END'),
        prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql'))
) ways (way, statement, applies)
WHERE pronamespace = 'public'::regnamespace AND applies

UNION ALL
SELECT 'type', format('public.%I', typname), way, format(action, typname)
FROM pg_type, LATERAL (VALUES
    ('drop', 'DROP TYPE public.%I CASCADE', true),
    ('add label', 'ALTER TYPE public.%I ADD VALUE ''stranger''', typtype = 'e'),
    ('add attribute', 'ALTER TYPE public.%I ADD ATTRIBUTE stranger int', typtype = 'c')
) ways (way, action, applies)
WHERE typnamespace = 'public'::regnamespace AND applies
    AND (typtype = 'e' OR typrelid IN (SELECT oid FROM relations WHERE relkind = 'c'))
