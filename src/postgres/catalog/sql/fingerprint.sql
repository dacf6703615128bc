-- Follows links.sql and members.sql. Digests of the versions of catalog rows, for the schemas $1. It locks no user table.
-- A change means "read again", never "not ready": VACUUM FULL moves them too.
--
-- A catalog is taken whole unless it grows with the number of tables. Of those that do, this takes the rows that belong
-- to what is in the schemas, and watched.sql takes those of whatever else a reading came across.
--
-- Relations are hashed in slices, so that a change costs a reading of its slice alone. Those made together have
-- neighbouring oids, and so are neighbours in every index of the catalogs. Slice -1 has all that is not a relation.
-- Each array is in a stated order, so that no digest depends on the plan. Users' oids start at 16384.
members AS MATERIALIZED (
  SELECT ARRAY(SELECT objid FROM member WHERE classid = 'pg_type'::regclass) AS types,
         ARRAY(SELECT objid FROM member WHERE classid = 'pg_proc'::regclass) AS routines),
placed (oid, slice) AS MATERIALIZED (
  SELECT oid, (oid::int8 / 512 % 256)::int4
  FROM (SELECT unnest(relations) FROM own UNION SELECT oid FROM partition WHERE is_contracted) relation (oid)
  UNION ALL SELECT typrelid, -1 FROM pg_type WHERE oid = ANY ((SELECT types FROM members)::oid[]) AND typrelid <> 0),
hashed AS MATERIALIZED (
  SELECT slice, relations, hash_array_extended(ARRAY[
           hash_array_extended(i.versions, 0),
           hash_array_extended(ARRAY(SELECT xmin FROM pg_constraint WHERE conrelid = ANY (relations)
                                     ORDER BY conrelid, contypid, conname), 0),
           hash_array_extended(ARRAY(SELECT xmin FROM pg_class WHERE oid = ANY (relations || i.indexes) ORDER BY oid), 0),
           hash_array_extended(ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = ANY (relations) ORDER BY attrelid, attnum), 0),
           hash_array_extended(ARRAY(SELECT xmin FROM pg_inherits WHERE inhrelid = ANY (relations) ORDER BY inhrelid, inhseqno), 0),
           hash_array_extended(ARRAY(SELECT xmin FROM pg_sequence WHERE seqrelid = ANY (relations) ORDER BY seqrelid), 0)
         ], 0) AS digest
  FROM (SELECT slice, array_agg(oid) FROM placed GROUP BY slice) slices (slice, relations),
       LATERAL (SELECT array_agg(xmin) AS versions, array_agg(indexrelid) AS indexes
                FROM (SELECT xmin, indexrelid FROM pg_index WHERE indrelid = ANY (relations) ORDER BY indexrelid) ordered) i),
-- Any view or table with a rule may be a way in, wherever it is.
rule AS MATERIALIZED (
  SELECT w.ev_class, w.xmin AS version, c.xmin AS relation_version
  FROM pg_rewrite w, LATERAL (SELECT xmin FROM pg_class WHERE oid = w.ev_class AND relpersistence <> 't' OFFSET 0) c
  WHERE w.oid >= 16384),
routine AS MATERIALIZED (
  SELECT oid < 16384 OR pronamespace = 'pg_catalog'::regnamespace AS is_built_in, sum(hash_record_extended(ROW(xmin), 0)) AS digest
  FROM pg_proc WHERE oid < 16384 OR NOT pg_is_other_temp_schema(pronamespace) GROUP BY 1),
-- Rows that are too rare to look up slice by slice, and what links.sql says, each by the relation that it bears on.
-- Each kind of fact has its own seed, so that two about one oid differ.
attached (oid, digest) AS (
  SELECT oid, hash_record_extended(ROW(oid, version), 0)
  FROM (          SELECT tgrelid, version FROM trigger
        UNION ALL SELECT ev_class, version FROM rule
        UNION ALL SELECT polrelid, xmin FROM pg_policy
        UNION ALL SELECT ftrelid, xmin FROM pg_foreign_table
        UNION ALL SELECT partrelid, xmin FROM pg_partitioned_table
        -- A table lists the children that inherit from it, but not its partitions.
        UNION ALL SELECT inhparent, xmin FROM pg_inherits
                  WHERE inhparent = ANY (ARRAY(SELECT unnest(relations) FROM own EXCEPT SELECT partrelid FROM pg_partitioned_table))
       ) rare (oid, version)
  UNION ALL SELECT oid, hash_record_extended(partition, 0) FROM partition
  -- A partition becomes an object in its own right when its schema comes to be contracted.
  UNION ALL SELECT oid, hash_record_extended(ROW(oid), 5) FROM (SELECT oid FROM partition EXCEPT SELECT unnest(relations) FROM own) elsewhere
  UNION ALL SELECT oid, hash_record_extended(ROW(oid), 1) FROM partition_sequence
  UNION ALL SELECT oid, hash_record_extended(ROW(oid), 2) FROM extension_member
  UNION ALL SELECT (SELECT tgrelid FROM pg_trigger WHERE oid = s.oid), hash_record_extended(s, 3) FROM silenced s
  UNION ALL SELECT (SELECT conrelid FROM pg_constraint WHERE oid = u.oid), hash_record_extended(u, 4) FROM unenforced u),
loose (part, version) AS (
  SELECT 'objects', version
  FROM (          SELECT xmin FROM pg_proc WHERE oid = ANY ((SELECT routines FROM members)::oid[])
        UNION ALL SELECT xmin FROM pg_aggregate WHERE aggfnoid::oid = ANY ((SELECT routines FROM members)::oid[])
        UNION ALL SELECT xmin FROM pg_type WHERE oid = ANY ((SELECT types FROM members)::oid[])
        UNION ALL SELECT xmin FROM pg_enum WHERE enumtypid = ANY ((SELECT types FROM members)::oid[])
        UNION ALL SELECT xmin FROM pg_range WHERE rngtypid = ANY ((SELECT types FROM members)::oid[])
        UNION ALL SELECT xmin FROM pg_constraint WHERE contypid = ANY ((SELECT types FROM members)::oid[])
        UNION ALL SELECT xmin FROM pg_statistic_ext
                  WHERE oid = ANY (ARRAY(SELECT objid FROM member WHERE classid = 'pg_statistic_ext'::regclass))) objects (version)
  UNION ALL
  -- The foundation: what is built in, and the kinds of object that are hardly ever made. Any text may rest on these.
  SELECT 'foundation', version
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
  UNION ALL
  -- The surroundings: who may do what, and whatever could become a way in.
  SELECT 'surroundings', version
  FROM (          SELECT unnest(ARRAY[version, relation_version]) FROM rule
        UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid < 16384 AND attacl IS NOT NULL
        UNION ALL SELECT xmin FROM pg_auth_members
        UNION ALL SELECT xmin FROM pg_database WHERE datname = current_database()
        UNION ALL SELECT xmin FROM pg_db_role_setting
        UNION ALL SELECT xmin FROM pg_init_privs
        UNION ALL SELECT xmin FROM pg_namespace
        UNION ALL SELECT xmin FROM pg_parameter_acl) surroundings (version))

-- Several rows may be about one part. The caller joins them.
SELECT 'slice', slice, relations, digest::text FROM hashed
UNION ALL SELECT 'slice', slice, '{}', sum(digest)::text FROM attached JOIN placed USING (oid) GROUP BY slice
UNION ALL SELECT 'objects', NULL, '{}', sum(hash_record_extended(member, 0))::text FROM member HAVING count(*) > 0
UNION ALL SELECT part, NULL, '{}', sum(hash_record_extended(ROW(version), 0))::text FROM loose GROUP BY part
UNION ALL SELECT CASE WHEN is_built_in THEN 'foundation' ELSE 'surroundings' END, NULL, '{}', digest::text FROM routine
UNION ALL
-- pg_roles is a view, with no xmin.
SELECT 'surroundings', NULL, '{}',
       sum(hash_record_extended(ROW(oid, rolname, rolsuper, rolcreaterole, rolcreatedb, rolcanlogin, rolreplication,
                                    rolbypassrls, rolconnlimit, rolvaliduntil < now()), 0))::text
FROM pg_roles
