//! `readygate-migrate`, and the bundled contracts.

use readygate::contract::{Contract, bundled};

use crate::lab::{ControlCore, Finished, Gate, Running, migrate, readygate};

const QINGLONG_CHECKSUMS: [&str; 3] = [
    "9e3499e3bcdfe3d7b2559e64ea7bbf236a8a11ba32d6a45af131034887d5a8ab",
    "5b59a7f9323746e49c6c321e89007f553a0751f25d16ffd23c3ae37dd87f76e4",
    "621792cde917cc86809bbebff389443e790bdba60f73d04f7a1dc97a0ebf72db",
];

const TABLES: [&str; 6] =
    ["schema_migrations", "schema_capabilities", "runs", "run_attempts", "run_events", "run_retry_policies"];

#[test]
fn each_bundled_contract_is_a_capture_plus_qinglongs_checksums() {
    for version in [1, 2] {
        let core = ControlCore::at(version);
        let url = core.server.url("ql3_migration");
        let capture = format!(
            "capture --database-url {url} --name control-core --version {version} --schema ql3 --role runtime=ql3_runtime --output -"
        );
        let mut captured: Contract = Finished::of(readygate(&capture)).succeeded().parse().unwrap();
        for (migration, theirs) in captured.history.as_mut().unwrap().migrations.iter_mut().zip(QINGLONG_CHECKSUMS) {
            migration.checksums.insert(theirs.to_owned());
        }
        // A bundled contract stays in format 1, so that it keeps its digest.
        let as_format_1 = Contract { format: 1, exact: None, encoding: None, ..captured };
        assert_eq!(bundled(&as_format_1.id()).unwrap().parse::<Contract>().unwrap(), as_format_1);
    }
}

#[test]
fn the_ready_verdict_agrees_with_the_catalog() {
    let core = ControlCore::at(2);
    let counts = core.server.sql(
        "SELECT count(*) FILTER (WHERE relkind = 'r'), count(*) FILTER (WHERE relkind = 'i') FROM pg_class WHERE relnamespace = 'ql3'::regnamespace;
         SELECT count(*) FILTER (WHERE contype = 'c'), count(*) FILTER (WHERE contype = 'f') FROM pg_constraint WHERE connamespace = 'ql3'::regnamespace;
         SELECT count(*) FROM information_schema.columns WHERE table_schema = 'ql3'",
    );
    assert_eq!(counts, "6|18\n39|7\n83");

    let checked = core.check(2);
    assert_eq!(checked.code(), "ready");
    let verdict = checked.json();
    let epoch = &verdict["epoch"];
    assert_eq!(
        (&verdict["database"], &verdict["server_major"], &epoch["timeline"]),
        (&"qinglong".into(), &core.server.major().into(), &1.into())
    );
    assert_eq!(epoch["system_identifier"], core.server.sql("SELECT system_identifier FROM pg_control_system()"));
    assert_eq!(
        epoch["started_unix_micros"].to_string(),
        core.server.sql("SELECT (extract(epoch FROM pg_postmaster_start_time()) * 1e6)::int8")
    );
}

#[test]
fn each_version_is_ready_on_its_own_schema_only() {
    let core = ControlCore::at(1);
    assert_eq!(core.check(1).code(), "ready");
    assert_eq!(core.check(2).findings(), ["migration_behind migration pg-0003-run-retry-policy"]);
    core.migrate("status").says(1, "applied  pg-0002-run-core\npending  pg-0003-run-retry-policy");

    core.migrate("up").says(0, "applied  pg-0003-run-retry-policy");
    assert_eq!(core.check(1).findings(), ["migration_ahead migration pg-0003-run-retry-policy"]);
    assert_eq!(core.check(2).code(), "runtime_role_invalid");
    core.grant(2);
    assert_eq!(core.check(2).code(), "ready");

    assert!(!core.migrate("up").succeeded().contains("applied"));
    core.migrate("status").says(0, "applied  pg-0003-run-retry-policy");
    core.migrate("up --to pg-0002-run-core").says(1, "never undone");
}

#[test]
fn a_database_that_qinglong_migrated_is_ready_and_is_left_to_qinglongs_migrator() {
    let core = ControlCore::at(1);
    for (number, checksum) in (1..).zip(QINGLONG_CHECKSUMS) {
        core.server.sql(&format!(
            "UPDATE ql3.schema_migrations SET checksum = '{checksum}' WHERE migration_id LIKE 'pg-000{number}%'"
        ));
    }
    core.migrate("up").says(1, "Apply pg-0003-run-retry-policy with QingLong's migrator");
    assert_eq!(core.check(1).code(), "ready");
    core.migrate("up --to pg-0002-run-core").succeeded();
}

#[test]
fn each_privilege_added_or_removed_in_turn_is_refused() {
    let core = ControlCore::at(2);
    let mut actions = vec!["SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER"];
    actions.extend((core.server.major() >= 17).then_some("MAINTAIN"));
    let mut privileges = vec![("USAGE", "schema ql3".to_owned(), true), ("CREATE", "schema ql3".to_owned(), false)];
    for (table, held) in TABLES.into_iter().zip([1, 1, 3, 3, 2, 3]) {
        privileges.extend(
            actions.iter().enumerate().map(|(rank, action)| (*action, format!("table ql3.{table}"), rank < held)),
        );
    }
    for (action, on, held) in privileges {
        let (grant, revoke) =
            (format!("GRANT {action} ON {on} TO ql3_runtime"), format!("REVOKE {action} ON {on} FROM ql3_runtime"));
        let (change, undo, kind) = if held { (revoke, grant, "missing") } else { (grant, revoke, "extra") };
        core.server.sql(&change);
        let checked = core.check(2);
        assert_eq!(checked.code(), "runtime_role_invalid", "{change}");
        assert_eq!(checked.findings(), [format!("privilege_{kind} {action} on {on} for ql3_runtime")]);
        core.server.sql(&undo);
    }
    assert_eq!(core.check(2).code(), "ready");
}

#[test]
fn each_table_column_and_index_is_missed_by_name() {
    let core = ControlCore::at(2);
    let renames = core.server.sql(
        "SELECT format('TABLE ql3.%s RENAME|%s|column ql3.%1$s.%2$s', table_name, column_name)
         FROM information_schema.columns WHERE table_schema = 'ql3' AND table_name LIKE 'run%'
         UNION ALL SELECT format('INDEX ql3.|%s|%s ql3.%s.%1$s', indexname, CASE WHEN indexname LIKE '%pkey' THEN 'constraint' ELSE 'index' END, tablename)
         FROM pg_indexes WHERE schemaname = 'ql3'
         UNION ALL SELECT format('TABLE ql3.|%s|table ql3.%1$s', tablename) FROM pg_tables WHERE schemaname = 'ql3' AND tablename LIKE 'run%'",
    );
    assert_eq!(renames.lines().count(), 73 + 18 + 4);
    for line in renames.lines() {
        let [what, name, object] = line.split('|').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let rename = |from: &str, to: &str| match what.strip_suffix('.') {
            Some(_) => core.server.sql(&format!("ALTER {what}{from} RENAME TO {to}")),
            None => core.server.sql(&format!("ALTER {what} {from} TO {to}")),
        };
        rename(name, "stranger");
        let findings = core.check(2).findings();
        assert!(findings.contains(&format!("object_missing {object}")), "{line}: {findings:?}");
        assert!(
            findings.iter().any(|finding| finding.starts_with("object_extra") && finding.ends_with("stranger")),
            "{findings:?}"
        );
        rename("stranger", name);
    }
}

#[test]
fn a_migration_that_fails_at_any_step_advances_nothing() {
    let core = ControlCore::at(1);
    let state = || {
        core.server
            .tool("pg_dump", &core.server.url("postgres"))
            .lines()
            .filter(|line| !line.starts_with('\\'))
            .collect::<String>()
    };
    let swallow_history_row = "CREATE RULE swallow AS ON INSERT TO ql3.schema_migrations DO INSTEAD NOTHING";
    let set_capability = |assignment: &str| format!("UPDATE ql3.schema_capabilities SET {assignment}");
    for (obstacle, message, undo) in [
        // After the column has been added.
        ("CREATE TABLE ql3.run_retry_policies ()".to_owned(), "42P07", "DROP TABLE ql3.run_retry_policies".to_owned()),
        // After all of the DDL.
        (
            set_capability("capabilities = capabilities || '{\"x\": 1}'"),
            "23514",
            set_capability("capabilities = capabilities - 'x'"),
        ),
        (set_capability("contract_version = 0"), "23514", set_capability("contract_version = 1")),
        (
            set_capability("migration_id = 'pg-0001-schema-capability'"),
            "23514",
            set_capability("migration_id = 'pg-0002-run-core'"),
        ),
        // At the commit, by the deferred foreign key.
        (swallow_history_row.to_owned(), "23503", "DROP RULE swallow ON ql3.schema_migrations".to_owned()),
    ] {
        core.server.sql(&obstacle);
        let before = state();
        core.migrate("up").says(1, message);
        assert_eq!(state(), before, "{obstacle}");
        core.server.sql(&undo);
        assert_eq!(core.check(1).code(), "ready");
    }
    core.migrate("up").succeeded();
}

#[test]
fn the_migrator_refuses_a_history_that_readiness_would() {
    let core = ControlCore::at(1);
    core.server.sql("UPDATE ql3.schema_migrations SET checksum = repeat('0', 64) WHERE migration_id LIKE 'pg-0001%'");
    assert_eq!(core.check(1).findings(), ["migration_edited migration pg-0001-schema-capability"]);
    core.migrate("up").says(1, "migration_edited");
    core.migrate("status").says(1, "migration_edited");
    assert_eq!(core.server.sql("SELECT count(*) FROM ql3.schema_migrations"), "2");
}

#[test]
fn two_migrators_at_once_apply_each_migration_once() {
    let core = ControlCore::empty();
    let mut qinglong = core.server.hold("SELECT pg_advisory_xact_lock(20812, 768)");
    core.migrate("up").says(1, "another migrator holds the lock");
    assert_eq!(core.server.sql("SELECT to_regnamespace('ql3')"), "");

    let mut migrators =
        [(); 2].map(|()| Running::of(migrate(&format!("up --database-url {}", core.server.url("ql3_migration")))));
    core.server.wait_for("count(*) = 2 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted");
    qinglong.finish().succeeded();
    let output: String = migrators.iter_mut().map(|migrator| migrator.finish().succeeded()).collect();
    assert_eq!(output.matches("applied").count(), 3, "{output}");
    core.grant(2);
    assert_eq!(core.check(2).code(), "ready");
}

#[test]
fn a_role_that_owns_only_the_schema_can_migrate_and_status_changes_nothing() {
    let core = ControlCore::empty();
    core.server.sql("ALTER DATABASE qinglong OWNER TO postgres; CREATE SCHEMA ql3 AUTHORIZATION ql3_migration");
    core.migrate("status").says(1, "pending  pg-0001-schema-capability");
    assert_eq!(core.server.sql("SELECT to_regclass('ql3.schema_migrations')"), "");
    core.migrate("up").succeeded();
}

#[test]
fn the_migration_role_is_never_vouched_for_or_with() {
    let core = ControlCore::at(2);
    let serve = |login| {
        Gate::serve("control-core@2", &format!("--database-url {} --contract control-core@2", core.server.url(login)))
    };
    for login in ["ql3_migration", "postgres"] {
        let checked = serve(login).check();
        assert_eq!(checked.code(), "runtime_role_invalid");
        assert_eq!(checked.findings(), [format!("auditor_privileged role {login}")]);
    }
    for login in ["readygate", "ql3_runtime"] {
        let gate = serve(login);
        assert_eq!(gate.code_for("control-core@2/ql3_runtime"), "ready");
        assert_eq!(gate.code_for("control-core@2/ql3_migration"), "runtime_role_invalid");
    }
}

#[test]
fn the_migrator_takes_one_server_under_two_names_and_refuses_two_primaries() {
    let (core, other) = (ControlCore::empty(), ControlCore::empty());
    let up = |second: &str| {
        let url = format!("postgresql://ql3_migration@{},{second}/qinglong", core.server.address());
        Finished::of(migrate(&format!("up --database-url {url}")))
    };
    up(&other.server.address()).says(1, "more than one host says that it is the primary");
    up(&format!("localhost:{}", core.server.port)).says(0, "applied  pg-0003-run-retry-policy");
}
