//! `readygate grants`.

use std::{io::Write, process::ExitCode};

use anyhow::{Context, ensure};
use clap::Args;
use readygate::contract::{auditor_sql, bootstrap_sql, grants_sql};

use crate::{arguments::RoleFlags, contracts};

#[derive(Args)]
pub struct Grants {
    /// A file or a bundled contract
    #[arg(long, env = "READYGATE_CONTRACT")]
    contract: Option<String>,
    #[command(flatten)]
    roles: RoleFlags,
    /// Also set up this role as readygate's own login
    #[arg(long, env = "READYGATE_AUDITOR", value_name = "ROLE")]
    auditor: Option<String>,
    /// Set up only that login, and take nothing from any role. This is all that watching needs
    #[arg(long, env = "READYGATE_AUDITOR_ONLY", value_parser = clap::builder::FalseyValueParser::new())]
    auditor_only: bool,
    /// Before there is a contract: a role that reads and writes the rows of --schema
    #[arg(long, env = "READYGATE_BOOTSTRAP", value_parser = clap::builder::FalseyValueParser::new())]
    bootstrap: bool,
    /// For --bootstrap; may be repeated
    #[arg(long = "schema", env = "READYGATE_SCHEMA", value_name = "SCHEMA", value_delimiter = ',')]
    schemas: Vec<String>,
}

impl Grants {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        ensure!(self.auditor.is_some() || !self.auditor_only, "--auditor-only needs --auditor ROLE");
        let sql = if self.bootstrap {
            let roles = self.roles.by_profile()?;
            ensure!(!roles.is_empty() && !self.schemas.is_empty(), "--bootstrap needs --schema and --role");
            ensure!(self.auditor.is_none(), "--auditor needs a contract, which names the tables that it reads");
            bootstrap_sql(&self.schemas, &roles.values().map(String::as_str).collect::<Vec<_>>())
        } else {
            let contract = contracts::load(self.contract.as_ref().context("give --contract, or --bootstrap")?)?;
            match self.auditor.as_deref() {
                Some(auditor) if self.auditor_only => auditor_sql(&contract, auditor),
                auditor => grants_sql(&contract, &self.roles.bindings([&contract])?, auditor),
            }
        };
        std::io::stdout().write_all(sql.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}
