//! The two applications that the tests gate.

use std::fs;

use super::{Finished, Gate, Postgres, migrate, readygate};

/// `shop.sql`, with its contract `shop@2`.
pub struct Shop {
    pub server: Postgres,
    pub contract: String,
}

impl Shop {
    pub fn new() -> Self {
        Self::on(Postgres::new(), "")
    }

    /// With more SQL after `shop.sql`. The database `pristine` is a copy.
    pub fn on(mut server: Postgres, more: &str) -> Self {
        server.admin(&format!("{} CREATE DATABASE pristine", include_str!("../../data/roles.sql")));
        server.database = "pristine";
        server.sql(include_str!("../../data/shop.sql"));
        server.sql(more);
        server.database = "shop";
        server.reset_to("pristine");
        let shop = Self { contract: server.path("shop.toml").display().to_string(), server };
        shop.capture(&format!("--role runtime=shop_app --output {}", shop.contract)).succeeded();
        shop
    }

    pub fn capture(&self, more: &str) -> Finished {
        Finished::of(readygate(&format!(
            "capture --database-url {} --name shop --version 2 --schema shop {more}",
            self.server.url("shop_owner")
        )))
    }

    /// Captures a later version from a copy of the database that has had `migration` run on it.
    pub fn capture_next(&self, version: u32, migration: &str, more: &[&str]) -> (Finished, String) {
        self.server.admin("DROP DATABASE IF EXISTS next; CREATE DATABASE next TEMPLATE pristine");
        self.server.try_sql("shop_owner", "next", &format!("SET search_path = shop; {migration}")).succeeded();
        let file = self.server.path(&format!("shop-{version}.toml")).display().to_string();
        let url = format!("postgresql://shop_owner@{}/next", self.server.address());
        let mut capture = readygate(&format!(
            "capture --database-url {url} --name shop --version {version} --schema shop --role runtime=shop_app --output {file}"
        ));
        (Finished::of(capture.args(more)), file)
    }

    pub fn contract_text(&self) -> String {
        fs::read_to_string(&self.contract).unwrap()
    }

    /// A command that looks at the database itself, as the auditor.
    pub fn run(&self, command: &str) -> Finished {
        Finished::of(readygate(&format!(
            "{command} --database-url {} --contract {}",
            self.server.url("shop_auditor"),
            self.contract
        )))
    }

    pub fn check(&self) -> Finished {
        self.run("check --json")
    }

    pub fn serve_arguments(&self) -> String {
        format!("--database-url {} --contract {}", self.server.url("shop_auditor"), self.contract)
    }

    /// A server that has said "ready".
    pub fn serve(&self, more: &str) -> Gate {
        self.serve_through(&[self.server.address()], more)
    }

    pub fn serve_through(&self, hosts: &[String], more: &str) -> Gate {
        let url = format!("postgresql://shop_auditor@{}/shop", hosts.join(","));
        let gate = Gate::serve("shop@2", &format!("--database-url {url} --contract {} {more}", self.contract));
        gate.wait_for("ready");
        gate
    }
}

/// A database for control-core, owned by `ql3_migration`.
pub struct ControlCore {
    pub server: Postgres,
}

impl ControlCore {
    pub fn empty() -> Self {
        let mut server = Postgres::new();
        server.admin("CREATE ROLE ql3_migration LOGIN; CREATE DATABASE qinglong OWNER ql3_migration");
        server.database = "qinglong";
        Self { server }
    }

    /// Migrated and granted, with the auditor `readygate`.
    pub fn at(version: u32) -> Self {
        let core = Self::empty();
        core.migrate(if version == 1 { "up --to pg-0002-run-core" } else { "up" }).succeeded();
        core.grant(version);
        core
    }

    pub fn migrate(&self, command: &str) -> Finished {
        Finished::of(migrate(&format!("{command} --database-url {}", self.server.url("ql3_migration"))))
    }

    pub fn grant(&self, version: u32) {
        self.server.sql(
            &Finished::of(readygate(&format!("grants --contract control-core@{version} --auditor readygate")))
                .succeeded(),
        );
    }

    /// A server with both versions, which has answered.
    pub fn serve(&self, hosts: &[String], more: &str) -> Gate {
        let url = format!("postgresql://readygate@{}/qinglong", hosts.join(","));
        let gate = Gate::serve(
            "control-core@2",
            &format!("--database-url {url} --contract control-core@1,control-core@2 {more}"),
        );
        gate.code();
        gate
    }

    /// Queues this many more runs for replicas to claim.
    pub fn queue(&self, runs: u32) {
        self.server.sql(&format!(
            "INSERT INTO ql3.runs (id, project_id, task_id, task_revision, trigger_type, execution_origin, execution_owner, status, created_at_ms, queued_at_ms)
             SELECT gen_random_uuid(), 'p', 't', '1', 'manual', 'test', 'runtime', 'queued', n, n FROM generate_series(1, {runs}) n"
        ));
    }

    pub fn check(&self, version: u32) -> Finished {
        Finished::of(readygate(&format!(
            "check --json --database-url {} --contract control-core@{version}",
            self.server.url("readygate")
        )))
    }
}
