//! The flags of `run`, which its supervisor is given too.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use anyhow::bail;
use clap::{Args, builder::FalseyValueParser};
use readygate::{client::Gate, postgres::addresses};

use super::local;
use crate::{arguments::SubscriptionFlags, monitoring::MonitorFlags};

const WITH_NO_SERVER: &str = "With no server";

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    subscription: SubscriptionFlags,
    /// How long the command has between SIGTERM and SIGKILL when the gate closes
    #[arg(long, env = "READYGATE_GRACE", default_value = "2s", value_name = "TIME", value_parser = humantime::parse_duration)]
    pub(super) grace: Duration,
    /// Start the command at once and never stop it; log each time that it would have been stopped, why, and for how long
    #[arg(long, env = "READYGATE_DRY_RUN", value_parser = FalseyValueParser::new())]
    pub(super) dry_run: bool,
    /// The command runs its own migrations: start it if the database is only behind, and gate it from the first "ready"
    #[arg(long, env = "READYGATE_MIGRATES", value_parser = FalseyValueParser::new())]
    pub(super) migrates: bool,
    /// The program and its arguments; no shell is involved
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub(super) command: Vec<OsString>,
    /// Watch this database from this process. --contract is then a file or a bundled contract
    #[arg(long, help_heading = WITH_NO_SERVER, env = "READYGATE_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// A file that holds the database password, read again at each login
    #[arg(long, help_heading = WITH_NO_SERVER, env = "READYGATE_PASSWORD_FILE", value_name = "FILE")]
    password_file: Option<PathBuf>,
    #[command(flatten, next_help_heading = WITH_NO_SERVER)]
    monitor: MonitorFlags,
}

impl Run {
    /// An environment that is shared with `serve` may name both a server and a database, and the server is then meant.
    pub(super) fn gate(&self, typed: impl Fn(&str) -> bool) -> anyhow::Result<Gate> {
        match (&self.database_url, self.subscription.has_servers()) {
            (None, false) => bail!("give either --database-url or --server"),
            (Some(_), true) if typed("database_url") && typed("servers") => {
                bail!("give either --database-url or --server")
            }
            (Some(url), has_servers) if !has_servers || typed("database_url") => {
                local::gate(addresses(url, self.password_file.as_deref())?, self.subscription.subject(), &self.monitor)
            }
            _ => self.subscription.gate(),
        }
    }
}
