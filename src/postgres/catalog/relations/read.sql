-- Follows links.sql. A row for each of the relations $2, and one for each of its triggers, policies and rules: see row.rs.
-- Like every query here but deparse.sql, it locks no user table. Each CASE around a subquery spares a plain table its cost.
relation AS MATERIALIZED (
  SELECT c.oid, c.relkind, c.relpersistence, c.relam, c.relreplident, c.relrowsecurity, c.relforcerowsecurity,
         c.relispopulated, c.relispartition, c.reloptions, c.relowner,
         c.relhassubclass AND c.relkind <> 'p' AS may_have_children, c.oid::regclass::text AS name, n.nspname::text AS schema,
         CASE c.relkind WHEN 'S' THEN 'sequence' WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized_view'
                        WHEN 'f' THEN 'foreign_table' ELSE 'table' END AS kind,
         p.root_schema
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN partition p ON p.oid = c.oid
  WHERE c.oid = ANY ($2) AND n.nspname = ANY ($1::name[]) AND c.relkind IN ('r', 'p', 'f', 'v', 'm', 'S')
    -- An extension's members are its own. Partitions are data, and so are their sequences.
    AND c.oid NOT IN (SELECT oid FROM extension_member) AND c.oid NOT IN (SELECT oid FROM partition_sequence)),
-- Whether a partition in another schema than its table is data depends on the contract.
listed AS NOT MATERIALIZED (SELECT * FROM relation WHERE root_schema IS DISTINCT FROM schema),
-- No other session's query of a parent reaches a temporary child.
child (parent, oid) AS NOT MATERIALIZED (
  SELECT inhparent, inhrelid FROM pg_inherits WHERE (SELECT relpersistence <> 't' FROM pg_class WHERE oid = inhrelid)),
-- A child's columns have its parent's names, but may have other numbers.
unique_key (relation, key) AS NOT MATERIALIZED (
  SELECT indrelid, concat(ARRAY(SELECT attname FROM pg_attribute
                                WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1]) ORDER BY 1),
                          indexprs IS NULL, indpred IS NULL)
  FROM pg_index WHERE indisunique AND indisvalid),
firing (state, fires) AS (VALUES ('D'::"char", 'never'), ('R', 'on replicas'), ('A', 'always')),

found (schema, kind, name, part_kind, part, attributes, deparsed, catalog, oid, raw, relation_oid, root_schema, roles) AS (
  SELECT r.schema, r.kind, r.name, NULL, NULL::text, json_build_object(
           'unlogged', r.relpersistence = 'u' AND r.relkind <> 'p',
           'access_method', (SELECT amname FROM pg_am WHERE oid = r.relam AND amname <> 'heap'),
           'replica_identity', CASE WHEN r.relkind IN ('r', 'p') THEN CASE r.relreplident
                                 WHEN 'f' THEN 'full' WHEN 'n' THEN 'nothing'
                                 WHEN 'i' THEN concat('index ', (SELECT relname FROM pg_index JOIN pg_class ON oid = indexrelid
                                                                 WHERE indrelid = r.oid AND indisreplident))
                               END END,
           'row_security', r.relrowsecurity,
           'force_row_security', r.relforcerowsecurity,
           'unpopulated', NOT r.relispopulated,
           CASE WHEN r.relispartition THEN 'partition_of' ELSE 'inherits' END,
             ARRAY(SELECT inhparent::regclass::text FROM pg_inherits WHERE inhrelid = r.oid ORDER BY inhseqno),
           'inherited_by', CASE WHEN r.may_have_children THEN
             ARRAY(SELECT oid::regclass::text COLLATE "C" FROM child WHERE parent = r.oid ORDER BY 1) END,
           'children_without_keys', CASE WHEN r.may_have_children THEN ARRAY(
             SELECT oid::regclass::text COLLATE "C" FROM child
             WHERE parent = r.oid
               AND EXISTS (SELECT key FROM unique_key WHERE relation = r.oid EXCEPT SELECT key FROM unique_key WHERE relation = child.oid)
             ORDER BY 1) END,
           'server', CASE r.relkind WHEN 'f' THEN (SELECT srvname FROM pg_foreign_server WHERE oid = f.ftserver) END,
           'options', CASE r.relkind WHEN 'f' THEN ARRAY(SELECT option COLLATE "C" FROM unnest(f.ftoptions) option ORDER BY 1) END,
           'properties', CASE r.relkind WHEN 'v' THEN ARRAY(
             SELECT CASE option_name WHEN 'check_option' THEN lower(option_value) || '_check_option' ELSE option_name END COLLATE "C"
             FROM pg_options_to_table(r.reloptions) WHERE option_value !~* '^(f|n|of|0)' ORDER BY 1) END),
         CASE WHEN w.oid IS NOT NULL THEN 'sql' WHEN p.partrelid IS NOT NULL THEN 'partition_by' END,
         CASE WHEN w.oid IS NOT NULL THEN 'pg_rewrite' ELSE 'pg_class' END::regclass, coalesce(w.oid, r.oid),
         concat(w.ev_action, p.partstrat, p.partattrs, p.partclass, p.partcollation, p.partexprs), r.oid, r.root_schema, NULL::int8[]
  FROM listed r
  LEFT JOIN pg_rewrite w ON w.ev_class = r.oid AND w.ev_type = '1'
  LEFT JOIN pg_partitioned_table p ON p.partrelid = r.oid
  LEFT JOIN pg_foreign_table f ON f.ftrelid = r.oid
  WHERE r.relkind <> 'S'

  UNION ALL
  SELECT r.schema, r.kind, r.name, NULL, NULL, json_build_object(
           'type', s.seqtypid::regtype::text,
           'unlogged', r.relpersistence = 'u',
           'start', nullif(s.seqstart, 1)::text,
           'increment', nullif(s.seqincrement, 1)::text,
           'min', nullif(s.seqmin, 1)::text,
           'max', nullif(s.seqmax, CASE s.seqtypid WHEN 'int2'::regtype THEN 32767 WHEN 'int4'::regtype THEN 2147483647
                                                   ELSE 9223372036854775807 END)::text,
           'cache', nullif(s.seqcache, 1)::text,
           'cycle', s.seqcycle,
           'owned_by', (SELECT format('%s.%I', d.refobjid::regclass, a.attname)
                        FROM pg_depend d JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
                        WHERE d.classid = 'pg_class'::regclass AND d.objid = r.oid
                          AND d.refclassid = 'pg_class'::regclass AND d.deptype IN ('a', 'i'))),
         NULL, NULL, NULL, NULL, r.oid, NULL, NULL
  FROM listed r JOIN pg_sequence s ON s.seqrelid = r.oid

  UNION ALL
  SELECT r.schema, r.kind, r.name, 'trigger', t.tgname::text, json_build_object(
           'fires', (SELECT fires FROM firing WHERE state = t.tgenabled),
           'disabled_on_partition', t.tgenabled IN ('O', 'A') AND t.oid IN (SELECT oid FROM silenced)),
         'sql', 'pg_trigger', t.oid, t::text, r.oid, NULL, NULL
  FROM listed r JOIN pg_trigger t ON t.tgrelid = r.oid
  WHERE NOT t.tgisinternal

  UNION ALL
  SELECT r.schema, r.kind, r.name, 'policy', p.polname::text, json_build_object(
           'command', CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                                    WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
           'restrictive', NOT p.polpermissive,
           'roles', ARRAY(SELECT CASE named WHEN 0 THEN 'public' WHEN r.relowner THEN 'owner'
                                            ELSE 'role ' || (SELECT rolname FROM pg_roles WHERE oid = named) END
                          FROM unnest(p.polroles) named)),
         'using', 'pg_policy', p.oid, concat(p.polqual, '|', p.polwithcheck), r.oid, NULL,
         CASE WHEN NOT r.relispartition THEN array_remove(p.polroles, 0::oid)::int8[] END
  FROM listed r JOIN pg_policy p ON p.polrelid = r.oid

  UNION ALL
  SELECT r.schema, r.kind, r.name, 'rule', w.rulename::text,
         json_build_object('fires', (SELECT fires FROM firing WHERE state = w.ev_enabled)),
         'sql', 'pg_rewrite', w.oid, w::text, r.oid, NULL, NULL
  FROM listed r JOIN pg_rewrite w ON w.ev_class = r.oid
  WHERE w.ev_type <> '1')

SELECT row_to_json(row), catalog::oid, oid, relation_oid, sha256(textsend(raw))
FROM found, LATERAL (SELECT schema, kind, name, part_kind, part, attributes, deparsed, root_schema, roles) row
