-- Follows members.sql. A row for each object that is not a relation, and for each constraint of a domain: see row.rs.
type AS MATERIALIZED (
  SELECT t.*, m.schema, t.oid::regtype::text AS name, CASE t.typtype WHEN 'd' THEN 'domain' ELSE 'type' END AS kind
  FROM member m JOIN pg_type t ON m.classid = 'pg_type'::regclass AND t.oid = m.objid),

found (schema, kind, name, part_kind, part, attributes, deparsed, catalog, oid, raw, relation_oid) AS (
  SELECT t.schema, t.kind, t.name, NULL, NULL::text,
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
                'of_domain', (SELECT typtype = 'd' FROM pg_type WHERE oid = t.typbasetype),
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
         END
         -- PostgreSQL takes a call with one argument that fits no function exactly for a cast to the type of that name.
         || jsonb_build_object('overloads_built_in', EXISTS (
              SELECT FROM pg_proc WHERE proname = t.typname AND pronamespace = 'pg_catalog'::regnamespace AND pronargs = 1)),
         NULL, 'pg_type'::regclass, t.oid, NULL, nullif(t.typrelid, 0)
  FROM type t

  UNION ALL
  SELECT t.schema, t.kind, t.name, 'constraint', k.conname::text, '{}', 'sql', 'pg_constraint', k.oid, k::text, NULL
  FROM type t JOIN pg_constraint k ON k.contypid = t.oid
  WHERE k.contype <> 'n'

  UNION ALL
  SELECT m.schema, CASE p.prokind WHEN 'p' THEN 'procedure' WHEN 'a' THEN 'aggregate' ELSE 'function' END,
         p.oid::regprocedure::text, NULL, NULL,
         jsonb_build_object(
           'arguments', nullif(pg_get_function_arguments(p.oid), ''),
           'returns', pg_get_function_result(p.oid),
           -- An extension's routines are as good as built in: no contract lists them.
           'overloads_built_in', EXISTS (
             SELECT FROM pg_proc other
             WHERE other.proname = p.proname AND other.oid <> p.oid
               AND (other.pronamespace = 'pg_catalog'::regnamespace
                    OR EXISTS (SELECT FROM pg_depend WHERE classid = other.tableoid AND objid = other.oid AND deptype = 'e' OFFSET 0))),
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
             -- From the columns: pg_get_functiondef does not honour the snapshot. textsend gives UTF-8, or whatever
             -- bytes a SQL_ASCII database holds.
             'body', CASE WHEN p.prosqlbody IS NULL
                          THEN encode(sha256(textsend(concat_ws(' ', p.probin, p.prosrc))), 'hex') END,
             'body_with_line_feeds', CASE WHEN strpos(p.prosrc, E'\r\n') > 0
               THEN encode(sha256(textsend(concat_ws(' ', p.probin, replace(p.prosrc, E'\r\n', E'\n')))), 'hex') END)),
         CASE WHEN p.prosqlbody IS NOT NULL THEN 'body' END, 'pg_proc', p.oid, concat(p.prosqlbody, p.proargnames), NULL
  FROM member m JOIN pg_proc p ON m.classid = 'pg_proc'::regclass AND p.oid = m.objid

  UNION ALL
  SELECT m.schema, 'statistics', format('%I.%I', m.schema, s.stxname), NULL, NULL, '{}',
         'sql', 'pg_statistic_ext', s.oid, concat(s.stxkeys, s.stxkind, s.stxexprs), NULL
  FROM member m JOIN pg_statistic_ext s ON m.classid = 'pg_statistic_ext'::regclass AND s.oid = m.objid

  UNION ALL
  SELECT m.schema, rare.kind, (pg_identify_object(m.classid, m.objid, 0)).identity, NULL, NULL,
         jsonb_build_object('properties', rare.properties, 'options', rare.options), NULL, m.classid, m.objid, NULL, NULL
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
  WHERE rare.objid >= 16384)

SELECT row_to_json(row), catalog::oid, oid, relation_oid, sha256(textsend(raw))
FROM found, LATERAL (SELECT schema, kind, name, part_kind, part, attributes, deparsed) row
