-- For each type $1 with the modifier $2 and the collation $3: its name, the collation if it is not the
-- type's own, the operator class that an index takes for it unasked, and whether it is a domain.
SELECT format_type(type, modifier),
       (SELECT asked.collation::regcollation::text FROM pg_type WHERE oid = type AND typcollation <> asked.collation),
       (SELECT oid FROM pg_opclass
        WHERE opcmethod = (SELECT oid FROM pg_am WHERE amname = 'btree') AND opcdefault
          AND opcintype IN (type, CASE type WHEN 'varchar'::regtype THEN 'text'::regtype END)
        ORDER BY opcintype <> type LIMIT 1),
       EXISTS (SELECT FROM pg_type WHERE oid = type AND typtype = 'd')
FROM unnest($1, $2, $3) WITH ORDINALITY AS asked (type, modifier, "collation", position)
ORDER BY position
