-- Whether this session's role could log in to this database again.
SELECT EXISTS (SELECT FROM pg_roles WHERE rolname = session_user AND rolcanlogin)
   AND has_database_privilege(session_user, current_database(), 'CONNECT')
