//! `readygate rehearse`.

mod commits;
mod copy;
mod endings;

use std::{env, ffi::OsString, fs, process::Command};

use serde_json::Value;

use crate::lab::{Finished, Postgres, Shop, provided, readygate};

const BREAKAGE: &str = "ALTER TABLE shop.customers RENAME email TO address";
const REPAIR: &str = "ALTER TABLE shop.customers RENAME address TO email";
const ADDITION: &str = "ALTER TABLE shop.orders ADD gift boolean";

/// Production, with the compatible contract `shop@2`, and a scratch server.
struct Stage {
    shop: Shop,
    scratch: Postgres,
}

impl Stage {
    fn new() -> Self {
        Self::with("")
    }

    /// With more SQL after `shop.sql`.
    fn with(more: &str) -> Self {
        let shop = Shop::on(Postgres::new(), more);
        shop.capture(&format!("--exact none --role runtime=shop_app --output {}", shop.contract)).succeeded();
        let mut scratch = Postgres::new();
        scratch.database = "copy";
        Self { shop, scratch }
    }

    /// `rehearse` with these URLs and flags, and as yet no command.
    fn between(&self, from: &str, into: &str, flags: &str) -> Command {
        let mut command =
            readygate(&format!("rehearse --from {from} --into {into} --contract {} {flags} --", self.shop.contract));
        command.env("PATH", path());
        command
    }

    /// The same, into a new database.
    fn command(&self, flags: &str) -> Command {
        self.scratch.reset_to("template0");
        self.between(&self.shop.server.url("shop_owner"), &self.scratch.url("postgres"), flags)
    }

    /// Rehearses psql, which sends each of these by itself.
    fn psql(&self, flags: &str, queries: &[&str]) -> Finished {
        let queries = queries.iter().flat_map(|query| ["--command", query]);
        Finished::of(self.command(flags).args(["psql", "-X", "--set=ON_ERROR_STOP=1"]).args(queries))
    }

    /// Rehearses a script that has psycopg's `connect`, and `db`, a session with autocommit.
    fn python(&self, script: &str) -> Finished {
        let file = self.scratch.path("migration.py");
        let head = "import os, psycopg\nconnect = lambda: psycopg.connect(os.environ['DATABASE_URL'], autocommit=True)\ndb = connect()";
        let script = script.replace("BREAKAGE", &format!("{BREAKAGE:?}")).replace("REPAIR", &format!("{REPAIR:?}"));
        fs::write(&file, format!("{head}\n{script}")).unwrap();
        Finished::of(self.command("--json").arg("python").arg(file))
    }
}

/// It leads to PostgreSQL's programs, and to a Python that has psycopg.
fn path() -> OsString {
    let first = [provided("READYGATE_TEST_PG"), provided("READYGATE_TEST_APPLICATIONS")];
    env::join_paths(first.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap()
}

/// A `--json` report in brief: each commit that changes a verdict or is unaudited, the number of commits, and each failure.
#[track_caller]
fn outline(finished: &Finished) -> String {
    let report = finished.json();
    assert_eq!(report["passed"], finished.status == 0, "{finished:#?}");
    let list = |value: &Value| value.as_array().unwrap().clone();
    let mut parts = Vec::new();
    for commit in list(&report["commits"]) {
        for change in list(&commit["changes"]) {
            let verb = if change["ready"] == true { "opens" } else { "closes" };
            parts.push(format!("{} {verb} {}", commit["number"], change["contract"].as_str().unwrap()));
        }
        if commit["unaudited"] != 0 {
            parts.push(format!("{} hides {}", commit["number"], commit["unaudited"]));
        }
    }
    parts.push(format!("{} in all", list(&report["commits"]).len()));
    parts.extend(list(&report["failures"]).iter().map(|failure| failure["kind"].as_str().unwrap().to_owned()));
    parts.join(", ")
}
