-- The statements that give a copy what no dump has: which materialized views can be read, and who owns each extension. They
-- write to the catalogs, since no command changes an extension's owner, and a refresh would run the view's query, which
-- can reach another database.
SELECT format('UPDATE pg_catalog.pg_class SET relispopulated = true WHERE oid = pg_catalog.to_regclass(%L)',
              format('%I.%I', schemaname, matviewname))
FROM pg_matviews
WHERE ispopulated
UNION ALL
SELECT format('UPDATE pg_catalog.pg_extension SET extowner = %L::pg_catalog.regrole WHERE extname = %L', extowner::regrole, extname)
FROM pg_extension
