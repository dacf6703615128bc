-- The exclusive locks that are held or awaited in this database, each with the transaction that wants it.
SELECT relation, virtualtransaction FROM pg_locks
WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock'
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
