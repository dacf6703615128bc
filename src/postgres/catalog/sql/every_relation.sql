-- Follows links.sql. The relations of the schemas $1, and the partitions of their tables, wherever those are.
relation (oid) AS (SELECT unnest(relations) FROM own UNION SELECT oid FROM partition WHERE is_contracted)
SELECT oid FROM relation
