-- Digests that move whenever a catalog row that the audit reads is written. $1: the schemas.
-- $2 and $3: the relations and types elsewhere that the last reading mentioned.
-- It locks no user table. A change means "read again", never "not ready": VACUUM FULL moves them too.
--
-- Relations are hashed in slices, so that a change costs a reading of its slice alone. Those made
-- together have neighbouring oids, and so are neighbours in every index of the catalogs. Slice -1
-- has whatever does not stand alone: inheritance, and all that is not a relation.
--
-- Each array is in a stated order, so that no digest depends on the plan. Users' oids start at 16384.
WITH RECURSIVE
member AS MATERIALIZED (
  -- Through pg_depend, because the other catalogs have no index that starts with the schema.
  SELECT classid, objid, xmin AS version FROM pg_depend
  WHERE refclassid = 'pg_namespace'::regclass
    AND refobjid = ANY (ARRAY(SELECT oid FROM pg_namespace WHERE nspname = ANY ($1::name[])))),
own AS MATERIALIZED (
  SELECT ARRAY(SELECT objid FROM member WHERE classid = 'pg_class'::regclass) AS relations,
         ARRAY(SELECT objid FROM member WHERE classid = 'pg_type'::regclass) AS types),
kin (child, parent, version) AS (
  SELECT inhrelid, inhparent, xmin FROM pg_inherits
  WHERE inhrelid IN (SELECT unnest(relations) FROM own) OR inhparent IN (SELECT unnest(relations) FROM own)
  UNION
  SELECT next.* FROM kin,
    LATERAL (SELECT inhrelid, inhparent, xmin FROM pg_inherits WHERE inhparent = child OR inhrelid = parent OFFSET 0) next),
entangled (oid) AS MATERIALIZED (
  SELECT unnest(ARRAY[child, parent]) FROM kin
  -- A partition's sequences are data, so they come and go as it is attached and detached.
  UNION SELECT objid FROM pg_depend
        WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (ARRAY(SELECT child FROM kin)) AND refobjsubid > 0
          AND classid = 'pg_class'::regclass AND objid IN (SELECT seqrelid FROM pg_sequence)
  UNION SELECT typrelid FROM pg_type WHERE oid = ANY ((SELECT types FROM own)::oid[]) AND typrelid <> 0),
placed (oid, slice) AS MATERIALIZED (
  SELECT oid, (oid::int8 / 512 % 256)::int4 FROM (SELECT unnest(relations) FROM own EXCEPT SELECT oid FROM entangled) alone (oid)
  UNION ALL SELECT oid, -1 FROM entangled),
-- A change of default writes its column's row too.
hashed AS MATERIALIZED (
  SELECT slice, relations, hash_array_extended(ARRAY[
           hash_array_extended(i.versions, 0),
           hash_array_extended(ARRAY(SELECT xmin FROM pg_constraint WHERE conrelid = ANY (relations)
                                     ORDER BY conrelid, contypid, conname), 0),
           hash_array_extended(ARRAY(SELECT xmin FROM pg_class WHERE oid = ANY (relations || i.indexes) ORDER BY oid), 0),
           hash_array_extended(ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = ANY (relations) AND attnum > 0
                                     ORDER BY attrelid, attnum), 0),
           hash_array_extended(ARRAY(SELECT xmin FROM pg_sequence WHERE seqrelid = ANY (relations) ORDER BY seqrelid), 0)
         ], 0) AS digest
  FROM (SELECT slice, array_agg(oid) FROM placed GROUP BY slice) slices (slice, relations),
       LATERAL (SELECT array_agg(xmin) AS versions, array_agg(indexrelid) AS indexes
                FROM (SELECT xmin, indexrelid FROM pg_index WHERE indrelid = ANY (relations) ORDER BY indexrelid) ordered) i),
-- A foreign key's own triggers matter only when they do not fire.
trigger AS MATERIALIZED (
  SELECT tgrelid, tgconstrrelid, tgisinternal, xmin AS version FROM pg_trigger WHERE NOT tgisinternal OR tgenabled NOT IN ('O', 'A')),
rule AS MATERIALIZED (
  SELECT w.oid, w.ev_class, w.xmin AS version FROM pg_rewrite w
  WHERE w.oid >= 16384 AND (SELECT relpersistence FROM pg_class WHERE oid = w.ev_class) <> 't'),
-- Any view or table with a rule may be a way in, wherever it is.
outside AS MATERIALIZED (SELECT ARRAY(SELECT ev_class FROM rule) || $2 AS relations),
-- Rows that are too rare to look up slice by slice, and those of no relation.
loose (slice, version) AS (
  SELECT slice, version
  FROM (          SELECT tgrelid, version FROM trigger
        UNION ALL SELECT tgconstrrelid, version FROM trigger WHERE tgisinternal
        UNION ALL SELECT ev_class, version FROM rule
        UNION ALL SELECT polrelid, xmin FROM pg_policy
        UNION ALL SELECT ftrelid, xmin FROM pg_foreign_table
        UNION ALL SELECT objid, xmin FROM pg_depend WHERE refclassid = 'pg_extension'::regclass) attached (oid, version)
  JOIN placed USING (oid)
  UNION ALL
  SELECT -1, version
  FROM (          SELECT version FROM member WHERE classid <> 'pg_class'::regclass
        UNION ALL SELECT version FROM kin
        UNION ALL SELECT xmin FROM pg_type WHERE oid = ANY ((SELECT types FROM own)::oid[])
        UNION ALL SELECT xmin FROM pg_constraint WHERE contypid = ANY ((SELECT types FROM own)::oid[])
        -- These are cheaper to take whole than to narrow down.
        UNION ALL SELECT xmin FROM pg_proc
                  WHERE (oid >= 16384 AND NOT pg_is_other_temp_schema(pronamespace)) OR prosecdef OR proacl IS NOT NULL
        UNION ALL SELECT xmin FROM pg_depend WHERE refclassid = 'pg_extension'::regclass
        UNION ALL SELECT xmin FROM pg_enum WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_operator WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_opclass WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_opfamily WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_amop WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_amproc WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_collation WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_conversion WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_ts_config WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_ts_config_map WHERE mapcfg >= 16384
        UNION ALL SELECT xmin FROM pg_ts_dict WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_ts_parser WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_ts_template WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_statistic_ext WHERE oid >= 16384) others
  UNION ALL
  -- The surroundings, which may change a name that a slice mentions, or who may do what.
  SELECT NULL, version
  FROM (          SELECT version FROM rule
        UNION ALL SELECT xmin FROM pg_class WHERE oid = ANY ((SELECT relations FROM outside)::oid[])
        UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = ANY ((SELECT relations FROM outside)::oid[])
        UNION ALL SELECT xmin FROM pg_type WHERE oid = ANY ($3)
        UNION ALL SELECT xmin FROM pg_class WHERE oid < 16384
        UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid < 16384 AND attnum > 0 AND attacl IS NOT NULL
        UNION ALL SELECT xmin FROM pg_namespace
        UNION ALL SELECT xmin FROM pg_database WHERE datname = current_database()
        UNION ALL SELECT xmin FROM pg_auth_members
        UNION ALL SELECT xmin FROM pg_db_role_setting
        UNION ALL SELECT xmin FROM pg_parameter_acl
        UNION ALL SELECT xmin FROM pg_foreign_server
        UNION ALL SELECT xmin FROM pg_foreign_data_wrapper) surroundings)

-- Several rows may be about one slice. The caller joins them.
SELECT slice, relations, digest::text FROM hashed
UNION ALL
SELECT slice, '{}', sum(hash_record_extended(ROW(version), 0))::text FROM loose GROUP BY slice
UNION ALL
-- pg_roles is a view, with no xmin.
SELECT NULL, '{}', sum(hash_record_extended(ROW(oid, rolname, rolsuper, rolcreaterole, rolcreatedb, rolcanlogin, rolreplication,
                                                rolbypassrls, rolconnlimit, rolvaliduntil < now()), 0))::text
FROM pg_roles
