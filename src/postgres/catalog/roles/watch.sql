-- The rows that read.sql reads, in the form that sql/fingerprint.sql describes.
SELECT 'surroundings', 0::int8, sum(hash_record_extended(ROW(version), 0))
FROM (          SELECT xmin FROM pg_auth_members
      UNION ALL SELECT xmin FROM pg_database WHERE datname = current_database()
      UNION ALL SELECT xmin FROM pg_db_role_setting) watched (version)
UNION ALL
-- pg_roles is a view, with no xmin.
SELECT 'surroundings', 0, sum(hash_record_extended(ROW(oid, rolname, rolsuper, rolcreaterole, rolcreatedb, rolcanlogin, rolreplication,
                                                       rolbypassrls, rolconnlimit, rolvaliduntil < now()), 0))
FROM pg_roles
