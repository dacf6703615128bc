-- While the first column stays the same, no transaction has ended in the whole cluster, so no catalog has changed.
-- A standby's snapshot does not show which transactions are running, so there it never stays the same.
-- The next two say whose catalog it is: the servers of one cluster, and the databases of one server, all have the same
-- transactions.
SELECT concat_ws(' ', pg_current_snapshot(), CASE WHEN pg_is_in_recovery() THEN clock_timestamp() END),
       (extract(epoch FROM pg_postmaster_start_time()) * 1e6)::int8,
       (SELECT oid FROM pg_database WHERE datname = current_database()),
       clock_timestamp()
