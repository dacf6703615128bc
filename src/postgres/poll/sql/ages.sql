-- The ages of the oldest transaction and multixact ids. The oldest database holds back the whole cluster, unless it
-- is half dropped.
SELECT max(age(datfrozenxid)), max(mxid_age(datminmxid)) FROM pg_database WHERE datconnlimit <> -2
