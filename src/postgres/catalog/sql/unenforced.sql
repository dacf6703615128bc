-- Constraints with a trigger that does not fire, on their own table, the other one, or any partition.
WITH RECURSIVE unenforced (oid) AS (
  SELECT tgconstraint FROM pg_trigger WHERE tgisinternal AND tgenabled NOT IN ('O', 'A')
  UNION SELECT conparentid FROM pg_constraint JOIN unenforced USING (oid))
SELECT oid FROM unenforced
