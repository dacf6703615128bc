-- While this stays the same, no transaction has ended in the whole cluster, so no catalog has changed.
-- A password expires with no write at all, and two servers of one cluster have the same transactions.
SELECT concat_ws(' ', pg_current_snapshot(), (SELECT count(*) FROM pg_roles WHERE rolvaliduntil < now())),
       (extract(epoch FROM pg_postmaster_start_time()) * 1e6)::int8
