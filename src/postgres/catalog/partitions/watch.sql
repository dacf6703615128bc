-- What links.sql says of partitions, in the form that sql/fingerprint.sql describes. Their own rows are watched as any
-- relation's are.
SELECT 'relation', oid::int8, hash_record_extended(partition, 0) FROM partition
UNION ALL SELECT 'relation', oid::int8, hash_record_extended(ROW(oid), 1) FROM partition_sequence
-- With none, read.sql is not sent.
UNION ALL SELECT 'has_partitions', 0, 0 WHERE EXISTS (SELECT FROM partition WHERE is_contracted)
-- A partition becomes an object in its own right when its schema comes to be contracted.
UNION ALL SELECT 'relation', oid::int8, hash_record_extended(ROW(oid), 5)
          FROM (SELECT oid FROM partition EXCEPT SELECT unnest(relations) FROM own) elsewhere
