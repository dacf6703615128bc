-- Every role, and the settings that apply in this database.
WITH database AS (SELECT * FROM pg_database WHERE datname = current_database())
SELECT jsonb_build_object(
  'database_open', (SELECT datallowconn AND datconnlimit <> 0 FROM database),
  'roles', ARRAY(
    SELECT jsonb_build_object(
      'oid', r.oid::int8,
      'name', r.rolname,
      'attributes', array_remove(ARRAY[
        CASE WHEN r.rolsuper THEN 'superuser' END, CASE WHEN r.rolcreaterole THEN 'create_role' END,
        CASE WHEN r.rolcreatedb THEN 'create_db' END, CASE WHEN r.rolreplication THEN 'replication' END,
        CASE WHEN r.rolbypassrls THEN 'bypass_rls' END], NULL),
      'login_obstacles', array_remove(ARRAY[
        CASE WHEN NOT r.rolcanlogin THEN 'no_login' END, CASE WHEN r.rolvaliduntil < now() THEN 'password_expired' END,
        CASE WHEN r.rolconnlimit = 0 THEN 'no_connections_allowed' END], NULL),
      'memberships', ARRAY(
        SELECT jsonb_build_object('group', roleid::int8, 'inherit', inherit_option, 'set', set_option, 'admin', admin_option,
                                  'grantor', grantor::int8)
        FROM pg_auth_members WHERE member = r.oid AND (inherit_option OR set_option OR admin_option)
        UNION ALL
        SELECT jsonb_build_object('group', 'pg_database_owner'::regrole::oid::int8, 'inherit', true, 'set', true, 'admin', false)
        FROM database WHERE datdba = r.oid))
    FROM pg_roles r ORDER BY r.oid),
  'settings', ARRAY(
    SELECT jsonb_build_object('role', s.setrole::int8, 'setting', lower(o.option_name), 'value', o.option_value)
    FROM pg_db_role_setting s, pg_options_to_table(s.setconfig) o
    WHERE s.setdatabase IN (0, (SELECT oid FROM database))
      AND lower(o.option_name) IN ('default_transaction_read_only', 'session_replication_role', 'synchronous_commit', 'role',
                                   'search_path', 'row_security')
    ORDER BY s.setrole DESC, s.setdatabase DESC))
