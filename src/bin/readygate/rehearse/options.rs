//! The flags of `rehearse`, and the plan that they make.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use clap::{Args, builder::FalseyValueParser};
use readygate::{
    client::Remote,
    contract::sql::table_name,
    model::{
        TableName,
        verdict::{Audience, Subject},
    },
    postgres::addresses,
    rehearsal::{Build, Plan},
};

use crate::{
    arguments::{CredentialFiles, RoleFlags},
    contracts, render,
};

#[derive(Args)]
pub struct Rehearse {
    /// Production, as the role that migrates it. It is only read
    #[arg(long, env = "READYGATE_FROM", hide_env_values = true, value_name = "URL")]
    from: String,
    /// A file that holds the password for --from
    #[arg(long, env = "READYGATE_PASSWORD_FILE", value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// An empty database on another server, as a superuser. The copy stays there
    #[arg(long, env = "READYGATE_INTO", hide_env_values = true, value_name = "URL")]
    into: String,
    /// The builds that may be running: a file, a folder of .toml files, or a bundled contract; may be repeated
    #[arg(
        long = "contract",
        env = "READYGATE_CONTRACT",
        value_name = "CONTRACT",
        value_delimiter = ',',
        required = true
    )]
    contracts: Vec<String>,
    /// The contract of the build that the migration is for, which must be ready at the end
    #[arg(long, env = "READYGATE_NEXT", value_name = "FILE")]
    next: Option<String>,
    #[command(flatten)]
    roles: RoleFlags,
    /// Also copy this table's rows, if the command needs more than the history's; may be repeated
    #[arg(long, env = "READYGATE_ROWS", value_name = "SCHEMA.TABLE", value_delimiter = ',', value_parser = table_name)]
    rows: Vec<TableName>,
    /// Count only the builds that replicas of this readygate server rely on; may be repeated
    #[arg(long = "server", env = "READYGATE_SERVER", value_name = "HOST:PORT", value_delimiter = ',')]
    servers: Vec<String>,
    /// Which of the servers' databases --from is, if they have several
    #[arg(long, env = "READYGATE_TARGET", value_name = "NAME")]
    target: Option<String>,
    /// Stop the command if it has not ended by then
    #[arg(long, env = "READYGATE_TIMEOUT", default_value = "10m", value_name = "TIME", value_parser = humantime::parse_duration)]
    pub(super) timeout: Duration,
    /// Print the report as one line of JSON
    #[arg(long, env = "READYGATE_JSON", value_parser = FalseyValueParser::new())]
    pub(super) json: bool,
    /// The migration command. It must take its database from DATABASE_URL or the PG variables; no shell is involved
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub(super) command: Vec<OsString>,
    #[command(flatten)]
    credentials: CredentialFiles,
}

/// What the servers say of one contract.
#[derive(Default)]
struct InProduction {
    audience: Audience,
    is_vouched_for: bool,
}

impl Rehearse {
    pub(super) async fn plan(&self) -> anyhow::Result<Plan> {
        self.require_program()?;
        let from = addresses(&self.from, self.password_file.as_deref()).context("--from")?;
        let into = addresses(&self.into, None).context("--into")?;
        let next = self.next.as_deref().map(contracts::load).transpose()?.map(|contract| contract.id());
        let contracts = contracts::load_all(&[&self.contracts[..], self.next.as_slice()].concat())?;
        let bindings = self.roles.bindings(&contracts)?;

        let mut in_production = self.ask_servers().await?;
        let mut builds = Vec::new();
        for contract in contracts {
            let InProduction { audience, is_vouched_for } = in_production.remove(&contract.id()).unwrap_or_default();
            builds.push(Build {
                is_next: next == Some(contract.id()),
                audience: Some(audience).filter(|_| !self.servers.is_empty()),
                is_vouched_for,
                contract: contract.into(),
            });
        }
        if let Some((id, unknown)) = in_production.iter().find(|(_, it)| !it.audience.is_empty()) {
            bail!(
                "{} is relied on by {}, but no --contract has it",
                render::Plain(id),
                render::replicas(unknown.audience)
            );
        }
        Ok(Plan { from, into, builds, bindings, with_rows: self.rows.clone() })
    }

    /// A mistyped command would otherwise be found only once the copy is made, and `--into` is no longer empty.
    fn require_program(&self) -> anyhow::Result<()> {
        let program = Path::new(self.command.first().context("no command")?);
        let is_found = if program.components().count() > 1 {
            program.is_file()
        } else {
            env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(program).is_file())
        };
        ensure!(is_found, "cannot start {}: there is no such program", program.display());
        Ok(())
    }

    /// A replica subscribes to every server, so the servers' counts are not added up.
    async fn ask_servers(&self) -> anyhow::Result<BTreeMap<String, InProduction>> {
        let mut all = BTreeMap::<String, InProduction>::new();
        for server in &self.servers {
            let remote = Remote::new(server, &self.credentials.clone().into())?;
            let explanations = remote
                .explain(Subject { target: self.target.clone(), ..Subject::default() })
                .await
                .with_context(|| format!("--server {server}"))?;
            let targets: BTreeSet<_> = explanations.iter().map(|explanation| &explanation.verdict.target).collect();
            ensure!(targets.len() == 1, "--server {server} has several targets; name one with --target");
            for explanation in explanations {
                ensure!(!explanation.verdict.contract.is_empty(), "--server {server} has no such --target");
                let audience = explanation
                    .audience
                    .with_context(|| format!("--server {server} is too old to count its subscribers"))?;
                let known = all.entry(explanation.verdict.contract.clone()).or_default();
                known.audience.subscribers = known.audience.subscribers.max(audience.subscribers);
                known.audience.polled |= audience.polled;
                known.is_vouched_for |= explanation.verdict.is_ready();
            }
        }
        Ok(all)
    }
}
