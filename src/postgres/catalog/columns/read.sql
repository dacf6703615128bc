-- The columns of the relations $1. There are very many, so each is a row of plain values: see types.sql for the rest.
SELECT attrelid, attnum, attname, atttypid, atttypmod, attcollation, attnotnull, attidentity, attgenerated, attfdwoptions
FROM pg_attribute WHERE attrelid = ANY ($1) AND attnum > 0 AND NOT attisdropped
