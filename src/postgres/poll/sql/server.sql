-- What this server is. It must run on any major, so that an unsupported one can be told so.
SELECT current_setting('server_version_num'),
       current_database()::text,
       session_user::text,
       pg_is_in_recovery(),
       (extract(epoch FROM pg_postmaster_start_time()) * 1e6)::int8,
       current_setting('synchronous_standby_names'),
       -- The server-wide values only: rules for a role or a database are read from the catalog.
       -- pg_settings is slow, so it is asked only when some value is unusual.
       CASE WHEN current_setting('default_transaction_read_only') = 'on'
              OR current_setting('session_replication_role') = 'replica'
              OR current_setting('synchronous_commit') <> 'on'
            THEN (SELECT jsonb_object_agg(name, setting)
                  FROM pg_show_all_settings()
                  WHERE name IN ('default_transaction_read_only', 'session_replication_role', 'synchronous_commit')
                    AND source IN ('configuration file', 'command line', 'environment variable'))
       END,
       max(age(datfrozenxid)),
       max(mxid_age(datminmxid)),
       EXISTS (SELECT FROM pg_roles WHERE rolname = session_user AND rolcanlogin)
         AND has_database_privilege(session_user, current_database(), 'CONNECT')
-- The oldest database holds back the whole cluster, unless it is half dropped.
FROM pg_database WHERE datconnlimit <> -2
