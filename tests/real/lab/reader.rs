//! The blocks of `docs/guide.md`, and what its reader has at hand.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use tempfile::TempDir;

use super::{Finished, Postgres, Running, eventually, free_port, provided, readygate};

/// Each block, in the order of the page.
pub struct Guide {
    pub capture: &'static str,
    pub explain: &'static str,
    pub also_production: &'static str,
    pub auditor: &'static str,
    pub serve: &'static str,
    pub watch: &'static str,
    pub rehearse: &'static str,
    pub also_copy: &'static str,
    pub serves: &'static str,
    /// The script of the CI job.
    pub ci: &'static str,
    pub dry_run: &'static str,
    pub run: &'static str,
    pub deploy: &'static str,
    pub roll_back: &'static str,
    pub plain_role: &'static str,
    pub grants: &'static str,
}

impl Guide {
    pub fn read() -> Self {
        let fenced = include_str!("../../../docs/guide.md").split("```").skip(1).step_by(2);
        let mut blocks = fenced
            .map(|block| block.strip_prefix("sh\n").or_else(|| Some(block.split_once("run: |\n")?.1)).unwrap().trim());
        let mut next = || blocks.next().unwrap();
        let guide = Self {
            capture: next(),
            explain: next(),
            also_production: next(),
            auditor: next(),
            serve: next(),
            watch: next(),
            rehearse: next(),
            also_copy: next(),
            serves: next(),
            ci: next(),
            dry_run: next(),
            run: next(),
            deploy: next(),
            roll_back: next(),
            plain_role: next(),
            grants: next(),
        };
        assert_eq!(blocks.next(), None, "the tests must run each of the guide's blocks");
        guide
    }
}

/// Somebody whose application logs in to production as the owner.
pub struct Reader {
    pub production: Postgres,
    pub scratch: Postgres,
    pub checkout: TempDir,
    pub gate: String,
    /// The folder of the release's own programs.
    pub programs: PathBuf,
    pub variables: BTreeMap<&'static str, String>,
}

impl Reader {
    pub fn new() -> Self {
        let (mut production, scratch, gate) = (Postgres::new(), Postgres::new(), format!("127.0.0.1:{}", free_port()));
        production.admin("CREATE ROLE owner LOGIN; CREATE DATABASE live OWNER owner");
        production.database = "live";
        let variables = BTreeMap::from([
            ("SCRATCH", format!("postgresql://postgres@{}", scratch.address())),
            ("OWNER_URL", production.url("owner")),
            ("APP_URL", production.url("owner")),
            ("ADMIN_URL", production.url("postgres")),
            ("AUDITOR_URL", production.url("readygate")),
            ("GATE", gate.clone()),
            ("READYGATE_HTTP_LISTEN", "127.0.0.1:0".to_owned()),
        ]);
        let programs = provided("READYGATE_TEST_APPLICATIONS");
        Self { production, scratch, checkout: TempDir::new().unwrap(), gate, programs, variables }
    }

    pub fn set(&mut self, variable: &'static str, value: impl ToString) {
        self.variables.insert(variable, value.to_string());
    }

    fn shell(&self, block: &str) -> Command {
        let ours = Path::new(env!("CARGO_BIN_EXE_readygate")).parent().unwrap().to_owned();
        let first = [ours, self.programs.clone(), provided("READYGATE_TEST_PG")];
        let path = env::join_paths(first.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
        let mut shell = Command::new("bash");
        shell.args(["--norc", "-euc", block]).current_dir(&self.checkout);
        shell.env_clear().env("PATH", path).envs(&self.variables);
        shell
    }

    pub fn run(&self, block: &str) -> Finished {
        Finished::of(self.shell(block))
    }

    /// Bash becomes a block's last command, so ending the process ends the program.
    pub fn start(&self, block: &str) -> Running {
        Running::of(self.shell(block))
    }

    pub fn serve(&self, guide: &Guide) -> Running {
        let server = self.start(guide.serve);
        eventually("the server listens", || server.stderr().contains("listening"));
        server
    }

    /// The server's verdict for a release.
    pub fn verdict(&self, release: u32) -> Finished {
        Finished::of(readygate(&format!("check --json --server {} --contract app@{release}", self.gate)))
    }

    /// How often a release, which must be ready now, has closed.
    #[track_caller]
    pub fn closings(&self, release: u32) -> Value {
        let verdict = self.verdict(release);
        assert_eq!(verdict.code(), "ready", "{verdict:#?}");
        verdict.json()["closings"].take()
    }
}
