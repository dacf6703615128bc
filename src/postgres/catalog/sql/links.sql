-- What a relation's definition takes from the rows of other relations, for the schemas $1. The readers and
-- the fingerprint both start from these, so a change in what they give is a change of the relation's slice.
own AS MATERIALIZED (
  -- Through pg_depend, because pg_class has no index that starts with the schema.
  SELECT ARRAY(SELECT objid FROM pg_depend
               WHERE refclassid = 'pg_namespace'::regclass AND classid = 'pg_class'::regclass
                 AND refobjid = ANY (ARRAY(SELECT oid FROM pg_namespace WHERE nspname = ANY ($1::name[])))) AS relations),
extension_member AS NOT MATERIALIZED (
  SELECT objid AS oid FROM pg_depend WHERE refclassid = 'pg_extension'::regclass AND classid = 'pg_class'::regclass AND deptype = 'e'),
-- The schemas' partitioned tables, and all that their relations descend from.
ancestor (oid) AS (
  SELECT partrelid FROM pg_partitioned_table WHERE partrelid = ANY ((SELECT relations FROM own)::oid[])
  UNION SELECT inhparent FROM pg_inherits WHERE inhrelid = ANY ((SELECT relations FROM own)::oid[])
  UNION SELECT (SELECT inhparent FROM pg_inherits WHERE inhrelid = ancestor.oid AND inhseqno = 1) FROM ancestor),
-- The tops of those trees. The partitions of one that is contracted are read wherever they are.
root AS MATERIALIZED (
  SELECT c.oid, format('%I.%I', n.nspname, c.relname) AS name, n.nspname::text AS schema,
         n.nspname = ANY ($1::name[]) AND c.oid NOT IN (SELECT oid FROM extension_member) AS is_contracted
  FROM pg_class c, LATERAL (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace OFFSET 0) n
  WHERE c.oid = ANY (ARRAY(SELECT oid FROM ancestor)) AND c.relkind = 'p' AND NOT c.relispartition),
-- Children are fetched as arrays, since the planner would take one table's many partitions for every table's, and
-- prepare for millions of rows.
partition (oid, root, root_name, root_schema, is_contracted) AS (
  SELECT unnest(ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = root.oid)), root.* FROM root
  UNION ALL
  SELECT unnest(ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = p.oid)), p.root, p.root_name, p.root_schema, p.is_contracted
  FROM partition p WHERE p.oid IN (SELECT partrelid FROM pg_partitioned_table) IS TRUE),
-- The relations that are read: the schemas' own, and the partitions of their tables, wherever those are.
sliced (oid) AS NOT MATERIALIZED (SELECT unnest(relations) FROM own UNION SELECT oid FROM partition WHERE is_contracted),
-- A partition's sequences are data, so they come and go as it is attached and detached.
partition_sequence (oid) AS MATERIALIZED (
  SELECT objid FROM pg_depend
  WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (ARRAY(SELECT oid FROM partition)) AND refobjsubid > 0
    AND classid = 'pg_class'::regclass AND deptype IN ('a', 'i') AND objid IN (SELECT seqrelid FROM pg_sequence) IS TRUE),
-- A foreign key's own triggers matter only when they do not fire.
trigger AS MATERIALIZED (
  SELECT tgrelid, tgparentid, tgconstraint, tgisinternal, tgenabled IN ('O', 'A') AS fires, xmin AS version
  FROM pg_trigger WHERE NOT tgisinternal OR tgenabled NOT IN ('O', 'A')),
-- Triggers with a copy, on any partition, that does not fire.
silenced (oid) AS (
  SELECT tgparentid FROM trigger WHERE tgparentid <> 0 AND NOT fires
  UNION SELECT (SELECT tgparentid FROM pg_trigger WHERE oid = silenced.oid) FROM silenced WHERE oid <> 0),
-- Constraints with a trigger that does not fire, on their own table, the other one, or any partition.
unenforced (oid) AS (
  SELECT tgconstraint FROM trigger WHERE tgisinternal
  UNION SELECT (SELECT conparentid FROM pg_constraint WHERE oid = unenforced.oid) FROM unenforced WHERE oid <> 0),
