-- One digest of all that the fingerprint and watched.sql read, whichever schema it is in. It cannot say what has changed,
-- but it is plain scans, which cost a third of a fingerprint's planning and index lookups. Rows come in their physical
-- order, so it also changes when they move, which only costs a fingerprint.
-- It is null once the catalogs that grow, or bloat, pass $1 bytes.
SELECT CASE WHEN (SELECT sum(pg_relation_size(growing))
                  FROM unnest('{pg_attribute,pg_class,pg_constraint,pg_depend,pg_index,pg_type}'::regclass[]) growing) <= $1
THEN concat_ws(' ',
  -- pg_roles is a view, with no xmin.
  (SELECT sum(hash_record_extended(ROW(oid, rolname, rolsuper, rolcreaterole, rolcreatedb, rolcanlogin, rolreplication,
                                       rolbypassrls, rolconnlimit, rolvaliduntil < now()), 0)) FROM pg_roles),
  hash_array_extended(ARRAY(
              SELECT xmin FROM pg_aggregate
    UNION ALL SELECT xmin FROM pg_am
    UNION ALL SELECT xmin FROM pg_amop WHERE oid >= 16384
    UNION ALL SELECT xmin FROM pg_amproc WHERE oid >= 16384
    UNION ALL SELECT xmin FROM pg_attribute
    UNION ALL SELECT xmin FROM pg_auth_members
    UNION ALL SELECT xmin FROM pg_class
    UNION ALL SELECT xmin FROM pg_collation
    UNION ALL SELECT xmin FROM pg_constraint
    UNION ALL SELECT xmin FROM pg_conversion
    UNION ALL SELECT xmin FROM pg_database WHERE datname = current_database()
    UNION ALL SELECT xmin FROM pg_db_role_setting
    UNION ALL SELECT xmin FROM pg_depend
    UNION ALL SELECT xmin FROM pg_enum
    UNION ALL SELECT xmin FROM pg_extension
    UNION ALL SELECT xmin FROM pg_foreign_data_wrapper
    UNION ALL SELECT xmin FROM pg_foreign_server
    UNION ALL SELECT xmin FROM pg_foreign_table
    UNION ALL SELECT xmin FROM pg_index
    UNION ALL SELECT xmin FROM pg_inherits
    UNION ALL SELECT xmin FROM pg_init_privs
    UNION ALL SELECT xmin FROM pg_language
    UNION ALL SELECT xmin FROM pg_namespace
    UNION ALL SELECT xmin FROM pg_opclass
    UNION ALL SELECT xmin FROM pg_operator
    UNION ALL SELECT xmin FROM pg_opfamily
    UNION ALL SELECT xmin FROM pg_parameter_acl
    UNION ALL SELECT xmin FROM pg_partitioned_table
    UNION ALL SELECT xmin FROM pg_policy
    UNION ALL SELECT xmin FROM pg_proc
    UNION ALL SELECT xmin FROM pg_publication
    UNION ALL SELECT xmin FROM pg_publication_namespace
    UNION ALL SELECT xmin FROM pg_publication_rel
    UNION ALL SELECT xmin FROM pg_range
    UNION ALL SELECT xmin FROM pg_rewrite WHERE oid >= 16384
    UNION ALL SELECT xmin FROM pg_sequence
    UNION ALL SELECT xmin FROM pg_statistic_ext
    UNION ALL SELECT xmin FROM pg_trigger
    UNION ALL SELECT xmin FROM pg_ts_config
    UNION ALL SELECT xmin FROM pg_ts_config_map WHERE mapcfg >= 16384
    UNION ALL SELECT xmin FROM pg_ts_dict
    UNION ALL SELECT xmin FROM pg_ts_parser
    UNION ALL SELECT xmin FROM pg_ts_template
    UNION ALL SELECT xmin FROM pg_type), 0))
END
