-- The indexes of the relations $1. `features` is null for an ascending btree on columns alone, whose text
-- needs no deparsing if its operator classes and collations are the columns' own.
SELECT i.indrelid, i.indexrelid, c.relname, i.indisunique, i.indisvalid, i.indkey::int2[], i.indclass::oid[], i.indcollation::oid[],
       CASE WHEN c.relam <> (SELECT oid FROM pg_am WHERE amname = 'btree') OR i.indnullsnotdistinct OR i.indnkeyatts <> i.indnatts
              OR 0 <> ANY (i.indoption) OR i.indexprs IS NOT NULL OR i.indpred IS NOT NULL
            THEN regexp_replace(concat_ws('|', c.relam, i.indnullsnotdistinct, i.indnkeyatts, i.indoption, i.indexprs, i.indpred,
                                          ARRAY(SELECT attoptions::text FROM pg_attribute WHERE attrelid = i.indexrelid ORDER BY attnum)),
                                ' :location -?\d+', '', 'g')
       END AS features
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
WHERE i.indrelid = ANY ($1)
