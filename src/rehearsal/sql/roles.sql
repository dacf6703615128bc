-- Every role as JSON, with no password. A migration may name any of them. The audited ones are those in the JSON list
-- $1, and all their groups. $2 lists the settings that are wanted.
WITH RECURSIVE audited(oid) AS (
  SELECT oid FROM pg_catalog.pg_roles WHERE $1::jsonb ? rolname::text
  UNION
  SELECT m.roleid FROM pg_catalog.pg_auth_members m JOIN audited ON audited.oid = m.member
)
SELECT json_build_object(
  'name', r.rolname,
  'is_audited', r.oid IN (SELECT oid FROM audited),
  'attributes', (SELECT string_agg(CASE WHEN has THEN word ELSE 'NO' || word END, ' ')
                 FROM (VALUES (r.rolsuper, 'SUPERUSER'), (r.rolinherit, 'INHERIT'), (r.rolcreaterole, 'CREATEROLE'),
                              (r.rolcreatedb, 'CREATEDB'), (r.rolcanlogin, 'LOGIN'), (r.rolreplication, 'REPLICATION'),
                              (r.rolbypassrls, 'BYPASSRLS')) AS attribute(has, word)),
  -- One membership can be granted by several roles, and their options add up.
  'memberships', ARRAY(SELECT format('GRANT %s TO %I WITH ADMIN %s, INHERIT %s, SET %s', m.roleid::regrole, r.rolname,
                                     bool_or(m.admin_option)::text, bool_or(m.inherit_option)::text,
                                     bool_or(m.set_option)::text)
                       FROM pg_catalog.pg_auth_members m WHERE m.member = r.oid GROUP BY m.roleid),
  'settings', ARRAY(SELECT setting FROM unnest(r.rolconfig) AS setting
                    WHERE $2::jsonb ? split_part(setting, '=', 1)))::text
FROM pg_catalog.pg_roles r
WHERE r.rolname !~ '^pg_'
