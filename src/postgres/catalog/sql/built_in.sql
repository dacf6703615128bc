-- A digest of the names of what is built in. PostgreSQL records no dependency on these, so no reading mentions them.
SELECT sum(hash_record_extended(named, 0))::text
FROM (          SELECT oid, relname, relnamespace FROM pg_class WHERE oid < 16384
      UNION ALL SELECT oid, collname, collnamespace FROM pg_collation WHERE oid < 16384
      UNION ALL SELECT oid, opcname, opcnamespace FROM pg_opclass WHERE oid < 16384
      UNION ALL SELECT oid, oprname, oprnamespace FROM pg_operator WHERE oid < 16384
      UNION ALL SELECT oid, proname, pronamespace FROM pg_proc WHERE oid < 16384
      UNION ALL SELECT oid, cfgname, cfgnamespace FROM pg_ts_config WHERE oid < 16384
      UNION ALL SELECT oid, dictname, dictnamespace FROM pg_ts_dict WHERE oid < 16384
      UNION ALL SELECT oid, typname, typnamespace FROM pg_type WHERE oid < 16384) named
