-- Follows items.sql. The first $3 packages after $2. `head` carries the collation "C", so the cursor and the order
-- both go by bytes, whatever the database's locale. Only the rows of the page have their payloads read.
SELECT to_jsonb(page)::text
FROM (SELECT * FROM item WHERE head > $2 ORDER BY head LIMIT $3::int) page
ORDER BY head
