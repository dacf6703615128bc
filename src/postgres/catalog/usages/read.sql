-- Which object uses which, in the whole database, as pg_depend has it. PostgreSQL records nothing of what is built in,
-- nor of what a routine's body uses, unless that body is parsed (BEGIN ATOMIC or RETURN). So for a definer routine,
-- every table whose name is a word of its body is listed too.
WITH link AS MATERIALIZED (
  SELECT DISTINCT whole.*, d.refclassid AS used_catalog, d.refobjid AS used_oid
  FROM pg_depend d, LATERAL (
              SELECT 'pg_class'::regclass, adrelid, 'writing', 'column', attname::text
              FROM pg_attrdef a JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum WHERE d.classid = a.tableoid AND a.oid = d.objid
    UNION ALL SELECT CASE contypid WHEN 0 THEN 'pg_class' ELSE 'pg_type' END::regclass, greatest(conrelid, contypid),
                     CASE contype WHEN 'f' THEN 'structure' ELSE 'writing' END, 'constraint', conname
              FROM pg_constraint WHERE d.classid = 'pg_constraint'::regclass AND oid = d.objid
    UNION ALL SELECT 'pg_class', indrelid, 'writing', 'index', (SELECT relname FROM pg_class WHERE oid = indexrelid)
              FROM pg_index WHERE d.classid = 'pg_class'::regclass AND indexrelid = d.objid
    UNION ALL SELECT 'pg_class', tgrelid, 'structure', 'trigger', tgname
              FROM pg_trigger WHERE d.classid = 'pg_trigger'::regclass AND oid = d.objid
    UNION ALL SELECT 'pg_class', polrelid, 'running', 'policy', polname
              FROM pg_policy WHERE d.classid = 'pg_policy'::regclass AND oid = d.objid
    UNION ALL SELECT 'pg_class', ev_class, 'rewriting', 'rule', rulename
              FROM pg_rewrite WHERE d.classid = 'pg_rewrite'::regclass AND oid = d.objid
    UNION ALL SELECT 'pg_type', oid, CASE typtype WHEN 'd' THEN 'writing' ELSE 'structure' END, NULL, NULL
              FROM pg_type WHERE d.classid = 'pg_type'::regclass AND oid = d.objid
    UNION ALL SELECT d.classid, d.objid, 'running', NULL, NULL WHERE d.classid IN ('pg_proc'::regclass, 'pg_operator'::regclass)
    UNION ALL SELECT d.classid, d.objid, 'structure', CASE WHEN d.objsubid > 0 THEN 'column' END,
                     (SELECT attname FROM pg_attribute WHERE attrelid = d.objid AND attnum = d.objsubid AND d.objsubid > 0)
              WHERE d.classid IN ('pg_class'::regclass, 'pg_opclass'::regclass, 'pg_ts_config'::regclass, 'pg_ts_dict'::regclass)
  ) whole (catalog, oid, purpose, part_kind, part)
  WHERE d.deptype = 'n' AND d.objid >= 16384 AND d.refobjid >= 16384 AND d.refclassid <> 'pg_namespace'::regclass
  UNION
  SELECT 'pg_proc', p.oid, 'naming', NULL, NULL, c.tableoid, c.oid
  FROM pg_proc p, regexp_split_to_table(p.prosrc, '[^[:alnum:]_$]+') word, pg_class c
  WHERE p.oid >= 16384 AND p.prosecdef AND c.relname IN (word::name, lower(word)::name)
    AND c.oid >= 16384 AND c.relkind IN ('r', 'p', 'f', 'v', 'm')),
-- An array stands for its element, a row type for its table, a composite's relation for its type, and a partition for its root.
resolved AS MATERIALIZED (
  SELECT e.catalog, e.oid, t.typtype,
         CASE WHEN c.relkind = 'c' THEN 'pg_type'::regclass WHEN c.oid IS NOT NULL THEN 'pg_class' ELSE e.catalog END AS whole_catalog,
         CASE WHEN c.relkind = 'c' THEN c.reltype ELSE coalesce(pg_partition_root(c.oid)::oid, c.oid, t.oid, e.oid) END AS whole_oid
  FROM (SELECT catalog, oid FROM link UNION SELECT used_catalog, used_oid FROM link) e
  LEFT JOIN pg_type a ON e.catalog = 'pg_type'::regclass AND a.oid = e.oid
  LEFT JOIN pg_type t ON t.oid = CASE WHEN a.typtype = 'b' AND a.typcategory = 'A' THEN a.typelem ELSE a.oid END
  LEFT JOIN pg_class c ON c.oid = CASE e.catalog WHEN 'pg_class'::regclass THEN e.oid ELSE t.typrelid END),
named AS MATERIALIZED (
  SELECT r.catalog, r.oid,
         CASE WHEN r.typtype = 'd' THEN 'domain' WHEN r.whole_catalog = 'pg_type'::regclass THEN 'type' ELSE replace(i.type, ' ', '_') END AS kind,
         CASE r.whole_catalog WHEN 'pg_proc'::regclass THEN r.whole_oid::regprocedure::text ELSE i.identity END AS name,
         (SELECT extname::text FROM pg_depend JOIN pg_extension x ON x.oid = refobjid
          WHERE classid = r.whole_catalog AND objid = r.whole_oid AND deptype = 'e' LIMIT 1) AS extension
  FROM resolved r, pg_identify_object(r.whole_catalog, r.whole_oid, 0) i)

SELECT jsonb_build_object('user', ARRAY[a.kind, a.name], 'used', ARRAY[b.kind, b.name], 'extension', b.extension,
                          'purpose', l.purpose, 'part_kind', l.part_kind, 'part', l.part)
FROM link l
JOIN named a ON (a.catalog, a.oid) = (l.catalog, l.oid)
JOIN named b ON (b.catalog, b.oid) = (l.used_catalog, l.used_oid)
WHERE a.extension IS NULL AND a.name <> b.name
