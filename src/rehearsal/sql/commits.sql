-- The snapshot now, and how many transactions that wrote have committed since the snapshot $1. Subtransactions and other
-- databases count too, so that is an upper bound.
SELECT now::text, (SELECT count(*)
                   FROM (SELECT pg_catalog.pg_snapshot_xip(earlier)
                         UNION ALL
                         SELECT pg_catalog.generate_series(pg_catalog.pg_snapshot_xmax(earlier)::text::int8,
                                                           pg_catalog.pg_snapshot_xmax(now)::text::int8 - 1)::text::xid8)
                        AS ended(id)
                   WHERE pg_catalog.pg_visible_in_snapshot(id, now) AND pg_catalog.pg_xact_status(id) = 'committed')
FROM pg_catalog.pg_current_snapshot() AS now, CAST($1::text AS pg_catalog.pg_snapshot) AS earlier
