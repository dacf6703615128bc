-- The standbys that could acknowledge a commit, and whether commits are stuck all the same.
-- Without pg_read_all_stats only the names are visible, and every other column is null.
SELECT ARRAY(SELECT coalesce(application_name, '')
             FROM pg_stat_replication
             WHERE state IS NULL OR state IN ('streaming', 'stopping')
             ORDER BY 1),
       EXISTS (SELECT FROM pg_stat_activity
               WHERE wait_event = 'SyncRep' AND query_start < now() - interval '1 second')
