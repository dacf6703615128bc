//! A Django project with exact contracts deploys with no downtime, by its own `manage.py migrate`.

use std::{fs, path::Path, process::Command, time::Duration};

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::lab::{Finished, Gate, Postgres, Running, code_of, eventually, is_unset, provided, readygate};

const OLD: &str = "library@1";
const NEW: &str = "library@2";

/// Copies a release of `tests/django` into the folder, over whatever is there.
pub fn check_out(release: u32, folder: &Path) {
    for layer in 1..=release {
        let source = format!("{}/tests/django/release-{layer}/.", env!("CARGO_MANIFEST_DIR"));
        Finished::of(Command::new("cp").args(["-R", &source]).arg(folder)).succeeded();
    }
}

/// A server with the empty database `library`, and its owner.
pub fn library_server() -> Postgres {
    let mut server = Postgres::new();
    server.admin("CREATE ROLE library_owner LOGIN CREATEROLE; CREATE DATABASE library OWNER library_owner");
    server.database = "library";
    server
}

/// Production at release 1, and the contracts of releases 1 and 2, captured on another server as CI would.
struct Library {
    production: Postgres,
    home: TempDir,
}

impl Library {
    fn new(new_serves_old: bool) -> Self {
        let library = Self { production: library_server(), home: TempDir::new().unwrap() };
        let scratch = library_server();
        for release in [1, 2] {
            let checkout = library.home.path().join(release.to_string());
            fs::create_dir(&checkout).unwrap();
            check_out(release, &checkout);
            Finished::of(library.manage(release, &scratch.url("library_owner"), "migrate")).succeeded();
            grant(&scratch, "--bootstrap --schema public --role runtime=library_app");
            let mut capture = readygate(&format!(
                "capture --database-url {} --name library --version {release} --schema public \
                 --role runtime=library_app --exact all --output {}",
                scratch.url("library_owner"),
                library.contract(release)
            ));
            if release == 2 && new_serves_old {
                capture.args(["--serves", &library.contract(1)]);
            }
            Finished::of(capture).says(0, "django");
        }
        Finished::of(library.migrate(1, "")).succeeded();
        library.grant(1);
        library
    }

    fn contract(&self, release: u32) -> String {
        format!("{}/library-{release}.toml", self.home.path().display())
    }

    fn manage(&self, release: u32, url: &str, arguments: &str) -> Command {
        let mut command = Command::new(provided("READYGATE_TEST_APPLICATIONS").join("python"));
        command.arg("manage.py").args(arguments.split_whitespace()).env_clear().env("DATABASE_URL", url);
        command.current_dir(self.home.path().join(release.to_string()));
        command
    }

    fn migrate(&self, release: u32, target: &str) -> Command {
        self.manage(release, &self.production.url("library_owner"), &format!("migrate {target}"))
    }

    fn grant(&self, release: u32) {
        grant(&self.production, &format!("--contract {} --auditor auditor", self.contract(release)));
    }

    fn serve(&self) -> Gate {
        let (url, old, new) = (self.production.url("auditor"), self.contract(1), self.contract(2));
        let gate = Gate::serve(OLD, &format!("--database-url {url} --contract {old} --contract {new}"));
        gate.wait_for("ready");
        gate
    }

    /// Migrates as far as the half-built index, where it stays until the second process, a transaction, is finished.
    fn begin_deploy(&self) -> (Running, Running) {
        // A snapshot with no locks lets the first two migrations through.
        let transaction = self.production.hold("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
        let migration = Running::of(self.migrate(2, ""));
        self.production
            .wait_for("EXISTS (SELECT FROM pg_stat_progress_create_index WHERE phase = 'waiting for old snapshots')");
        assert_eq!(self.production.sql("SELECT indexrelid::regclass FROM pg_index WHERE NOT indisvalid"), "book_title");
        (migration, transaction)
    }

    fn finish_deploy(&self, (mut migration, mut transaction): (Running, Running)) {
        transaction.finish().succeeded();
        migration.finish().says(0, "Applying library.0004_title_index... OK");
        self.grant(2);
    }

    #[track_caller]
    fn assert_works(&self, release: u32) {
        assert_eq!(Running::of(self.manage(release, &self.production.url("library_app"), "work")).line(), "working");
    }
}

fn grant(server: &Postgres, arguments: &str) {
    let script = Finished::of(readygate(&format!("grants {arguments}"))).succeeded();
    server.try_sql("library_owner", server.database, &script).succeeded();
}

fn watch(gate: &Gate, contract: &str) -> Running {
    Running::of(gate.grpcurl("readygate.v1.Readiness/Watch", json!({ "contract": contract, "role": "library_app" })))
}

#[test]
fn the_old_build_never_closes_the_new_one_opens_at_the_end_and_a_rollback_is_ready() {
    let library = Library::new(true);
    let gate = library.serve();
    let [mut old, new] = [OLD, NEW].map(|contract| watch(&gate, contract));
    assert_eq!(code_of(&old.json()["verdict"]), "ready");
    assert_eq!(code_of(&new.json()["verdict"]), "migration_history_invalid");

    let deploy = library.begin_deploy();
    // Longer than a lease, so only observations of the half-built index can have kept it open.
    gate.assert_never_closes_within(Duration::from_secs(6));
    library.assert_works(1);
    assert_eq!(gate.code_for(NEW), "migration_history_invalid");

    library.finish_deploy(deploy);
    let opened = new.json_until(|reply| reply["verdict"]["ready"] == true);
    assert!(is_unset(&opened["verdict"], "Verdict.closings"), "it had opened too early: {opened}");
    library.assert_works(2);
    gate.assert_never_closes_within(Duration::ZERO);

    gate.process.signal(Signal::TERM);
    let stream = old.finish().stdout;
    let replies: Vec<Value> = serde_json::Deserializer::from_str(&stream).into_iter().map(Result::unwrap).collect();
    assert!(replies.len() > 5, "{stream}");
    for reply in replies {
        assert!(reply["verdict"]["ready"] == true && is_unset(&reply["verdict"], "Verdict.closings"), "{reply}");
    }

    // The schema stays, and a server that never saw the old one vouches for the old build.
    library.serve().run(&format!("check --contract {OLD} --role library_app")).succeeded();
    library.assert_works(1);
}

#[test]
fn drift_during_the_deploy_closes_both_builds() {
    let library = Library::new(true);
    let gate = library.serve();
    let deploy = library.begin_deploy();
    gate.assert_never_closes_within(Duration::ZERO);

    library.production.sql("ALTER TABLE auth_user ALTER email DROP NOT NULL");
    assert_eq!(gate.wait_for("schema_contract_invalid")["findings"][0]["object"], "column public.auth_user.email");
    assert_ne!(gate.code_for(NEW), "ready");

    library.finish_deploy(deploy);
    for contract in [NEW, OLD] {
        eventually("only the drift keeps it closed", || {
            let checked = gate.run(&format!("check --json --contract {contract}"));
            assert_ne!(checked.code(), "ready");
            matches!(&checked.findings()[..], [only] if only.ends_with(" column public.auth_user.email"))
        });
    }

    library.production.sql("ALTER TABLE auth_user ALTER email SET NOT NULL");
    eventually("both open", || [OLD, NEW].iter().all(|contract| gate.code_for(contract) == "ready"));
}

#[test]
fn without_serves_the_old_build_closes_at_the_first_commit() {
    let library = Library::new(false);
    let gate = library.serve();
    Finished::of(library.migrate(2, "library 0002")).succeeded();
    let closed = gate.wait_for("migration_history_invalid");
    assert!(closed["findings"][0]["object"].as_str().unwrap().contains("0002_location"), "{closed}");

    library.finish_deploy(library.begin_deploy());
    eventually("the new build is ready", || gate.code_for(NEW) == "ready");
    assert_eq!(gate.code_for(OLD), "migration_history_invalid");
}
