-- Follows members.sql. One row for each object, and one for each of its columns, constraints,
-- indexes, triggers, policies and rules. A fact that has PostgreSQL's default is null or false.
--
-- This locks no user table. Expressions need locks to be deparsed, so a row names them instead,
-- with a key that changes exactly when their text can: see deparse.sql.
relation AS MATERIALIZED (
  SELECT c.oid, c.relkind, c.relpersistence, c.relam, c.relreplident, c.relrowsecurity, c.relforcerowsecurity,
         c.relispopulated, c.relispartition, c.reloptions, m.schema, c.oid::regclass::text AS name, root.schema AS root_schema,
         CASE c.relkind WHEN 'S' THEN 'sequence' WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized_view'
                        WHEN 'f' THEN 'foreign_table' ELSE 'table' END AS kind, c.relowner
  FROM member m
  JOIN pg_class c ON m.classid = 'pg_class'::regclass AND c.oid = m.objid
  LEFT JOIN LATERAL (
    WITH RECURSIVE ancestor (oid) AS (
      SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition
      UNION SELECT inhparent FROM pg_inherits JOIN ancestor ON inhrelid = ancestor.oid)
    SELECT n.nspname::text AS schema
    FROM ancestor JOIN pg_class top USING (oid) JOIN pg_namespace n ON n.oid = top.relnamespace
    WHERE NOT top.relispartition) root ON true
  -- Partitions are data. Whether one in another schema is depends on the contract.
  WHERE root.schema IS DISTINCT FROM m.schema),
type AS MATERIALIZED (
  SELECT t.*, m.schema, t.oid::regtype::text AS name, CASE t.typtype WHEN 'd' THEN 'domain' ELSE 'type' END AS kind
  FROM member m JOIN pg_type t ON m.classid = 'pg_type'::regclass AND t.oid = m.objid),
-- Constraints with a trigger that does not fire, on their own table, the other one, or any partition.
unenforced (oid) AS (
  SELECT tgconstraint FROM pg_trigger WHERE tgisinternal AND tgenabled NOT IN ('O', 'A')
  UNION SELECT conparentid FROM pg_constraint JOIN unenforced USING (oid)),
-- Triggers with a copy, on any partition, that does not fire.
silenced (oid) AS (
  SELECT tgparentid FROM pg_trigger WHERE tgparentid <> 0 AND tgenabled NOT IN ('O', 'A')
  UNION SELECT tgparentid FROM pg_trigger JOIN silenced USING (oid)),
descendant (oid, root) AS (
  SELECT inhrelid, r.oid FROM relation r JOIN pg_inherits ON inhparent = r.oid WHERE r.relkind = 'p' AND NOT r.relispartition
  UNION ALL SELECT inhrelid, d.root FROM descendant d JOIN pg_inherits ON inhparent = d.oid),
leaf AS MATERIALIZED (
  SELECT d.oid, d.oid::regclass::text AS name, r.schema, r.name AS root
  FROM descendant d JOIN relation r ON r.oid = d.root JOIN pg_class c ON c.oid = d.oid
  WHERE c.relkind = 'r'),
index AS MATERIALIZED (
  SELECT i.indexrelid, i.indrelid, i.indisunique, i.indisvalid, i.indisreplident, c.relname::text, c.relispartition,
         regexp_replace(concat_ws('|', c.relam, i.indisunique, i.indnullsnotdistinct, i.indnkeyatts, i.indkey, i.indclass,
                                  i.indcollation, i.indoption, i.indexprs, i.indpred), ' :location -?\d+', '', 'g') AS shape
  FROM (SELECT oid FROM relation UNION SELECT oid FROM leaf) r
  JOIN pg_index i ON i.indrelid = r.oid JOIN pg_class c ON c.oid = i.indexrelid),
firing (state, fires) AS (VALUES ('D'::"char", 'never'), ('R', 'on replicas'), ('A', 'always')),

-- `source` and `source_oid` say what to deparse, `raw` is its stored form, and `host` is the table that it is on.
found (schema, kind, name, part_kind, part, attributes, deparsed, source, source_oid, raw, host) AS (
  SELECT r.schema, r.kind, r.name, NULL, NULL::text, jsonb_build_object(
           'unlogged', r.relpersistence = 'u' AND r.relkind <> 'p',
           'access_method', (SELECT amname FROM pg_am WHERE oid = r.relam AND amname <> 'heap'),
           'replica_identity', CASE WHEN r.relkind IN ('r', 'p') THEN CASE r.relreplident
                                 WHEN 'f' THEN 'full' WHEN 'n' THEN 'nothing'
                                 WHEN 'i' THEN concat('index ', (SELECT relname FROM index WHERE indrelid = r.oid AND indisreplident))
                               END END,
           'row_security', r.relrowsecurity,
           'force_row_security', r.relforcerowsecurity,
           'unpopulated', NOT r.relispopulated,
           CASE WHEN r.relispartition THEN 'partition_of' ELSE 'inherits' END,
             ARRAY(SELECT inhparent::regclass::text FROM pg_inherits WHERE inhrelid = r.oid ORDER BY inhseqno),
           'inherited_by', ARRAY(SELECT inhrelid::regclass::text COLLATE "C" FROM pg_inherits
                                 WHERE inhparent = r.oid AND r.relkind <> 'p' ORDER BY 1),
           'server', (SELECT srvname FROM pg_foreign_server WHERE oid = f.ftserver),
           'options', ARRAY(SELECT option COLLATE "C" FROM unnest(f.ftoptions) option ORDER BY 1),
           'properties', ARRAY(SELECT CASE option_name WHEN 'check_option' THEN lower(option_value) || '_check_option'
                                                       ELSE option_name END COLLATE "C"
                               FROM pg_options_to_table(r.reloptions)
                               WHERE r.relkind = 'v' AND option_value !~* '^(f|n|of|0)' ORDER BY 1)),
         CASE WHEN w.oid IS NOT NULL THEN 'sql' WHEN p.partrelid IS NOT NULL THEN 'partition_by' END,
         CASE WHEN w.oid IS NOT NULL THEN 'pg_rewrite' ELSE 'pg_class' END::regclass, coalesce(w.oid, r.oid),
         concat(w.ev_action, p.partstrat, p.partattrs, p.partclass, p.partcollation, p.partexprs), r.oid
  FROM relation r
  LEFT JOIN pg_rewrite w ON w.ev_class = r.oid AND w.ev_type = '1'
  LEFT JOIN pg_partitioned_table p ON p.partrelid = r.oid
  LEFT JOIN pg_foreign_table f ON f.ftrelid = r.oid
  WHERE r.relkind <> 'S'

  UNION ALL
  SELECT r.schema, r.kind, r.name, NULL, NULL, jsonb_build_object(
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
         NULL, NULL, NULL, NULL, NULL
  FROM relation r JOIN pg_sequence s ON s.seqrelid = r.oid

  UNION ALL
  SELECT r.schema, r.kind, r.name, 'column', a.attname::text, jsonb_build_object(
           'type', format_type(a.atttypid, a.atttypmod),
           'collation', CASE WHEN a.attcollation <> t.typcollation THEN a.attcollation::regcollation::text END,
           'not_null', a.attnotnull,
           -- From 18, NOT NULL has a row of its own. Its name outlives renames, so only its state counts.
           'not_null_unvalidated', a.attnotnull AND (a.attrelid, a.attnum) IN (
             SELECT conrelid, conkey[1] FROM pg_constraint WHERE contype = 'n' AND NOT convalidated),
           'identity', CASE a.attidentity WHEN 'a' THEN 'always' WHEN 'd' THEN 'by default' END,
           'generated', CASE a.attgenerated WHEN 's' THEN 'stored' WHEN 'v' THEN 'virtual' END,
           'options', ARRAY(SELECT option COLLATE "C" FROM unnest(a.attfdwoptions) option ORDER BY 1)),
         CASE WHEN d.oid IS NULL THEN NULL WHEN a.attgenerated = '' THEN 'default' ELSE 'sql' END,
         'pg_attrdef', d.oid, d.adbin::text, r.oid
  FROM (SELECT schema, kind, name, oid FROM relation WHERE relkind <> 'S'
        UNION ALL SELECT schema, kind, name, typrelid FROM type WHERE typtype = 'c') r
  JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
  JOIN pg_type t ON t.oid = a.atttypid
  LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum

  -- A key's index is part of the key. Rows derived for partitions, and constraint triggers, are listed elsewhere.
  UNION ALL
  SELECT r.schema, r.kind, r.name, 'constraint', k.conname::text, jsonb_build_object(
           'invalid', k.contype <> 'f' AND k.conindid IN (SELECT indexrelid FROM index WHERE NOT indisvalid),
           'triggers_disabled', k.oid IN (SELECT oid FROM unenforced)),
         'sql', 'pg_constraint', k.oid, k::text, r.oid
  FROM relation r JOIN pg_constraint k ON k.conrelid = r.oid
  WHERE k.contype NOT IN ('n', 't') AND k.conparentid = 0

  UNION ALL
  SELECT t.schema, t.kind, t.name, 'constraint', k.conname::text, '{}', 'sql', 'pg_constraint', k.oid, k::text, NULL
  FROM type t JOIN pg_constraint k ON k.contypid = t.oid
  WHERE k.contype <> 'n'

  UNION ALL
  SELECT r.schema, r.kind, r.name, 'index', i.relname,
         jsonb_build_object('unique', i.indisunique, 'invalid', NOT i.indisvalid),
         'sql', 'pg_class', i.indexrelid,
         concat(i.shape, ARRAY(SELECT attoptions::text FROM pg_attribute WHERE attrelid = i.indexrelid ORDER BY attnum)), r.oid
  FROM relation r JOIN index i ON i.indrelid = r.oid
  WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = r.oid AND conindid = i.indexrelid AND contype IN ('p', 'u', 'x'))
    -- REINDEX CONCURRENTLY shows an invalid twin of a valid index, and leaves it behind if it fails.
    AND (i.indisvalid OR i.relname !~ '_cc(new|old)\d*$'
         OR NOT EXISTS (SELECT FROM index twin WHERE twin.indrelid = i.indrelid AND twin.indisvalid AND twin.shape = i.shape))

  UNION ALL
  SELECT r.schema, r.kind, r.name, 'trigger', t.tgname::text, jsonb_build_object(
           'fires', (SELECT fires FROM firing WHERE state = t.tgenabled),
           'disabled_on_partition', t.tgenabled IN ('O', 'A') AND t.oid IN (SELECT oid FROM silenced)),
         'sql', 'pg_trigger', t.oid, t::text, r.oid
  FROM relation r JOIN pg_trigger t ON t.tgrelid = r.oid
  WHERE NOT t.tgisinternal

  UNION ALL
  SELECT r.schema, r.kind, r.name, 'policy', p.polname::text, jsonb_build_object(
           'command', CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                                    WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
           'restrictive', NOT p.polpermissive,
           'roles', ARRAY(SELECT CASE named WHEN 0 THEN 'public' WHEN r.relowner THEN 'owner'
                                            ELSE 'role ' || (SELECT rolname FROM pg_roles WHERE oid = named) END
                          FROM unnest(p.polroles) named)),
         'using', 'pg_policy', p.oid, concat(p.polqual, '|', p.polwithcheck), r.oid
  FROM relation r JOIN pg_policy p ON p.polrelid = r.oid

  UNION ALL
  SELECT r.schema, r.kind, r.name, 'rule', w.rulename::text,
         jsonb_build_object('fires', (SELECT fires FROM firing WHERE state = w.ev_enabled)),
         'sql', 'pg_rewrite', w.oid, w::text, r.oid
  FROM relation r JOIN pg_rewrite w ON w.ev_class = r.oid
  WHERE w.ev_type <> '1'

  UNION ALL
  SELECT t.schema, t.kind, t.name, NULL, NULL,
         CASE WHEN NOT t.typisdefined THEN jsonb_build_object('form', 'shell')
              WHEN t.typtype = 'c' THEN jsonb_build_object('form', 'composite', 'properties',
                -- Its values are written by position, so here the order counts.
                ARRAY(SELECT format('%I', attname) FROM pg_attribute WHERE attrelid = t.typrelid AND NOT attisdropped ORDER BY attnum))
              WHEN t.typtype = 'e' THEN jsonb_build_object('form', 'enum', 'labels',
                ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder))
              WHEN t.typtype = 'd' THEN jsonb_build_object(
                'type', format_type(t.typbasetype, t.typtypmod),
                'collation', (SELECT t.typcollation::regcollation::text FROM pg_type base
                              WHERE base.oid = t.typbasetype AND base.typcollation <> t.typcollation),
                'not_null', t.typnotnull,
                'default', pg_get_expr(t.typdefaultbin, 0))
              WHEN t.typtype = 'r' THEN (
                SELECT jsonb_build_object('form', 'range', 'type', rngsubtype::regtype::text, 'properties', ARRAY[
                  'multirange ' || rngmultitypid::regtype,
                  'operator_class ' || (pg_identify_object('pg_opclass'::regclass, rngsubopc, 0)).identity,
                  'collation ' || nullif(rngcollation, 0)::regcollation,
                  'canonical ' || nullif(rngcanonical::oid, 0)::regprocedure,
                  'difference ' || nullif(rngsubdiff::oid, 0)::regprocedure])
                FROM pg_range WHERE rngtypid = t.oid)
              ELSE jsonb_build_object('form', 'base', 'default', quote_literal(t.typdefault), 'properties', ARRAY[
                'input ' || t.typinput::oid::regprocedure,
                'output ' || t.typoutput::oid::regprocedure,
                'receive ' || nullif(t.typreceive::oid, 0)::regprocedure,
                'send ' || nullif(t.typsend::oid, 0)::regprocedure,
                'length ' || nullif(t.typlen, -1)])
         END,
         NULL, NULL, NULL, NULL, NULL
  FROM type t

  UNION ALL
  SELECT m.schema, CASE p.prokind WHEN 'p' THEN 'procedure' WHEN 'a' THEN 'aggregate' ELSE 'function' END,
         p.oid::regprocedure::text, NULL, NULL,
         jsonb_build_object(
           'arguments', nullif(pg_get_function_arguments(p.oid), ''),
           'returns', pg_get_function_result(p.oid),
           'parallel', CASE p.proparallel WHEN 's' THEN 'safe' WHEN 'r' THEN 'restricted' END)
         || coalesce(
           (SELECT jsonb_build_object(
                     'form', CASE a.aggkind WHEN 'o' THEN 'ordered set' WHEN 'h' THEN 'hypothetical set' END,
                     'options', ARRAY['initial ' || quote_literal(a.agginitval), 'moving_initial ' || quote_literal(a.aggminitval)],
                     'properties', ARRAY[
                       'state ' || a.aggtranstype::regtype,
                       'step ' || a.aggtransfn::oid::regprocedure,
                       'final ' || nullif(a.aggfinalfn::oid, 0)::regprocedure,
                       'combine ' || nullif(a.aggcombinefn::oid, 0)::regprocedure,
                       'serialise ' || nullif(a.aggserialfn::oid, 0)::regprocedure,
                       'deserialise ' || nullif(a.aggdeserialfn::oid, 0)::regprocedure,
                       'moving_step ' || nullif(a.aggmtransfn::oid, 0)::regprocedure,
                       'moving_inverse ' || nullif(a.aggminvtransfn::oid, 0)::regprocedure,
                       'moving_final ' || nullif(a.aggmfinalfn::oid, 0)::regprocedure,
                       'sort ' || nullif(a.aggsortop, 0)::regoperator])
            FROM pg_aggregate a WHERE a.aggfnoid = p.oid),
           jsonb_build_object(
             'form', CASE p.prokind WHEN 'w' THEN 'window' END,
             'language', (SELECT lanname FROM pg_language WHERE oid = p.prolang),
             'volatility', CASE p.provolatile WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' END,
             'strict', p.proisstrict,
             'security_definer', p.prosecdef,
             'leakproof', p.proleakproof,
             'options', ARRAY(SELECT option COLLATE "C" FROM unnest(p.proconfig) option ORDER BY 1),
             -- From the columns: pg_get_functiondef does not honour the snapshot.
             'body', CASE WHEN p.prosqlbody IS NULL
                          THEN encode(sha256(convert_to(concat_ws(' ', p.probin, p.prosrc), 'UTF8')), 'hex') END)),
         CASE WHEN p.prosqlbody IS NOT NULL THEN 'body' END, 'pg_proc', p.oid, concat(p.prosqlbody, p.proargnames), NULL
  FROM member m JOIN pg_proc p ON m.classid = 'pg_proc'::regclass AND p.oid = m.objid

  UNION ALL
  SELECT m.schema, 'statistics', format('%I.%I', m.schema, s.stxname), NULL, NULL, '{}',
         'sql', 'pg_statistic_ext', s.oid, concat(s.stxkeys, s.stxkind, s.stxexprs), s.stxrelid
  FROM member m JOIN pg_statistic_ext s ON m.classid = 'pg_statistic_ext'::regclass AND s.oid = m.objid

  UNION ALL
  SELECT m.schema, rare.kind, (pg_identify_object(m.classid, m.objid, 0)).identity, NULL, NULL,
         jsonb_build_object('properties', rare.properties, 'options', rare.options), NULL, NULL, NULL, NULL, NULL
  FROM member m
  JOIN (
    -- An extension's version is left out: it differs between majors of PostgreSQL.
    SELECT tableoid, oid, 'extension', ARRAY[format('schema %s', extnamespace::regnamespace)], NULL::text[] FROM pg_extension
    UNION ALL
    SELECT tableoid, oid, 'operator', ARRAY[
             'function ' || nullif(oprcode::oid, 0)::regprocedure,
             'commutator ' || nullif(oprcom, 0)::regoperator,
             'negator ' || nullif(oprnegate, 0)::regoperator,
             CASE WHEN oprcanhash THEN 'hashes' END,
             CASE WHEN oprcanmerge THEN 'merges' END], NULL
    FROM pg_operator
    UNION ALL
    SELECT tableoid, oid, 'operator_class', ARRAY[
             'type ' || opcintype::regtype,
             'family ' || (pg_identify_object('pg_opfamily'::regclass, opcfamily, 0)).identity,
             'storage ' || nullif(opckeytype, 0)::regtype,
             CASE WHEN opcdefault THEN 'default' END], NULL
    FROM pg_opclass
    UNION ALL
    SELECT tableoid, oid, 'operator_family',
           ARRAY(SELECT format('operator %s %s', amopstrategy, amopopr::regoperator) COLLATE "C" FROM pg_amop WHERE amopfamily = f.oid
                 UNION ALL
                 SELECT format('function %s %s', amprocnum, amproc::oid::regprocedure) FROM pg_amproc WHERE amprocfamily = f.oid
                 ORDER BY 1), NULL
    FROM pg_opfamily f
    UNION ALL
    SELECT tableoid, oid, 'collation', ARRAY[
             CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
             CASE WHEN NOT collisdeterministic THEN 'nondeterministic' END],
           -- 17 renamed the locale's column.
           ARRAY['collate ' || collcollate, 'ctype ' || collctype, 'rules ' || collicurules,
                 'locale ' || coalesce(to_jsonb(c) ->> 'colllocale', to_jsonb(c) ->> 'colliculocale')]
    FROM pg_collation c
    UNION ALL
    SELECT tableoid, oid, 'conversion', ARRAY[
             format('%s to %s', pg_encoding_to_char(conforencoding), pg_encoding_to_char(contoencoding)),
             'function ' || conproc::oid::regprocedure,
             CASE WHEN condefault THEN 'default' END], NULL
    FROM pg_conversion
    UNION ALL
    SELECT tableoid, oid, 'text_search_configuration',
           ARRAY['parser ' || (pg_identify_object('pg_ts_parser'::regclass, cfgparser, 0)).identity]
             || ARRAY(SELECT format('token %s %s', maptokentype, mapdict::regdictionary)
                      FROM pg_ts_config_map WHERE mapcfg = c.oid ORDER BY maptokentype, mapseqno), NULL
    FROM pg_ts_config c
    UNION ALL
    SELECT tableoid, oid, 'text_search_dictionary',
           ARRAY['template ' || (pg_identify_object('pg_ts_template'::regclass, dicttemplate, 0)).identity], ARRAY[dictinitoption]
    FROM pg_ts_dict
    UNION ALL
    SELECT tableoid, oid, 'text_search_parser',
           array_remove(ARRAY[prsstart, prstoken, prsend, prsheadline, prslextype]::oid[], 0::oid)::regprocedure[]::text[], NULL
    FROM pg_ts_parser
    UNION ALL
    SELECT tableoid, oid, 'text_search_template',
           array_remove(ARRAY[tmplinit, tmpllexize]::oid[], 0::oid)::regprocedure[]::text[], NULL
    FROM pg_ts_template
  ) rare (classid, objid, kind, properties, options) USING (classid, objid)
  WHERE rare.objid >= 16384),

-- Each partition that holds rows, and what it has of its own. These go by the root's name and not
-- by their own, so that all the partitions of a table share their keys.
partitioned (schema, kind, name, part_kind, part, attributes, deparsed, source, source_oid, raw, host, leaf) AS (
  SELECT schema, 'table', root, NULL, NULL::text, '{}'::jsonb, NULL, NULL::regclass, NULL::oid, NULL, oid, name FROM leaf
  UNION ALL
  SELECT l.schema, 'table', l.root, 'index', NULL, jsonb_build_object('form', 'index', 'unique', i.indisunique),
         'sql', 'pg_class', i.indexrelid, i.shape, l.oid, l.name
  FROM leaf l JOIN index i ON i.indrelid = l.oid
  WHERE i.indisvalid AND NOT i.relispartition
    AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = l.oid AND conindid = i.indexrelid AND contype IN ('p', 'u', 'x'))
  UNION ALL
  SELECT l.schema, 'table', l.root, 'constraint', NULL,
         jsonb_build_object('form', 'constraint', 'triggers_disabled', k.oid IN (SELECT oid FROM unenforced)),
         'sql', 'pg_constraint', k.oid,
         concat(to_jsonb(k) - '{oid,conname,connamespace,conrelid,conindid}'::text[],
                (SELECT shape FROM index WHERE indexrelid = k.conindid AND k.contype <> 'f')), l.oid, l.name
  FROM leaf l JOIN pg_constraint k ON k.conrelid = l.oid
  WHERE k.contype NOT IN ('n', 't') AND k.conparentid = 0 AND k.coninhcount = 0
    -- A CHECK on the partition key alone restates the bounds, which are data.
    AND (k.contype <> 'c' OR EXISTS (
      SELECT attname FROM pg_attribute WHERE attrelid = l.oid AND attnum = ANY (k.conkey)
      EXCEPT
      SELECT attname FROM pg_inherits JOIN pg_partitioned_table ON partrelid = inhparent
      JOIN pg_attribute ON attrelid = inhparent AND attnum = ANY (partattrs) WHERE inhrelid = l.oid)))

SELECT jsonb_strip_nulls(jsonb_build_object(
  'schema', f.schema, 'kind', f.kind, 'name', f.name, 'part_kind', f.part_kind, 'part', f.part, 'attributes', f.attributes,
  'root_schema', root.root_schema, 'leaf', f.leaf,
  'expression', CASE WHEN f.deparsed IS NOT NULL THEN jsonb_build_object(
    'attribute', f.deparsed, 'catalog', f.source::oid::int8, 'oid', f.source_oid::int8,
    -- Never xmin or an oid: those move under VACUUM FULL and REINDEX, just when a table is locked.
    'key', encode(sha256(convert_to(concat_ws('|', f.name, f.part, f.deparsed, f.raw,
      ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = f.host AND attnum > 0 ORDER BY attnum),
      -- Renaming a function or an enum label changes the text without touching the row.
      ARRAY(SELECT concat((pg_identify_object(d.refclassid, d.refobjid, d.refobjsubid)).identity,
                          CASE WHEN d.refclassid = 'pg_type'::regclass THEN ARRAY(
                            SELECT enumlabel FROM pg_type t JOIN pg_enum ON enumtypid IN (t.oid, t.typelem)
                            WHERE t.oid = d.refobjid ORDER BY enumsortorder) END)
            FROM pg_depend d
            WHERE d.classid = f.source AND d.objid = f.source_oid AND d.refobjid <> coalesce(f.host, 0)
            ORDER BY d.refclassid, d.refobjid, d.refobjsubid)), 'UTF8')), 'base64')) END))
FROM (SELECT *, NULL AS leaf FROM found UNION ALL SELECT * FROM partitioned) f
LEFT JOIN relation root ON root.oid = f.host AND root.root_schema IS NOT NULL AND f.part IS NULL AND f.leaf IS NULL AND f.kind <> 'statistics'
