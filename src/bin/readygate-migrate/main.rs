//! `readygate-migrate`: applies control-core's migrations. It is a program of its own, so that the
//! one that runs all day holds no code that writes.

mod runner;
mod stream;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Context;
use clap::{Args, Parser, builder::PossibleValuesParser};
use readygate::{
    contract::{Contract, bundled},
    postgres::{Address, addresses},
};

use crate::{
    runner::Runner,
    stream::{NEWEST_CONTRACT, SCRIPTS},
};

/// Applies the migrations of QingLong's control-core schema, versions 1 and 2.
#[derive(Parser)]
#[command(
    name = "readygate-migrate",
    version,
    after_help = "\
Examples:
  readygate-migrate up --database-url postgresql://ql3_migration@localhost/qinglong
  readygate-migrate up --database-url $URL --to pg-0002-run-core
  readygate-migrate status --database-url $URL

Exit status: 0 done or up to date, 1 failed or not up to date, 2 bad usage."
)]
enum Command {
    /// Apply the pending migrations, each in a transaction of its own
    Up {
        #[command(flatten)]
        database: DatabaseFlags,
        /// Stop after this migration
        #[arg(long, env = "READYGATE_TO", value_name = "MIGRATION_ID", value_parser = PossibleValuesParser::new(SCRIPTS.map(|script| script.id)))]
        to: Option<String>,
    },
    /// List the applied and pending migrations; change nothing
    Status {
        #[command(flatten)]
        database: DatabaseFlags,
    },
}

#[derive(Args)]
struct DatabaseFlags {
    /// postgresql://USER:PASSWORD@HOST:PORT/DATABASE, for the role that is to own the schema
    #[arg(long, env = "READYGATE_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: String,
    /// A file that holds the database password, read again at each login
    #[arg(long, env = "READYGATE_PASSWORD_FILE", value_name = "FILE")]
    password_file: Option<PathBuf>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let command = Command::parse();
    let (Command::Up { database, .. } | Command::Status { database }) = &command;
    let (status, error) = match addresses(&database.database_url, database.password_file.as_deref()) {
        Err(error) => (2, error.into()),
        Ok(addresses) => match run(&command, &addresses).await {
            Ok(status) => return status,
            Err(error) => (1, error),
        },
    };
    eprintln!("readygate-migrate: {error:#}");
    ExitCode::from(status)
}

async fn run(command: &Command, addresses: &[Address]) -> anyhow::Result<ExitCode> {
    let contract: Contract = bundled(NEWEST_CONTRACT).context("the contract is not bundled")?.parse()?;
    let runner =
        Runner::connect(addresses, contract.history.context("the contract has no history")?, contract.postgresql)
            .await?;
    match command {
        Command::Up { to, .. } => {
            let last = SCRIPTS.iter().position(|script| Some(script.id) == to.as_deref()).unwrap_or(SCRIPTS.len() - 1);
            while let Some(script) = runner.apply_next(last + 1).await? {
                println!("applied  {}", script.id);
            }
            println!("at       {}", SCRIPTS[last].id);
            Ok(ExitCode::SUCCESS)
        }
        Command::Status { .. } => {
            let applied = runner.applied().await?;
            for (position, script) in SCRIPTS.iter().enumerate() {
                println!("{}  {}", if position < applied { "applied" } else { "pending" }, script.id);
            }
            Ok(if applied == SCRIPTS.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
        }
    }
}
