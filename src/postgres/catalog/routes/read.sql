-- Follows links.sql, and is followed by securables.sql. The ways into the schemas $1 other than a grant on one of
-- their own objects or partitions: views, rules, parents, cascades and definer functions, wherever they are.
-- An aggregate calls its functions by its owner's right, so one that calls a definer is as good as one.
definer AS MATERIALIZED (
  SELECT p.oid FROM pg_proc p
  WHERE p.prosecdef AND p.prorettype <> 'event_trigger'::regtype AND NOT pg_is_other_temp_schema(p.pronamespace)
  UNION ALL
  SELECT a.oid FROM pg_proc a
  WHERE a.oid >= 16384 AND a.prokind = 'a'
    AND EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = a.oid AND refclassid = 'pg_proc'::regclass
                  AND (SELECT prosecdef FROM pg_proc WHERE oid = refobjid) OFFSET 0)),
-- What each rule, parsed function and operator refers to. A security_invoker view lends nobody its owner's rights.
uses AS MATERIALIZED (
  SELECT DISTINCT c.tableoid AS classid, c.oid AS objid, c.relnamespace AS namespace, d.refclassid, d.refobjid,
         NOT (w.ev_type = '1' AND d.refclassid = 'pg_class'::regclass
              AND EXISTS (SELECT FROM unnest(c.reloptions) option WHERE option ~* '^security_invoker=(t|y|on|1)')) AS lends
  FROM pg_rewrite w
  JOIN pg_class c ON c.oid = w.ev_class
  JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid AND d.refobjid <> w.ev_class
  WHERE w.oid >= 16384 AND c.relpersistence <> 't'
  UNION ALL
  SELECT caller.classid, caller.objid, caller.namespace, d.refclassid, d.refobjid, false
  FROM (SELECT tableoid, oid, pronamespace FROM pg_proc WHERE oid >= 16384 AND prosqlbody IS NOT NULL
        UNION ALL SELECT tableoid, oid, oprnamespace FROM pg_operator WHERE oid >= 16384) caller (classid, objid, namespace)
  JOIN pg_depend d USING (classid, objid)),
step (outer_oid, inner_oid) AS MATERIALIZED (
  SELECT objid, refobjid FROM uses WHERE lends AND refclassid = 'pg_class'::regclass
  UNION ALL SELECT inhparent, inhrelid FROM pg_inherits),
cascade AS MATERIALIZED (
  SELECT conrelid, confrelid FROM pg_constraint
  WHERE contype = 'f' AND (confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd'))),
-- Always looked up by oid, from the few relations that something leads to.
contracted AS NOT MATERIALIZED (
  SELECT c.oid, c.relkind, c.relispartition, n.nspname::text AS schema
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE n.nspname = ANY ($1::name[]) AND c.relkind IN ('r', 'p', 'f', 'v', 'm', 'S') AND c.oid NOT IN (SELECT oid FROM extension_member)),
-- As arrays, since the planner would expect too many rows to hash.
partitions AS MATERIALIZED (SELECT array_agg(oid) AS oids, array_agg(root) AS roots FROM partition WHERE is_contracted),
reached AS MATERIALIZED (SELECT * FROM contracted WHERE oid = ANY (ARRAY(SELECT inner_oid FROM step))),
-- Relations that lead to a schema's tables, or (with no schema) to a definer function.
leading_in (oid, reaches, route) AS (
  (SELECT oid, schema, 'own' FROM reached
   UNION SELECT oid, root_schema, 'own' FROM partition WHERE is_contracted
   UNION SELECT objid, NULL, 'definer' FROM uses
         WHERE lends AND refclassid = 'pg_proc'::regclass AND refobjid IN (SELECT oid FROM definer)
   UNION SELECT confrelid, c.schema, 'cascade' FROM cascade, LATERAL (SELECT schema FROM contracted WHERE oid = conrelid OFFSET 0) c)
  UNION
  SELECT step.outer_oid, leading_in.reaches, CASE leading_in.route WHEN 'own' THEN 'indirect' ELSE leading_in.route END
  FROM leading_in JOIN step ON step.inner_oid = leading_in.oid),
-- A way in that is inside the schema is listed too, in case a contract ignores it. A partitioned table leads only to itself.
way_in (classid, oid, route) AS MATERIALIZED (
  SELECT 'pg_class'::regclass::oid, oid, jsonb_build_object('route', route, 'reaches', reaches) FROM leading_in
  WHERE route <> 'own' AND oid NOT IN (SELECT unnest(oids || roots) FROM partitions)
  UNION ALL SELECT 'pg_proc'::regclass, oid, '{"route": "definer"}' FROM definer),
-- USAGE on a schema is needed only to look up a name, so a way in is open from the schema of whatever refers to it.
referrer (oid, classid, objid, namespace) AS (
  SELECT w.oid, u.classid, u.objid, u.namespace FROM way_in w JOIN uses u ON u.refclassid = w.classid AND u.refobjid = w.oid
  UNION SELECT r.oid, u.classid, u.objid, u.namespace FROM referrer r JOIN uses u ON u.refclassid = r.classid AND u.refobjid = r.objid),
-- A null namespace is the object's own.
entrance (classid, oid, route, namespace) AS (
  SELECT *, NULL::oid FROM way_in
  UNION SELECT w.*, r.namespace FROM way_in w JOIN referrer r USING (oid)),
-- A way in is named from the snapshot, and not by a cast to regclass. Tools such as dbt rename and drop views all the
-- time, and the cast would give another name, or none. Like the cast, this leaves out pg_catalog.
qualifier (schema_oid, prefix) AS NOT MATERIALIZED (
  SELECT oid, CASE nspname WHEN 'pg_catalog' THEN '' ELSE format('%I.', nspname) END FROM pg_namespace),
relation AS MATERIALIZED (
  SELECT listed.oid, route, coalesce(namespace, relnamespace) AS namespace, format('%s%I', prefix, relname) AS name,
         relkind, relowner, relacl
  FROM (SELECT oid, '{"route": "direct"}'::jsonb AS route, NULL::oid AS namespace FROM reached
        WHERE relispartition AND oid NOT IN (SELECT unnest(oids) FROM partitions)
        UNION ALL
        SELECT oid, route, namespace FROM entrance WHERE classid = 'pg_class'::regclass) listed,
       LATERAL (SELECT relname, relnamespace, relkind, relowner, relacl FROM pg_class WHERE oid = listed.oid OFFSET 0) c,
       LATERAL (SELECT prefix FROM qualifier WHERE schema_oid = relnamespace OFFSET 0) q),
securable (route, kind, catalog, oid, name, column_name, namespace, owner, acl, initial) AS (
  SELECT route, CASE relkind WHEN 'S' THEN 'sequence' ELSE 'table' END, 'pg_class'::regclass::oid, oid, name, NULL::text, namespace,
         -- A view runs with its owner's rights. A parent, or a table that cascades, does not: its owner's grants count.
         CASE WHEN relkind IN ('v', 'm') OR route ->> 'route' = 'direct' THEN relowner END,
         coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)), NULL::aclitem[]
  FROM relation
  UNION ALL
  SELECT r.route, 'column', 'pg_class'::regclass, r.oid, r.name, a.attname, r.namespace, NULL, a.attacl, NULL
  FROM relation r
  JOIN (SELECT attrelid, attname, attacl FROM pg_attribute
        WHERE attrelid = ANY (ARRAY(SELECT oid FROM relation)) AND attacl IS NOT NULL AND NOT attisdropped OFFSET 0) a
    ON a.attrelid = r.oid
  UNION ALL
  SELECT r.route, 'routine', p.tableoid, p.oid,
         -- The name of a type that has since been dropped is printed as ???.
         (SELECT format('%s%I(%s)', prefix, p.proname, oidvectortypes(p.proargtypes)) FROM qualifier
          WHERE schema_oid = p.pronamespace AND '???' <> ALL (SELECT format_type(type, NULL) FROM unnest(p.proargtypes) type)),
         NULL, coalesce(r.namespace, p.pronamespace), p.proowner, coalesce(p.proacl, acldefault('f', p.proowner)), NULL
  FROM entrance r JOIN pg_proc p ON r.classid = 'pg_proc'::regclass AND p.oid = r.oid
  -- The owner of a schema can drop the partitions in it.
  UNION ALL
  SELECT jsonb_build_object('route', 'partition', 'root', root_name, 'root_schema', root_schema), 'schema', n.tableoid, n.oid,
         format('%I', n.nspname), NULL, n.oid, n.nspowner, NULL, NULL
  FROM (SELECT DISTINCT root_name, root_schema, (SELECT relnamespace FROM pg_class WHERE oid = partition.oid) AS namespace
        FROM partition WHERE is_contracted) holder
  JOIN pg_namespace n ON n.oid = holder.namespace),
