//! An application with a Rails history, whose contract is compatible.

use std::fs;

use super::{Finished, Gate, Postgres, readygate};

/// `desk.sql`, with its contract `desk@1`.
pub struct Desk {
    pub server: Postgres,
    pub contract: String,
}

impl Desk {
    pub fn new() -> Self {
        Self::with("", "")
    }

    /// With more SQL after `desk.sql`, and more flags for the capture. The database `pristine` is a copy.
    pub fn with(more: &str, flags: &str) -> Self {
        let mut server = Postgres::new();
        server.admin(&format!("{} CREATE DATABASE pristine", include_str!("../../data/roles.sql")));
        server
            .try_sql("postgres", "pristine", &format!("{}; RESET ROLE; {more}", include_str!("../../data/desk.sql")))
            .succeeded();
        server.database = "shop";
        let desk = Self { contract: server.path("desk-1.toml").display().to_string(), server };
        desk.reset();
        desk.capture(1, &Vec::from_iter(flags.split_whitespace())).0.succeeded();
        desk
    }

    /// Puts the database, and the role's search path, back as they were.
    pub fn reset(&self) {
        self.server.reset_to("pristine");
        self.server.admin(r#"ALTER ROLE shop_app SET search_path = "$user", desk"#);
    }

    /// Runs a script as a superuser, in the schema `desk`.
    #[track_caller]
    pub fn sql(&self, script: &str) {
        self.server.sql(&format!("SET search_path = desk; {script}"));
    }

    /// Captures the database as it now is, and gives the file's name too.
    pub fn capture(&self, version: u32, flags: &[&str]) -> (Finished, String) {
        let file = self.server.path(&format!("desk-{version}.toml")).display().to_string();
        let mut capture = readygate(&format!(
            "capture --database-url {} --name desk --version {version} --schema desk --role runtime=shop_app --output {file}",
            self.server.url("shop_owner")
        ));
        (Finished::of(capture.args(flags)), file)
    }

    pub fn contract_text(&self) -> String {
        fs::read_to_string(&self.contract).unwrap()
    }

    pub fn arguments(&self) -> String {
        format!("--database-url {} --contract {}", self.server.url("shop_auditor"), self.contract)
    }

    /// A command that looks at the database itself, as the auditor.
    pub fn run(&self, command: &str) -> Finished {
        Finished::of(readygate(&format!("{command} {}", self.arguments())))
    }

    /// A server that has said "ready".
    pub fn serve(&self, more: &str) -> Gate {
        let gate = Gate::serve("desk@1", &format!("{} {more}", self.arguments()));
        gate.wait_for("ready");
        gate
    }
}
