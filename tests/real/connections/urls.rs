//! Connection strings, variables and passwords mean what they mean to psql.

use super::bench::{Bench, Outcome::*, PASSWORD};

const WRONG_PASSWORD: &str = "The password is wrong or missing";

#[test]
fn urls_and_variables_lead_where_they_lead_psql() {
    let mut bench = Bench::new();
    bench.file("services", 0o644, "[other]\nuser=x\n\n# Ours.\n[shop]\nuser=only_plain\ndbname=anyone\n[last]\nuser=y");
    bench.home("home", &[(".pg_service.conf", "<services>")]);
    bench.expect(&[
        ("postgresql://", Plain),
        ("PGUSER=x | PGDATABASE=x | PGPORT=0 | postgres://anyone@localhost:<port>/anyone", Plain),
        ("PGUSER=only_plain | PGDATABASE=anyone | PGAPPNAME=other | postgresql://", Plain),
        ("postgresql://x@/x?user=anyone&dbname=any%6Fne&application_name=a+b%20c", Plain),
        (r"user = 'anyone'  application_name='it\'s  me' dbname=any\one", Plain),
        ("dbname=''", Plain),
        ("postgresql://[::1]:<port>", Plain),
        ("postgresql://[::1]", Plain),
        ("host=::1", Plain),
        ("PGHOSTADDR=127.0.0.1 | host=''", Plain),
        ("user=only_tls host=<folder> sslmode=verify-full", Plain),
        ("postgresql://only_tls@<encoded_folder>/postgres", Plain),
        ("postgresql://only_tls@/postgres?host=<folder>", Plain),
        ("PGHOST=<folder> | user=only_tls", Plain),
        ("user=only_tls host=@<folder>", Plain),
        ("connect_timeout=10 keepalives=1 tcp_user_timeout=9000 client_encoding=UTF8 gssencmode=disable", Plain),
        ("PGOPTIONS=-c work_mem=8MB | postgresql://", Plain),
        ("PGOPTIONS=-c work_mem=plenty | postgresql://", Fails("SQLSTATE 22023")),
        ("PGSERVICEFILE=<services> | service=shop", Plain),
        ("HOME=<home> | PGSERVICE=shop | dbname=postgres", Plain),
        ("HOME=<home> | service=absent", BadUsage("in no service file")),
        ("target_session_attrs=any", Plain),
        ("target_session_attrs=read-write", Plain),
        ("target_session_attrs=primary", Plain),
        ("target_session_attrs=prefer-standby", Plain),
        ("target_session_attrs=leader", BadUsage("target_session_attrs must be one of")),
        ("sslmod=require", BadUsage("a keyword that psql does not know")),
        ("port=1,2", BadUsage("different numbers")),
        ("postgresql://anyone:hunter2%@", BadUsage("%25")),
        ("require_auth=none", Stricter(2, "require_auth (or PGREQUIREAUTH) is not supported")),
    ]);

    // The server has no TLS.
    bench.expect(&[
        ("sslmode=allow", Plain),
        ("sslmode=prefer", Plain),
        ("sslmode=require", Fails("does not offer TLS")),
        ("PGSSLMODE=require | postgresql://", Fails("does not offer TLS")),
        ("PGREQUIRESSL=1 | postgresql://", Fails("does not offer TLS")),
        ("postgresql://?ssl=true", Fails("does not offer TLS")),
        ("PGSSLMODE=require | sslmode=disable", Plain),
        ("user=only_tls sslmode=allow", Fails("pg_hba.conf")),
        ("host=db.example hostaddr=127.0.0.1", Stricter(1, "add sslmode=disable")),
        ("host=db.example hostaddr=127.0.0.1 sslmode=disable", Plain),
    ]);

    bench.server.present(&bench.authority.issue("server", &["localhost"]), &bench.authority.certificate);
    bench.expect(&[("target_session_attrs=read-only", OnlyReadygate), ("target_session_attrs=standby", OnlyReadygate)]);
}

#[test]
fn a_password_is_found_where_psql_finds_it() {
    let mut bench = Bench::new();
    bench.server.present(&bench.authority.issue("server", &["localhost"]), &bench.authority.certificate);
    bench.define("password", PASSWORD.to_owned());
    let line = r"127.0.0.1:<port>:*:guarded:hunter2 @\:/'\\é";
    bench.file("passfile", 0o600, &format!("# Ours.\r\n*:*:*:other:no\r\n{line}\r\n*:*:*:*:no\r\n"));
    bench.file("shared", 0o644, line);
    bench.file("secret", 0o644, "<password>\n");
    bench.file("empty", 0o644, "");
    bench.home("home", &[(".pgpass", "<passfile>")]);
    bench.file("careless/.pgpass", 0o644, line);
    bench.define("careless", bench.server.path("careless").display().to_string());
    bench.expect(&[
        ("postgresql://guarded:hunter2%20%40%3A%2F'%5C%C3%A9@", Tls),
        (r"PGPASSWORD=no | user=guarded password='hunter2 @:/\'\\é'", Tls),
        ("PGPASSWORD=<password> | user=guarded", Tls),
        ("user=guarded", Fails(WRONG_PASSWORD)),
        // The fallback is refused too, but that is not the cause.
        ("user=guarded_tls password=hunter2", Fails(WRONG_PASSWORD)),
        ("user=guarded_tls password=hunter2 sslmode=allow", Fails(WRONG_PASSWORD)),
        ("user=guarded passfile=<passfile>", Tls),
        ("PGPASSFILE=<passfile> | user=guarded", Tls),
        ("HOME=<home> | user=guarded", Tls),
        ("HOME=<home> | user=guarded host=localhost hostaddr=127.0.0.1", Fails(WRONG_PASSWORD)),
        ("HOME=<home> | PGPASSWORD=no | user=guarded", Fails(WRONG_PASSWORD)),
        ("HOME=<home> | user=guarded passfile=/dev/null", Fails(WRONG_PASSWORD)),
        ("HOME=<careless> | user=guarded", Fails("mode 0600")),
        ("user=guarded passfile=<shared>", BadUsage("give it mode 0600")),
        ("user=guarded passfile=/nonexistent", BadUsage("/nonexistent: No such file")),
        ("READYGATE_PASSWORD_FILE=<secret> | user=guarded password=stale", OnlyReadygate),
        ("READYGATE_PASSWORD_FILE=<empty> | user=guarded", BadUsage("it holds no password")),
        ("READYGATE_PASSWORD_FILE=/dev/null | user=guarded", BadUsage("must be a regular file")),
        ("PGPASSWORD=<password> | user=guarded channel_binding=require", Tls),
        ("PGPASSWORD=<password> | user=guarded channel_binding=disable", Tls),
        ("PGPASSWORD=<password> | user=guarded channel_binding=require sslmode=disable", Fails("channel_binding")),
        ("PGCHANNELBINDING=require | user=anyone", Fails("channel_binding")),
    ]);
}
