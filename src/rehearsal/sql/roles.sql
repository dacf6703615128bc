-- The roles that a copy needs, each as JSON: those that own or are granted anything in this database, the login, those
-- named in the JSON list $1, and all their groups. The bootstrap superuser, 10, has no rows in pg_shdepend.
WITH RECURSIVE needed(oid) AS (
  SELECT r.oid
  FROM pg_roles r, pg_database d
  WHERE d.datname = current_database()
    AND (r.oid = 10 OR r.rolname IN (session_user, current_user) OR $1::jsonb ? r.rolname::text
         OR r.oid IN (SELECT refobjid FROM pg_shdepend
                      WHERE refclassid = 'pg_authid'::regclass
                        AND (dbid = d.oid OR (classid = 'pg_database'::regclass AND objid = d.oid))))
  UNION
  SELECT m.roleid FROM pg_auth_members m JOIN needed ON needed.oid = m.member
)
SELECT json_build_object(
  'name', r.rolname,
  'attributes', (SELECT string_agg(CASE WHEN has THEN word ELSE 'NO' || word END, ' ')
                 FROM (VALUES (r.rolsuper, 'SUPERUSER'), (r.rolinherit, 'INHERIT'), (r.rolcreaterole, 'CREATEROLE'),
                              (r.rolcreatedb, 'CREATEDB'), (r.rolcanlogin, 'LOGIN'), (r.rolreplication, 'REPLICATION'),
                              (r.rolbypassrls, 'BYPASSRLS')) AS attribute(has, word)),
  -- One membership can be granted by several roles, and their options add up.
  'memberships', ARRAY(SELECT format('GRANT %s TO %I WITH ADMIN %s, INHERIT %s, SET %s', m.roleid::regrole, r.rolname,
                                     bool_or(m.admin_option)::text, bool_or(m.inherit_option)::text,
                                     bool_or(m.set_option)::text)
                       FROM pg_auth_members m WHERE m.member = r.oid GROUP BY m.roleid))::text
FROM pg_roles r JOIN needed USING (oid)
WHERE r.rolname !~ '^pg_'
