-- The connections that this server sends WAL to, whether it receives any itself, and the commits that wait
-- for a standby.
-- Without pg_read_all_stats a connection shows only its name, but its slot, if it has one, shows how far it has confirmed.
SELECT ARRAY(SELECT jsonb_build_object(
                      'pid', r.pid,
                      'name', coalesce(r.application_name, ''),
                      'is_logical', s.slot_type IS NOT DISTINCT FROM 'logical',
                      'confirmed', CASE WHEN s.slot_type = 'physical' THEN (s.restart_lsn - '0/0')::int8 END,
                      'acknowledged', CASE WHEN r.sync_state IN ('sync', 'quorum')
                                           THEN array_remove(ARRAY[r.flush_lsn - '0/0', r.replay_lsn - '0/0']::int8[], NULL) END)
             FROM pg_stat_replication r LEFT JOIN pg_replication_slots s ON s.active_pid = r.pid
             WHERE r.state IS NULL OR r.state IN ('streaming', 'stopping')
             ORDER BY r.pid),
       EXISTS (SELECT FROM pg_stat_wal_receiver),
       -- PostgreSQL does not say when a wait began, so each is named in a way that the next poll can know it by.
       CASE WHEN pg_has_role('pg_read_all_stats', 'USAGE') THEN ARRAY(
         SELECT concat_ws(' ', pid, backend_xid, extract(epoch FROM query_start)) FROM pg_stat_activity
         WHERE wait_event = 'SyncRep') END
