-- What this server is. It must run on any major, so that an unsupported one can be told so. Every poll of every
-- database sends it, so it selects from no table: planning one would cost more than all the rest.
SELECT current_setting('server_version_num'),
       current_database()::text,
       session_user::text,
       pg_is_in_recovery(),
       (extract(epoch FROM pg_postmaster_start_time()) * 1e6)::int8,
       current_setting('synchronous_standby_names'),
       -- Whether settings.sql could find anything.
       current_setting('default_transaction_read_only') = 'on' OR current_setting('session_replication_role') = 'replica'
         OR current_setting('synchronous_commit') <> 'on'
