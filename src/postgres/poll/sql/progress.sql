-- The id after the highest transaction that has ended here, and the timeline that a standby receives. That takes
-- pg_read_all_stats, and is 0 until something has been received.
SELECT pg_snapshot_xmax(pg_current_snapshot())::text::int8, (SELECT nullif(received_tli, 0) FROM pg_stat_wal_receiver)
