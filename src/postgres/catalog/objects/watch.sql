-- The rows that read.sql reads, in the form that sql/fingerprint.sql describes.
SELECT 'objects', 0::int8, sum(hash_record_extended(member, 0)) FROM member
UNION ALL
SELECT 'objects', 0, sum(hash_record_extended(ROW(version), 0))
FROM (          SELECT xmin FROM pg_proc WHERE oid = ANY ((SELECT routines FROM members)::oid[])
      UNION ALL SELECT xmin FROM pg_aggregate WHERE aggfnoid::oid = ANY ((SELECT routines FROM members)::oid[])
      UNION ALL SELECT xmin FROM pg_type WHERE oid = ANY ((SELECT types FROM members)::oid[])
      UNION ALL SELECT xmin FROM pg_enum WHERE enumtypid = ANY ((SELECT types FROM members)::oid[])
      UNION ALL SELECT xmin FROM pg_range WHERE rngtypid = ANY ((SELECT types FROM members)::oid[])
      UNION ALL SELECT xmin FROM pg_constraint WHERE contypid = ANY ((SELECT types FROM members)::oid[])
      UNION ALL SELECT xmin FROM pg_statistic_ext
                WHERE oid = ANY (ARRAY(SELECT objid FROM member WHERE classid = 'pg_statistic_ext'::regclass))) objects (version)
UNION ALL
-- What is built in, and the kinds of object that are hardly ever made, are taken whole. Any text may rest on them.
SELECT 'foundation', 0, sum(hash_record_extended(ROW(version), 0))
FROM (          SELECT xmin FROM pg_class WHERE oid < 16384
      UNION ALL SELECT xmin FROM pg_type WHERE oid < 16384
      UNION ALL SELECT xmin FROM pg_am
      UNION ALL SELECT xmin FROM pg_amop WHERE oid >= 16384
      UNION ALL SELECT xmin FROM pg_amproc WHERE oid >= 16384
      UNION ALL SELECT xmin FROM pg_collation
      UNION ALL SELECT xmin FROM pg_conversion
      UNION ALL SELECT xmin FROM pg_extension
      UNION ALL SELECT xmin FROM pg_foreign_data_wrapper
      UNION ALL SELECT xmin FROM pg_foreign_server
      UNION ALL SELECT xmin FROM pg_language
      UNION ALL SELECT xmin FROM pg_opclass
      UNION ALL SELECT xmin FROM pg_operator
      UNION ALL SELECT xmin FROM pg_opfamily
      UNION ALL SELECT xmin FROM pg_ts_config
      UNION ALL SELECT xmin FROM pg_ts_config_map WHERE mapcfg >= 16384
      UNION ALL SELECT xmin FROM pg_ts_dict
      UNION ALL SELECT xmin FROM pg_ts_parser
      UNION ALL SELECT xmin FROM pg_ts_template) foundation (version)
