-- The statements that give the database $1 this one's owner and access list, which pg_dump leaves out.
SELECT statement
FROM pg_database d, LATERAL (
  SELECT 1, format('ALTER DATABASE %I OWNER TO %s', $1, d.datdba::regrole)
  UNION ALL
  SELECT 2, format('REVOKE ALL ON DATABASE %I FROM PUBLIC', $1)
  UNION ALL
  SELECT 3, format('GRANT %s ON DATABASE %I TO %s%s', privilege_type, $1,
                   CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                   CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
  FROM aclexplode(coalesce(d.datacl, acldefault('d', d.datdba)))
) AS step(number, statement)
WHERE d.datname = current_database()
ORDER BY number
