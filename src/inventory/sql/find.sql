-- Follows items.sql. The package $2. A second row is fetched so that it can be refused.
SELECT to_jsonb(item)::text FROM item WHERE head = $2 LIMIT 2
