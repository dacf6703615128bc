//! What is copied, what is refused, and what the command is given.

use std::fs;

use super::{ADDITION, BREAKAGE, Stage, outline};
use crate::lab::{Authority, Finished};

#[test]
fn production_is_only_read_and_no_data_or_password_is_copied() {
    let stage = Stage::with(
        "RESET ROLE; CREATE EXTENSION postgres_fdw; CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw;
         GRANT USAGE ON FOREIGN SERVER far TO shop_owner; CREATE SCHEMA theirs; CREATE TABLE theirs.t ();
         CREATE USER MAPPING FOR shop_owner SERVER far OPTIONS (password 'MARKER');
         SET ROLE shop_owner; CREATE TABLE shop.\"Odd *\" (word text); INSERT INTO shop.\"Odd *\" VALUES ('wanted');
         CREATE TABLE shop.\"Odd one\" (word text); INSERT INTO shop.\"Odd one\" VALUES ('MARKER');
         CREATE MATERIALIZED VIEW shop.z AS TABLE shop.\"Odd one\"; CREATE MATERIALIZED VIEW shop.a AS TABLE shop.z",
    );
    let production = &stage.shop.server;
    production.sql("ALTER ROLE shop_app PASSWORD 'secret'; ALTER DATABASE shop SET app.key = 'MARKER'; VACUUM ANALYZE");
    production.set("autovacuum", "off");
    // Any write, even to a temporary table or one that is rolled back, takes a transaction id.
    let next_id = || production.sql("SELECT pg_snapshot_xmax(pg_current_snapshot())");
    let before = next_id();
    let rehearsed =
        Finished::of(stage.command("--json").env("READYGATE_ROWS", "shop.\"Odd *\"").args(["psql", "-Xc", BREAKAGE]));
    assert_eq!(outline(&rehearsed), "1 closes shop@2, 1 in all, would_close");
    assert_eq!(next_id(), before);

    let copied = stage.scratch.tool("pg_dumpall", &format!("--dbname {}", stage.scratch.url("postgres")));
    assert!(!copied.contains("MARKER") && copied.contains("wanted"), "{copied}");
    assert_eq!(stage.scratch.sql("SELECT rolname FROM pg_authid WHERE rolpassword IS NOT NULL"), "shop_owner");
    let owners = "SELECT string_agg(relname || relowner::regrole, ' ' ORDER BY relname) FROM pg_class WHERE relnamespace = 'shop'::regnamespace";
    assert_eq!(stage.scratch.sql(owners), production.sql(owners));
}

#[test]
fn a_wrong_into_is_refused_before_anything_is_written_or_run() {
    let stage = Stage::new();
    let production = &stage.shop.server;
    production.admin("CREATE DATABASE empty");
    let promoted = production.standby("promoted");
    promoted.promote();
    stage.scratch.reset_to("template0");
    stage.scratch.sql("CREATE FUNCTION precious() RETURNS int RETURN 1");
    let witness = stage.scratch.path("ran");
    for (into, message) in [
        (production.url("postgres"), "same server"),
        (format!("postgresql://postgres@localhost:{}/empty", production.port), "same server"),
        (format!("postgresql://postgres@{}/empty", promoted.address()), "same server"),
        (stage.scratch.url("postgres"), "not empty: it has function precious()"),
        (stage.scratch.url("postgres").replace("copy", "absent"), "database unknown"),
    ] {
        Finished::of(stage.between(&production.url("shop_owner"), &into, "").arg("touch").arg(&witness))
            .says(2, message);
    }
    assert!(!witness.exists());
    assert_eq!(stage.scratch.sql("SELECT count(*) FROM pg_roles WHERE rolname LIKE 'shop%'"), "0");

    stage.psql("--rows shop.absent", &[ADDITION]).says(2, "no table shop.absent");
    Finished::of(stage.command("").env("PATH", "/nonexistent").arg("/bin/true")).says(2, "cannot run pg_dump");
}

#[test]
fn a_copy_on_which_a_ready_build_is_closed_is_refused() {
    let stage = Stage::new();
    stage.scratch.admin("CREATE ROLE shop_app LOGIN");
    stage.psql("", &[ADDITION]).says(0, "Passed");
    stage.shop.server.sql("GRANT bystander TO shop_app");
    stage.psql("", &[ADDITION]).says(2, "already has the audited role shop_app");
    stage.shop.server.sql("REVOKE bystander FROM shop_app");

    stage.scratch.admin("DROP DATABASE copy; CREATE DATABASE copy TEMPLATE template0 ENCODING LATIN1");
    let mut into_latin1 = stage.between(&stage.shop.server.url("shop_owner"), &stage.scratch.url("postgres"), "");
    Finished::of(into_latin1.arg("true"))
        .says(2, "shop@2 is ready in production but not on the copy")
        .says(2, "encoding");

    stage.shop.server.sql(BREAKAGE);
    stage.psql("", &[ADDITION]).says(2, "none of these builds is ready");
}

#[test]
fn roles_keep_their_groups_and_paths_and_are_reset_for_the_next_rehearsal() {
    let stage = Stage::new();
    let production = &stage.shop.server;
    production.sql(
        "CREATE ROLE \"night; shift\" LOGIN IN ROLE shop_app; ALTER ROLE \"night; shift\" SET search_path = \"$user\", shop;
         CREATE ROLE deployer LOGIN CREATEROLE IN ROLE shop_owner; ALTER ROLE deployer SET role = shop_owner;
         GRANT shop_app TO shop_owner WITH ADMIN TRUE, INHERIT FALSE; ALTER ROLE shop_owner CREATEROLE;
         ALTER DATABASE shop SET search_path = shop; REVOKE CONNECT ON DATABASE shop FROM PUBLIC;
         GRANT CONNECT ON DATABASE shop TO shop_app, shop_owner",
    );
    stage.shop.capture(&format!("--role runtime=shop_app --output {}", stage.shop.contract)).succeeded();
    for _ in 0..2 {
        stage.scratch.reset_to("template0");
        let mut command = stage.between(&production.url("deployer"), &stage.scratch.url("postgres"), "--json");
        command.env("READYGATE_ROLE", "runtime=night; shift").args(["psql", "-X", "-c", "CREATE TABLE new ()"]);
        let rehearsed = Finished::of(command.args([
            "-c",
            "REVOKE shop_app FROM \"night; shift\" GRANTED BY shop_owner",
            "-c",
            "ALTER ROLE shop_app NOLOGIN",
        ]));
        assert_eq!(rehearsed.json()["builds"][0]["at_the_start"]["roles"][0], "night; shift");
        assert_eq!(rehearsed.json()["builds"][0]["at_the_start"]["ready"], true);
        assert_eq!(
            stage.scratch.sql("SELECT schemaname || '.' || tableowner FROM pg_tables WHERE tablename = 'new'"),
            "shop.shop_owner"
        );
        stage.scratch.sql("REVOKE shop_app FROM \"night; shift\"; GRANT postgres TO \"night; shift\"");
    }
}

#[test]
fn the_command_gets_the_copy_and_nothing_that_leads_to_production_even_over_tls_with_passwords() {
    let stage = Stage::new();
    let (production, scratch, authority) = (&stage.shop.server, &stage.scratch, Authority::new());
    scratch.reset_to("template0");
    for server in [production, scratch] {
        server.present(&authority.issue("db", &["127.0.0.1"]), &authority.certificate);
    }
    production.require_password("shop_owner", "hunter 2");
    scratch.sql("CREATE ROLE admin LOGIN SUPERUSER");
    scratch.require_password("admin", "letmein");
    let rules = scratch.path("data/pg_hba.conf");
    let strict = "hostssl all shop_owner 127.0.0.1/32 scram-sha-256\nhost all shop_owner 127.0.0.1/32 reject";
    fs::write(&rules, format!("{strict}\n{}", fs::read_to_string(&rules).unwrap())).unwrap();
    scratch.set("work_mem", "5MB");

    let tls = format!("?sslmode=verify-full&sslrootcert={}", authority.certificate);
    let (from, into) = (production.url("shop_owner") + &tls, scratch.url("admin:letmein") + &tls);
    let mut command = stage.between(&from, &into, "--json");
    command.envs([
        ("PGPASSWORD", "hunter 2"),
        ("DB_PASSWORD", "hunter 2"),
        ("DB_HOST", "127.0.0.1"),
        ("PGSSLMODE", "require"),
    ]);
    command.envs([("DATABASE_URL", &from), ("SPRING_URL", &format!("jdbc:{from}")), ("SCRATCH", &into)]);
    command.env("DIRECT_URL", "postgresql://shop_owner:hunter%202@pooler/shop");
    command.env("ALIAS", format!("postgresql://localhost:{}/shop", production.port));
    command.env("CACHE", "redis://127.0.0.1:1").args(["sh", "-c"]);
    let rehearsed = Finished::of(
        command.arg(format!("env; psql -Xc '{ADDITION}' \"$DATABASE_URL\" && ! PGPASSWORD=wrong psql -l")),
    );
    assert_eq!(outline(&rehearsed), "1 in all", "{}", rehearsed.stderr);
    for secret in ["hunter", "letmein", "DB_HOST=", "ALIAS=", &production.address(), &scratch.address()] {
        assert!(!rehearsed.stderr.contains(secret), "{secret} in {}", rehearsed.stderr);
    }
    rehearsed.says(0, "CACHE=redis").says(0, "PGUSER=shop_owner");
}

#[test]
fn a_change_to_a_role_is_seen_for_every_database_and_from_any() {
    let stage = Stage::with(
        "RESET ROLE; ALTER ROLE shop_owner CREATEROLE; GRANT shop_app TO shop_owner WITH ADMIN TRUE, INHERIT FALSE; ALTER ROLE shop_app SET search_path = shop",
    );
    let lost_path = stage.psql("--json", &["ALTER ROLE shop_app SET search_path = public"]);
    assert_eq!(outline(&lost_path), "1 closes shop@2, 1 in all, would_close");
    let elsewhere = "psql -X -d postgres -c 'ALTER ROLE shop_app NOLOGIN' -c 'ALTER ROLE shop_app LOGIN'";
    assert_eq!(
        outline(&Finished::of(stage.command("--json").args(["sh", "-c", elsewhere]))),
        "1 closes shop@2, 2 opens shop@2, 2 in all, never_connected, would_close"
    );
}

#[test]
fn what_others_have_put_in_production_neither_runs_on_the_copy_nor_stops_a_migration() {
    let stage = Stage::with(
        "RESET ROLE; ALTER ROLE shop_owner CREATEROLE; CREATE ROLE analyst; CREATE TABLE public.notes (); CREATE EXTENSION dblink;
         CREATE SCHEMA audit; CREATE TABLE audit.hits (n int); CREATE VIEW audit.seen AS TABLE audit.hits;
         CREATE FUNCTION audit.refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'fired'; END $$;
         GRANT CREATE ON DATABASE pristine TO shop_owner; SET ROLE shop_owner; CREATE SCHEMA tools;
         CREATE EXTENSION pg_trgm SCHEMA tools; CREATE TABLE shop.parent (n int PRIMARY KEY); INSERT INTO shop.parent VALUES (1);
         CREATE TABLE shop.seeds (n int REFERENCES shop.parent) PARTITION BY LIST (n);
         CREATE TABLE shop.seeds_1 PARTITION OF shop.seeds DEFAULT; INSERT INTO shop.seeds VALUES (1); RESET ROLE;
         CREATE TRIGGER refuse AFTER INSERT ON shop.seeds FOR EACH ROW EXECUTE FUNCTION audit.refuse()",
    );
    let production = &stage.shop.server;
    production.sql(&format!(
        "CREATE MATERIALIZED VIEW public.far AS SELECT * FROM public.dblink('{}', 'INSERT INTO audit.hits VALUES (1) RETURNING n') AS t(n int)",
        production.url("postgres")
    ));
    let migration = [
        "DROP EXTENSION pg_trgm",
        "CREATE ROLE reporting PASSWORD 'hunter2'",
        "GRANT SELECT ON shop.orders TO analyst, reporting",
    ];
    for _ in 0..2 {
        let rehearsed = stage.psql("--json --rows shop.seeds", &migration);
        assert_eq!(outline(&rehearsed), "3 in all", "{}", rehearsed.stderr);
        assert_eq!(rehearsed.json()["commits"][1]["statements"][0], "CREATE ROLE reporting PASSWORD...");
        rehearsed.says(0, "warning: not everything could be copied");
    }
    assert_eq!(stage.scratch.sql("SELECT (SELECT count(*) FROM shop.seeds), count(*) FROM public.far"), "1|0");
    assert_eq!(production.sql("SELECT count(*) FROM audit.hits"), "1");
}
