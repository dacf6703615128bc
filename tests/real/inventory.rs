//! `readygate inventory`: pages, verification, and the choice of host.

use readygate::postgres::{Primary, QueryOnly, addresses};
use serde_json::{Value, json};

use crate::{
    inventory_fixture::{
        TABLES, digest_of, event, install, install_record, literal, quarantine, quarantine_with, receipt, record,
        seal_event, seal_receipt, seal_record, task,
    },
    lab::{Finished, Flow, Postgres, Proxy, readygate},
};

const PAGE: &str = include_str!("../../docs/inventory.md");

/// The first block of this language on the page.
fn documented(language: &str) -> &'static str {
    PAGE.split("```").find_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).unwrap()
}

/// An empty inventory, with the role that the page describes.
pub struct Inventory {
    pub server: Postgres,
}

impl Inventory {
    pub fn new() -> Self {
        Self::on(Postgres::new(), "")
    }

    fn on(mut server: Postgres, database_options: &str) -> Self {
        server.admin(&format!(
            "CREATE DATABASE qinglong {database_options}; REVOKE ALL ON DATABASE qinglong FROM PUBLIC"
        ));
        server.database = "qinglong";
        server.sql(TABLES);
        server.sql(documented("sql"));
        Self { server }
    }

    fn holding(self, packages: &[&str]) -> Self {
        self.server.sql(&packages.iter().map(|package| install("default", package)).collect::<String>());
        self
    }

    pub fn run(&self, command: &str) -> Finished {
        run_at(&[self.server.address()], command)
    }

    fn page(&self, flags: &str) -> Value {
        serde_json::from_str(&self.run(&format!("list --json {flags}")).succeeded()).unwrap()
    }

    /// Makes this SQL's rows the only ones.
    fn replace_with(&self, rows: &str) {
        let tables = ["install_heads", "installs", "quarantine_events", "withdrawal_receipts"];
        self.server.sql(&(tables.map(|table| format!("DELETE FROM ql3.plugin_package_{table};")).concat() + rows));
    }

    #[track_caller]
    fn assert_refuses(&self, rows: &str, complaint: &str) {
        self.replace_with(rows);
        for command in ["get --package tool --json", "list"] {
            let finished = self.run(command);
            let is_refused = finished.status == 1 && finished.stdout.is_empty() && finished.stderr.contains(complaint);
            assert!(is_refused, "expected {complaint:?}: {finished:#?}\n{rows}");
        }
    }
}

fn run_at(hosts: &[String], command: &str) -> Finished {
    let url = format!("postgresql://ql3_inventory@{}/qinglong", hosts.join(","));
    Finished::of(readygate(&format!("inventory {command} --database-url {url} --project default")))
}

fn names(page: &Value) -> Vec<&str> {
    page["items"].as_array().unwrap().iter().map(|item| item["record"]["packageName"].as_str().unwrap()).collect()
}

/// Merges objects, and replaces anything else.
fn patched(original: &Value, patch: &Value) -> Value {
    let (Some(_), Some(members)) = (original.as_object(), patch.as_object()) else { return patch.clone() };
    let mut merged = original.clone();
    members.iter().for_each(|(key, value)| merged[key] = patched(&original[key], value));
    merged
}

fn resealed(original: &Value, patch: &Value, seal: fn(&mut Value)) -> Value {
    let mut payload = patched(original, patch);
    seal(&mut payload);
    payload
}

fn queued() -> Value {
    json!({ "state": "queued", "activeLockDigest": null, "stageReceipt": null, "activationReceipt": null })
}

fn failed_from(state: &str) -> Value {
    let failure = json!({ "reason": "stage_failed", "failedFrom": state, "failedAtMs": 0 });
    json!({ "state": "failed", "activeLockDigest": null, "activationReceipt": null, "failure": failure })
}

fn nothing_withdrawn() -> Value {
    json!({ "capability": {
        "status": "not_active", "taskWithdrawals": [], "retainedSourceCount": 0,
        "previousActiveVectorDigest": null, "currentActiveVectorDigest": null, "currentToolSnapshotDigest": null,
    }})
}

#[test]
fn the_documented_session_prints_what_the_page_shows() {
    let inventory = Inventory::new().holding(&["notify", "feed-reader", "backup-tools"]);
    inventory.server.sql(&quarantine("default", "feed-reader"));
    let examples: Vec<&str> = documented("console").split("$ readygate ").skip(1).collect();
    assert_eq!(examples.len(), 2);
    for (command, output) in examples.iter().map(|example| example.split_once('\n').unwrap()) {
        let url = inventory.server.url("ql3_inventory");
        assert_eq!(Finished::of(readygate(command).env("READYGATE_DATABASE_URL", url)).succeeded(), output);
    }
}

#[test]
fn an_item_is_the_stored_record_with_its_quarantine_beside_it() {
    let inventory = Inventory::new().holding(&["clean", "tool"]);
    inventory.server.sql(&(quarantine("default", "tool") + &install("other", "clean") + &quarantine("other", "clean")));
    let event = event(&record("default", "tool"));
    let quarantined = json!({ "record": record("default", "tool"), "quarantine": {
        "eventDigest": event["eventDigest"], "reasonCode": "confirmed_key_compromise", "authorizationMode": "dual_control",
        "occurredAtMs": 1_785_000_003_000_u64, "capabilityStatus": "withdrawn",
        "receiptDigest": receipt(&event)["receiptDigest"], "committedAtMs": 1_785_000_004_000_u64,
    }});
    let clean = json!({ "record": record("default", "clean"), "quarantine": null });
    assert_eq!(inventory.page(""), json!({ "items": [clean, quarantined], "truncated": false }));
    assert_eq!(inventory.run("get --package tool --json").says(0, "record").json(), quarantined);
    assert_eq!(inventory.run("get --package absent --json").says(1, "has no package absent").json(), Value::Null);
}

#[test]
fn a_newer_install_leaves_the_quarantine_of_the_old_one_behind() {
    let inventory = Inventory::new().holding(&["tool"]);
    let old = record("default", "tool");
    let upgrade = json!({
        "installationId": "second", "operation": "upgrade", "packageVersion": "2.0.0-rc.1", "targetGeneration": 2,
        "previousActiveLockDigest": old["lockDigest"], "lockDigest": digest_of("new"), "activeLockDigest": digest_of("new"),
    });
    let new = resealed(&old, &upgrade, seal_record);
    inventory.server.sql(&format!(
        "{} DELETE FROM ql3.plugin_package_install_heads; {}",
        quarantine("default", "tool"),
        install_record(&new)
    ));
    assert_eq!(inventory.page("")["items"], json!([{ "record": new, "quarantine": null }]));
}

#[test]
fn a_page_is_truncated_only_when_more_follow() {
    let inventory = Inventory::new();
    assert_eq!(inventory.page(""), json!({ "items": [], "truncated": false }));
    let packages: Vec<String> = (0..65).map(|number| format!("p{number:02}")).collect();
    let packages: Vec<&str> = packages.iter().map(String::as_str).collect();
    let inventory = inventory.holding(&packages);
    for (flags, expected, next) in [
        ("", &packages[..64], Some("p63")),
        ("--limit 1", &packages[..1], Some("p00")),
        ("--limit 64 --after p00", &packages[1..], None),
        ("--limit 1 --after p63", &packages[64..], None),
        ("--limit 2 --after p61-gone", &packages[62..64], Some("p63")),
        ("--after p64", &[], None),
    ] {
        let page = inventory.page(flags);
        assert_eq!(names(&page), expected, "{flags}");
        assert_eq!(page["truncated"], next.is_some(), "{flags}");
        assert_eq!(page.get("next"), next.map(|name| json!({ "packageName": name })).as_ref(), "{flags}");
    }
}

#[test]
fn pages_go_by_bytes_under_a_collation_that_ignores_hyphens() {
    let by_bytes = ["a", "a-b", "a-z", "a0", "aa", "ab", "ab-c", "abb", "b"];
    let locale = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-u-ka-shifted'";
    // Some builds have no ICU, conda-forge's 16 among them, and a machine may have no locale but C.
    let has_icu = |server: &Postgres| server.sql("SELECT bool_or(collname = 'en-x-icu') FROM pg_collation") == "t";
    let server = ["READYGATE_TEST_PG", "READYGATE_TEST_OTHER_PG"].into_iter().map(Postgres::of).find(has_icu);
    let inventory = Inventory::on(server.expect("neither PostgreSQL has ICU"), locale).holding(&by_bytes);
    let by_locale = inventory.server.sql("SELECT package_name FROM ql3.plugin_package_install_heads ORDER BY 1");
    assert_ne!(by_locale, by_bytes.join("\n"));
    for limit in [1, 2, 4, 9] {
        let mut after = String::new();
        for expected in by_bytes.chunks(limit) {
            let page = inventory.page(&format!("--limit {limit} {after}"));
            assert_eq!(names(&page), expected);
            after = page["next"]["packageName"].as_str().map(|name| format!("--after {name}")).unwrap_or_default();
        }
        assert_eq!(after, "");
    }
}

#[test]
fn one_row_more_than_the_limit_is_fetched_and_not_judged() {
    let inventory = Inventory::new().holding(&["a", "b", "c"]);
    inventory.server.sql("UPDATE ql3.plugin_package_installs SET record_json = '{}' WHERE package_name = 'b'");
    inventory.server.set("log_statement", "all");
    assert_eq!(inventory.page("--limit 1")["next"]["packageName"], "a");
    assert!(inventory.server.log().contains("$1 = 'default', $2 = '', $3 = '2'"));
    assert_eq!(inventory.run("list --limit 2").says(1, "the package b does not add up").stdout, "");
    assert_eq!(names(&inventory.page("--after b")), ["c"]);
}

#[test]
fn bad_arguments_are_refused_before_any_connection() {
    let inventory = Inventory::new();
    let proxy = Proxy::to(&inventory.server.address());
    let url = format!("postgresql://ql3_inventory@{}/qinglong", proxy.address);
    let run = |command: &str| Finished::of(readygate(&format!("inventory {command} --database-url {url}")));
    run("list --project default --limit 0").says(2, "from 1 to 64");
    run("list --project default --limit 65").says(2, "from 1 to 64");
    run("list --project default --after Upper").says(2, "lower-case");
    run("list --project a'b").says(2, "letters, digits");
    run("get --project default --package tool-").says(2, "no hyphen at either end");
    run("get --project default").says(2, "--package");
    assert_eq!(proxy.accepted(), 0);
    run("list --project default").succeeded();
    assert_eq!(proxy.accepted(), 1);
}

#[test]
fn every_flag_has_a_variable() {
    let inventory = Inventory::new().holding(&["a", "b", "c"]);
    let url = inventory.server.url("ql3_inventory");
    let variables = [
        ("DATABASE_URL", &*url),
        ("PROJECT", "default"),
        ("JSON", "1"),
        ("LIMIT", "1"),
        ("AFTER", "a"),
        ("PACKAGE", "c"),
    ];
    let run = |command| {
        Finished::of(readygate(command).envs(variables.map(|(name, value)| (format!("READYGATE_{name}"), value))))
    };
    assert_eq!(names(&run("inventory list").json()), ["b"]);
    assert_eq!(run("inventory get").json()["record"]["packageName"], "c");
    for command in ["inventory --help", "inventory get --help", "inventory list --help"] {
        assert!(!run(command).says(0, "Examples:").stdout.contains(&url));
    }
}

#[test]
fn a_record_in_each_state_is_accepted() {
    let inventory = Inventory::new();
    let staged = json!({ "state": "staged", "activeLockDigest": null, "activationReceipt": null });
    let before = digest_of("before");
    let rollback = json!({
        "state": "activating", "operation": "rollback", "targetGeneration": i32::MAX,
        "previousActiveLockDigest": before, "activeLockDigest": before,
    });
    for patch in [
        queued(),
        patched(&staged, &rollback),
        staged,
        patched(&queued(), &failed_from("queued")),
        failed_from("activating"),
    ] {
        let record = resealed(&record("default", "tool"), &patch, seal_record);
        inventory.replace_with(&install_record(&record));
        assert_eq!(inventory.page("")["items"][0]["record"], record);
    }
}

#[test]
fn a_record_that_breaks_a_rule_fails_the_call_though_its_digest_is_right() {
    let inventory = Inventory::new();
    let (good, other) = (record("default", "tool"), digest_of("other"));
    let stored = |record: &Value| {
        format!("{} UPDATE ql3.plugin_package_installs SET record_json = {}", install_record(&good), literal(record))
    };
    let shape = "the record has a key too many or too few";
    for (patch, complaint) in [
        (json!({ "extra": 1 }), shape),
        (json!({ "stageReceipt": { "extra": 1 } }), shape),
        (json!({ "schema": "qinglong/plugin-package-install@v2" }), shape),
        (json!({ "state": "quarantined" }), shape),
        (json!({ "state": { "active": null } }), shape),
        (json!({ "packageVersion": "1.2.3\u{1b}[2J" }), shape),
        (json!({ "version": 0 }), shape),
        (json!({ "version": 1_u64 << 31 }), shape),
        (json!({ "updatedAtMs": 1_u64 << 53 }), shape),
        (json!({ "createdAtMs": 1.5 }), shape),
        (json!({ "stageReceipt": { "stagedAtMs": 1 } }), "the stage receipt does not match its digest"),
        (json!({ "activationReceipt": { "generation": 2 } }), "the activation receipt does not match its digest"),
        (json!({ "updatedAtMs": 1 }), "before it is created"),
        (json!({ "targetGeneration": 2 }), "has generation 1"),
        (json!({ "operation": "upgrade", "previousActiveLockDigest": other }), "has generation 1"),
        (json!({ "previousActiveLockDigest": other }), "has no previous lock"),
        (json!({ "operation": "reinstall", "targetGeneration": 2 }), "has no previous lock"),
        (json!({ "activeLockDigest": other }), "the active lock"),
        (json!({ "state": "staged", "activationReceipt": null }), "the active lock"),
        (json!({ "activationReceipt": null }), "an activation receipt goes"),
        (json!({ "state": "staged", "activeLockDigest": null }), "an activation receipt goes"),
        (json!({ "failure": failed_from("staged")["failure"] }), "a failure goes"),
        (patched(&failed_from("staged"), &json!({ "failure": null })), "a failure goes"),
        (failed_from("active"), "only an unfinished install"),
        (failed_from("queued"), "a stage receipt goes"),
        (json!({ "stageReceipt": null }), "a stage receipt goes"),
        (json!({ "projectId": "other" }), "whose head points to it"),
        (json!({ "packageName": "other" }), "whose head points to it"),
    ] {
        inventory.assert_refuses(&stored(&resealed(&good, &patch, seal_record)), complaint);
    }
    let mut without_a_null = good.clone();
    without_a_null.as_object_mut().unwrap().remove("failure");
    inventory.assert_refuses(&stored(&resealed(&without_a_null, &json!({}), seal_record)), shape);
}

#[test]
fn a_quarantine_that_breaks_a_rule_fails_the_call_though_its_digests_are_right() {
    let inventory = Inventory::new();
    let (installed, other) = (install("default", "tool"), digest_of("other"));
    let good = event(&record("default", "tool"));
    let with_event = |patch: &Value| {
        let event = resealed(&good, patch, seal_event);
        installed.clone() + &quarantine_with(&good, &event, &receipt(&event))
    };
    for (patch, complaint) in [
        (json!({ "extra": 1 }), "the quarantine event has a key"),
        (json!({ "schema": "other" }), "the quarantine event has a key"),
        (json!({ "proposer": ["user", "ops"] }), "the quarantine event has a key"),
        (json!({ "proposer": { "type": "robot" } }), "the quarantine event has a key"),
        (json!({ "confirmer": good["proposer"] }), "two different subjects"),
        (json!({ "target": { "installState": "failed", "activeLockDigest": null } }), "a failed install"),
        (json!({ "target": { "installState": "staged" } }), "exactly when it is active"),
        (json!({ "target": { "activeLockDigest": null } }), "exactly when it is active"),
        (json!({ "target": { "projectId": "other" } }), "event must be about this record"),
        (json!({ "target": { "packageName": "other" } }), "event must be about this record"),
        (json!({ "target": { "installationId": "other" } }), "event must be about this record"),
        (json!({ "target": { "lockDigest": other, "activeLockDigest": other } }), "event must be about this record"),
        (json!({ "target": { "installRecordDigest": other } }), "event must be about this record"),
    ] {
        inventory.assert_refuses(&with_event(&patch), complaint);
    }
    inventory.replace_with(&with_event(&json!({ "confirmer": good["proposer"], "authorizationMode": "break_glass" })));
    assert_eq!(inventory.page("")["items"][0]["quarantine"]["authorizationMode"], "break_glass");

    let with_receipt = |patch: &Value| {
        installed.clone() + &quarantine_with(&good, &good, &resealed(&receipt(&good), patch, seal_receipt))
    };
    let tasks = |tasks: Vec<Value>| json!({ "capability": { "taskWithdrawals": tasks } });
    let numbered = |count| tasks((0..count).map(|number| task(&format!("task-{number:03}"))).collect());
    for (patch, complaint) in [
        (json!({ "capability": { "extra": 1 } }), "the withdrawal receipt has a key"),
        (json!({ "capability": { "retainedSourceCount": 129 } }), "the withdrawal receipt has a key"),
        (json!({ "eventDigest": other }), "must be for this event"),
        (json!({ "target": { "installRecordDigest": other } }), "receipt must be about this record"),
        (json!({ "target": { "activeLockDigest": null } }), "exactly when it is active"),
        (json!({ "target": { "installState": "staged", "activeLockDigest": null } }), "and no other, is withdrawn"),
        (nothing_withdrawn(), "and no other, is withdrawn"),
        (json!({ "capability": { "currentToolSnapshotDigest": null } }), "go with a withdrawal"),
        (
            json!({ "capability": { "currentActiveVectorDigest": digest_of("vector before") } }),
            "must change the active",
        ),
        (numbered(129), "at most 128 tasks"),
        (tasks(vec![task("a"), task("B")]), "strict order"),
        (tasks(vec![task("a"), task("a")]), "strict order"),
        (tasks(vec![patched(&task("a"), &json!({ "disabledRevision": 8 }))]), "its next revision"),
    ] {
        inventory.assert_refuses(&with_receipt(&patch), complaint);
    }
    inventory.replace_with(&with_receipt(&numbered(128)));
    assert_eq!(inventory.page("")["items"][0]["quarantine"]["capabilityStatus"], "withdrawn");
}

#[test]
fn a_package_quarantined_before_it_was_active_has_nothing_withdrawn() {
    let inventory = Inventory::new();
    let record = resealed(&record("default", "tool"), &queued(), seal_record);
    let event = event(&record);
    let rows = |capability: Value| {
        let patch = patched(&nothing_withdrawn(), &json!({ "capability": capability }));
        install_record(&record) + &quarantine_with(&event, &event, &resealed(&receipt(&event), &patch, seal_receipt))
    };
    inventory.replace_with(&rows(json!({})));
    assert_eq!(inventory.page("")["items"][0]["quarantine"]["capabilityStatus"], "not_active");
    inventory.assert_refuses(&rows(json!({ "taskWithdrawals": [task("a")] })), "has no tasks or sources");
    inventory.assert_refuses(&rows(json!({ "retainedSourceCount": 1 })), "has no tasks or sources");
    inventory.assert_refuses(&rows(json!({ "currentToolSnapshotDigest": digest_of("") })), "go with a withdrawal");
}

#[test]
fn damage_to_a_stored_row_fails_the_call() {
    let inventory = Inventory::new();
    let rows = install("default", "tool") + &quarantine("default", "tool");
    let update = |table: &str, change: &str| format!("UPDATE ql3.plugin_package_{table} SET {change}");
    for (damage, complaint) in [
        (update("installs", r#"record_json = record_json || '{"version": 5}'"#), "record does not match its digest"),
        (update("installs", r#"record_json = record_json || '{"version": 1e999}'"#), "cannot be parsed"),
        (update("quarantine_events", r#"event_json = event_json || '{"occurredAtMs": 5}'"#), "event does not match"),
        (update("quarantine_events", "event_json = 'null'"), "the quarantine event has a key"),
        (update("withdrawal_receipts", r#"receipt_json = receipt_json || '{"committedAtMs": 5}'"#), "receipt does not match"),
        ("DELETE FROM ql3.plugin_package_withdrawal_receipts".to_owned(), "must have a withdrawal receipt"),
        // Each of these would part the package from its quarantine.
        (update("installs", "record_digest = repeat('0', 64)"), "the columns beside it"),
        (update("installs", "lock_digest = repeat('0', 64)"), "the columns beside it"),
        (update("installs", "project_id = 'other'"), "the columns beside it"),
        (update("installs", "package_name = 'other'"), "the columns beside it"),
        (["installs", "install_heads"].map(|table| update(table, "installation_id = 'x';")).concat(), "the columns beside it"),
        (
            "ALTER TABLE ql3.plugin_package_withdrawal_receipts DROP CONSTRAINT plugin_package_withdrawal_receipts_pkey,
               DROP CONSTRAINT plugin_package_withdrawal_receipts_receipt_digest_key;
             INSERT INTO ql3.plugin_package_withdrawal_receipts TABLE ql3.plugin_package_withdrawal_receipts"
                .to_owned(),
            "only one current row",
        ),
    ] {
        inventory.assert_refuses(&format!("{rows}{damage}"), complaint);
    }
}

#[test]
fn a_name_from_the_database_cannot_drive_the_terminal() {
    let inventory = Inventory::new().holding(&["tool"]);
    inventory.server.sql(r"UPDATE ql3.plugin_package_install_heads SET package_name = E'a\x1b[2J\nb'");
    inventory.run("list").says(1, r"the package a\u{1b}[2J\nb does not add up");
    inventory.server.sql(
        r#"CREATE ROLE U&"w\001b[2J" ROLE ql3_inventory; GRANT DELETE ON ql3.plugin_package_installs TO U&"w\001b[2J""#,
    );
    inventory.run("list").says(1, r"held through the role w\u{1b}[2J");
}

#[test]
fn it_reads_from_the_one_primary_or_says_why_not() {
    let inventory = Inventory::new().holding(&["tool"]);
    let (old, new) = (&inventory.server, inventory.server.standby("standby"));
    let alias = Proxy::to(&old.address());
    let both = [new.address(), old.address()];
    run_at(&both, "list").says(0, "tool");
    run_at(&[old.address(), alias.address.clone()], "list").says(0, "tool");
    run_at(&both[..1], "list")
        .says(1, "no host in the database URL answered as a primary")
        .says(1, "Every host is a standby");

    new.promote();
    new.sql(&quarantine("default", "tool"));
    run_at(&both, "list").says(1, &format!("more than one host says that it is the primary: {}", both.join(", ")));
    alias.set(Flow::Swallow);
    run_at(&[alias.address.clone(), new.address()], "list").says(0, "quarantined");
    old.stop("fast");
    run_at(&both, "list").says(0, "quarantined");
    run_at(&both[1..], "list").says(1, &format!("{}: host unreachable", old.address()));
}

#[test]
fn trouble_is_told_in_readygates_words_and_without_the_password() {
    let inventory = Inventory::new();
    let server = &inventory.server;
    let mut lock = server.hold("LOCK ql3.plugin_package_installs");
    inventory.run("list").says(1, "lock held");
    lock.finish();
    server.sql("ALTER TABLE ql3.plugin_package_quarantine_events ENABLE ROW LEVEL SECURITY");
    inventory.run("list").says(1, "may not read the inventory");
    server.sql("DROP TABLE ql3.plugin_package_quarantine_events");
    inventory.run("list").says(1, "has no table ql3.plugin_package_quarantine_events");

    server.require_password("ql3_inventory", "right");
    for (login, status, complaint) in [("ql3_inventory:hunter2", 1, "password refused"), ("a:b@hunter2", 2, "%40")] {
        let finished =
            Finished::of(readygate(&format!("inventory list --project p --database-url {}", server.url(login))));
        let said = &finished.says(status, complaint).stderr;
        assert!(!said.contains("hunter2") && !said.contains("authentication failed"), "{said}");
    }

    let too_old = Inventory::on(Postgres::of("READYGATE_TEST_PG15"), "");
    too_old.run("list").says(1, "runs PostgreSQL 15");
}

#[tokio::test]
async fn the_port_cannot_write_even_for_a_superuser() {
    let inventory = Inventory::new().holding(&["tool"]);
    let primary = Primary::among(&addresses(&inventory.server.url("postgres"), None).unwrap()).await.unwrap();
    let write = "DELETE FROM ql3.plugin_package_install_heads RETURNING package_name";
    assert_eq!(primary.select(write, &[]).await.unwrap_err().detail.unwrap().to_string(), "SQLSTATE 25006");
    let read = "SELECT package_name FROM ql3.plugin_package_install_heads WHERE project_id = $1";
    assert_eq!(primary.select(read, &["default"]).await.unwrap(), ["tool"]);
}
