//! Every shell block of `docs/guide.md`, run as written and in order on the Django project.

use std::{env, fs, path::Path, process::Command};

use rustix::process::Signal;
use tempfile::TempDir;

use crate::{
    django::{check_out, library_server},
    lab::{Finished, Postgres, Running, eventually, free_port, provided, readygate},
};

const GUIDE: &str = include_str!("../../docs/guide.md");
const BREAKAGE: &str = "ALTER TABLE auth_user RENAME email TO address";
const REPAIR: &str = "ALTER TABLE auth_user RENAME address TO email";
const FORGOTTEN_MIGRATION: &str = "
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [('library', '0005_drop_shelf')]
    operations = [migrations.AddField('book', 'isbn', models.TextField(null=True))]
";

/// What the guide's reader has at hand.
struct Reader {
    production: Postgres,
    scratch: Postgres,
    checkout: TempDir,
    gate: String,
}

impl Reader {
    fn shell(&self, block: &str) -> Command {
        let ours = Path::new(env!("CARGO_BIN_EXE_readygate")).parent().unwrap().to_owned();
        let first = [ours, provided("READYGATE_TEST_APPLICATIONS"), provided("READYGATE_TEST_PG")];
        let path = env::join_paths(first.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
        let mut shell = Command::new("bash");
        shell.args(["--norc", "-euc", block]).current_dir(&self.checkout).env_clear().env("PATH", path).envs([
            ("OWNER_URL", self.production.url("library_owner")),
            ("APP_URL", self.production.url("library_app")),
            ("AUDITOR_URL", self.production.url("readygate")),
            ("SCRATCH_URL", self.scratch.url("library_owner")),
            ("GATE", self.gate.clone()),
            ("READYGATE_HTTP_LISTEN", "127.0.0.1:0".to_owned()),
        ]);
        shell
    }

    fn run(&self, block: &str) -> Finished {
        Finished::of(self.shell(block))
    }

    /// Bash becomes a block's last command, so ending the process ends the program.
    fn start(&self, block: &str) -> Running {
        Running::of(self.shell(block))
    }

    fn verdict(&self, release: u32) -> Finished {
        Finished::of(readygate(&format!("check --json --server {} --contract library@{release}", self.gate)))
    }

    #[track_caller]
    fn assert_never_closed(&self, release: u32, since: &Finished) {
        let now = self.verdict(release);
        assert_eq!(now.code(), "ready");
        assert_eq!(now.json()["closings"], since.json()["closings"]);
    }
}

fn blocks<const COUNT: usize>() -> [&'static str; COUNT] {
    let fenced = GUIDE.split("```").skip(1).step_by(2);
    let blocks: Vec<&str> = fenced.map(|block| block.strip_prefix("sh\n").expect("a shell block").trim()).collect();
    blocks.try_into().expect("the test must run each of the guide's blocks")
}

#[test]
fn the_guide_leads_from_nothing_to_a_gated_deploy_and_a_ci_step() {
    let [capture, explain, serve, watch, entrypoint, run, expand, deploy_expansion, contract, deploy_contraction, ci] =
        blocks();
    let reader = Reader {
        production: library_server(),
        scratch: library_server(),
        checkout: TempDir::new().unwrap(),
        gate: format!("127.0.0.1:{}", free_port()),
    };
    let (production, checkout) = (&reader.production, reader.checkout.path());
    check_out(1, checkout);
    reader.run("DATABASE_URL=$OWNER_URL python manage.py migrate").succeeded();

    reader.run(capture).succeeded();
    reader.run(explain).succeeded();
    let server = reader.start(serve);
    eventually("the server listens", || server.stderr().contains("listening"));
    let watcher = reader.start(watch);
    let opened = watcher.line();
    assert!(opened.contains("ready") && !opened.contains("not ready"), "{opened}");
    production.sql("CREATE INDEX rescue ON auth_user (email)");
    let warned = watcher.line();
    assert!(warned.contains("drift: object_extra index") && !warned.contains("not ready"), "{warned}");
    production.sql("DROP INDEX rescue");
    production.sql(BREAKAGE);
    while !watcher.line().contains("schema_contract_invalid") {}

    reader.run(&entrypoint.replace("60s", "1s")).says(1, "schema_contract_invalid");
    let started = reader.start(entrypoint);
    production.sql(REPAIR);
    while started.line() != "working" {}
    drop(started);

    let mut replica = reader.start(run);
    assert_eq!(replica.line(), "working");
    production.sql(BREAKAGE);
    production.wait_for("NOT EXISTS (SELECT FROM pg_stat_activity WHERE usename = 'library_app')");
    production.sql(REPAIR);
    assert_eq!(replica.line(), "working");

    let before = reader.verdict(1);
    check_out(2, checkout);
    reader.run(expand).succeeded();
    reader.run(deploy_expansion).succeeded();
    reader.assert_never_closed(1, &before);
    replica.signal(Signal::TERM);
    assert_eq!(replica.finish().stdout, "", "it was restarted");

    let replica = reader.start(&run.replace("library@1", "library@2"));
    assert_eq!(replica.line(), "working");
    let before = reader.verdict(2);
    check_out(3, checkout);
    reader.run(contract).succeeded();
    reader.run(deploy_contraction).succeeded();
    reader.assert_never_closed(2, &before);
    assert_eq!(reader.verdict(1).code(), "schema_contract_invalid");

    let ci_on_an_empty_database = || {
        reader.scratch.admin("DROP DATABASE library WITH (FORCE); CREATE DATABASE library OWNER library_owner");
        reader.run(ci)
    };
    ci_on_an_empty_database().succeeded();
    fs::write(checkout.join("library/migrations/0006_isbn.py"), FORGOTTEN_MIGRATION).unwrap();
    ci_on_an_empty_database().says(1, "column public.library_book.isbn");
}
