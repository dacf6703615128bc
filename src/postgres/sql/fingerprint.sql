-- A digest that moves whenever a catalog row that the audit reads is written. $1: the schemas.
-- It locks no user table. A change means "read again", never "not ready": VACUUM FULL moves it too.
-- Objects made by users have oids from 16384.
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
  SELECT inhrelid, inhparent, xmin::text FROM pg_inherits
  WHERE inhrelid = ANY ((SELECT relations FROM own)::oid[]) OR inhparent = ANY ((SELECT relations FROM own)::oid[])
  UNION
  SELECT inhrelid, inhparent, i.xmin::text FROM kin JOIN pg_inherits i ON inhparent = child OR inhrelid = parent),
rule AS MATERIALIZED (
  SELECT w.oid, w.ev_class, w.xmin AS version FROM pg_rewrite w
  WHERE w.oid >= 16384 AND (SELECT relpersistence FROM pg_class WHERE oid = w.ev_class) <> 't'),
foreign_key AS MATERIALIZED (
  SELECT oid, confrelid FROM pg_constraint WHERE conrelid = ANY ((SELECT relations FROM own)::oid[]) AND contype = 'f'),
watched AS MATERIALIZED (
  -- Any view or table with a rule may be a way in, wherever it is. What keys and views refer to is named in their text.
  SELECT relations
         || ARRAY(SELECT typrelid FROM pg_type WHERE oid = ANY (types) AND typrelid <> 0)
         || ARRAY(SELECT unnest(ARRAY[child, parent]) FROM kin)
         || ARRAY(SELECT ev_class FROM rule UNION SELECT confrelid FROM foreign_key)
         || ARRAY(SELECT DISTINCT refobjid FROM pg_depend
                  WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass
                    AND objid = ANY (ARRAY(SELECT oid FROM rule WHERE ev_class = ANY (relations)))) AS relations
  FROM own),
attribute AS MATERIALIZED (
  SELECT atttypid, xmin AS version FROM pg_attribute WHERE attrelid = ANY ((SELECT relations FROM watched)::oid[])),
index AS MATERIALIZED (
  SELECT indexrelid, xmin AS version FROM pg_index WHERE indrelid = ANY ((SELECT relations FROM watched)::oid[])),
versions AS (
            SELECT version FROM member
  UNION ALL SELECT version FROM index
  UNION ALL SELECT version::xid FROM kin
  UNION ALL SELECT xmin FROM pg_class
            WHERE oid = ANY ((SELECT relations FROM watched) || ARRAY(SELECT indexrelid FROM index))
  UNION ALL SELECT version FROM attribute
  UNION ALL SELECT version FROM rule
  UNION ALL SELECT xmin FROM pg_attrdef WHERE adrelid = ANY ((SELECT relations FROM watched)::oid[])
  UNION ALL SELECT xmin FROM pg_constraint WHERE conrelid = ANY ((SELECT relations FROM watched)::oid[])
  UNION ALL SELECT xmin FROM pg_trigger WHERE tgrelid = ANY ((SELECT relations FROM watched)::oid[])
  UNION ALL SELECT xmin FROM pg_policy WHERE polrelid = ANY ((SELECT relations FROM own)::oid[])
  UNION ALL SELECT xmin FROM pg_sequence WHERE seqrelid = ANY ((SELECT relations FROM own)::oid[])
  UNION ALL SELECT xmin FROM pg_type
            WHERE oid = ANY ((SELECT types FROM own) || ARRAY(SELECT DISTINCT atttypid FROM attribute WHERE atttypid >= 16384))
  UNION ALL SELECT xmin FROM pg_constraint WHERE contypid = ANY ((SELECT types FROM own)::oid[])
  -- A foreign key's triggers on a table elsewhere.
  UNION ALL SELECT xmin FROM pg_trigger WHERE tgconstraint = ANY (ARRAY(SELECT oid FROM foreign_key))
  -- Rare kinds are cheaper to take whole than to narrow down.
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
  UNION ALL SELECT xmin FROM pg_statistic_ext WHERE oid >= 16384
  UNION ALL SELECT xmin FROM pg_foreign_table WHERE ftrelid >= 16384
  UNION ALL SELECT xmin FROM pg_depend WHERE refclassid = 'pg_extension'::regclass
  -- Routes to a privilege from outside the schemas.
  UNION ALL SELECT xmin FROM pg_proc WHERE (oid >= 16384 AND NOT pg_is_other_temp_schema(pronamespace)) OR prosecdef OR proacl IS NOT NULL
  UNION ALL SELECT xmin FROM pg_class WHERE oid < 16384
  UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid < 16384 AND attnum > 0 AND attacl IS NOT NULL
  UNION ALL SELECT xmin FROM pg_namespace
  UNION ALL SELECT xmin FROM pg_database WHERE datname = current_database()
  UNION ALL SELECT xmin FROM pg_auth_members
  UNION ALL SELECT xmin FROM pg_db_role_setting
  UNION ALL SELECT xmin FROM pg_parameter_acl
  UNION ALL SELECT xmin FROM pg_foreign_server
  UNION ALL SELECT xmin FROM pg_foreign_data_wrapper)
SELECT concat_ws(':',
  (SELECT count(*) || ':' || sum(hash_record_extended(versions, 0)) FROM versions),
  -- pg_roles is a view, with no xmin; and a password expires with no write at all.
  (SELECT sum(hash_record_extended(ROW(oid, rolname, rolsuper, rolcreaterole, rolcreatedb, rolcanlogin, rolreplication,
                                       rolbypassrls, rolconnlimit, rolvaliduntil < now()), 0))
   FROM pg_roles),
  -- Two servers of one cluster have the same rows.
  extract(epoch FROM pg_postmaster_start_time()))
