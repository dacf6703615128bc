//! Flags that several commands share.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use readygate::{
    client::{Credentials, Gate},
    contract::{Contract, Label, RoleBindings},
    model::verdict::Subject,
    postgres::{Address, addresses},
};

#[derive(Args)]
pub struct DatabaseFlags {
    /// A URL or key=value pairs, as for psql, with every host. With no sslmode, a remote host gets verify-full
    #[arg(long, env = "READYGATE_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: String,
    /// A file that holds the database password, read again at each login
    #[arg(long, env = "READYGATE_PASSWORD_FILE", value_name = "FILE")]
    password_file: Option<PathBuf>,
}

impl DatabaseFlags {
    /// The URL is parsed here and not by clap, which would repeat the password in its error.
    pub fn addresses(&self) -> anyhow::Result<Vec<Address>> {
        Ok(addresses(&self.database_url, self.password_file.as_deref())?)
    }
}

#[derive(Args)]
pub struct RoleFlags {
    /// The role that plays a profile in this database; may be repeated
    #[arg(long = "role", env = "READYGATE_ROLE", value_name = "PROFILE=ROLE", value_delimiter = ',')]
    pairs: Vec<String>,
}

impl RoleFlags {
    pub fn by_profile(&self) -> anyhow::Result<RoleBindings> {
        by_profile(&self.pairs)
    }

    pub fn bindings<'a>(
        &self,
        contracts: impl IntoIterator<Item = &'a Contract> + Clone,
    ) -> anyhow::Result<RoleBindings> {
        bindings(&self.pairs, contracts)
    }
}

fn by_profile(pairs: &[String]) -> anyhow::Result<RoleBindings> {
    let mut roles = BTreeMap::new();
    for pair in pairs {
        let (profile, role) =
            pair.split_once('=').with_context(|| format!("--role takes PROFILE=ROLE here, such as runtime={pair}"))?;
        let profile: Label = profile.parse().map_err(|rule| anyhow!("--role {pair}: for the profile, {rule}"))?;
        ensure!(!role.is_empty(), "--role {pair} names no role");
        if let Some(earlier) = roles.insert(profile.clone(), role.to_owned()) {
            bail!("the profile {profile} is given two roles, {earlier} and {role}");
        }
    }
    Ok(roles)
}

pub fn bindings<'a>(
    pairs: &[String],
    contracts: impl IntoIterator<Item = &'a Contract> + Clone,
) -> anyhow::Result<RoleBindings> {
    let roles = by_profile(pairs)?;
    require_profiles(&roles, contracts)?;
    Ok(roles)
}

/// A mistyped profile must not leave the recorded role to be audited in place of the real one.
pub fn require_profiles<'a>(
    roles: &RoleBindings,
    contracts: impl IntoIterator<Item = &'a Contract> + Clone,
) -> anyhow::Result<()> {
    for profile in roles.keys() {
        ensure!(
            contracts.clone().into_iter().any(|contract| contract.profiles.contains_key(profile)),
            "no contract has a profile named {profile}"
        );
    }
    Ok(())
}

#[derive(Args)]
pub struct Narrowing {
    /// With --server, which of its databases; needed only if several have the contract
    #[arg(long, env = "READYGATE_TARGET", value_name = "NAME")]
    target: Option<String>,
    /// The profile to hold the role to, if not its default
    #[arg(long, env = "READYGATE_PROFILE")]
    pub profile: Option<String>,
    /// The SHA-256 digest that the contract must have
    #[arg(long, env = "READYGATE_DIGEST")]
    pub digest: Option<String>,
}

impl Narrowing {
    pub fn subject(&self, contract: &str, role: Option<&str>) -> Subject {
        Subject {
            target: self.target.clone().filter(|target| !target.is_empty()),
            contract: contract.to_owned(),
            role: role.map(str::to_owned),
            profile: self.profile.clone(),
            digest: self.digest.clone(),
        }
    }
}

#[derive(Args, Clone)]
pub struct CredentialFiles {
    /// Reach the server over TLS; each of the next four implies it
    #[arg(long, help_heading = CREDENTIALS, env = "READYGATE_TLS", value_parser = clap::builder::FalseyValueParser::new())]
    tls: bool,
    /// The authorities to trust, in place of the system's
    #[arg(long, help_heading = CREDENTIALS, env = "READYGATE_CA", value_name = "FILE")]
    ca: Option<PathBuf>,
    /// A certificate chain, for mutual TLS
    #[arg(long, help_heading = CREDENTIALS, env = "READYGATE_CLIENT_CERT", value_name = "FILE", requires = "client_key")]
    client_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, help_heading = CREDENTIALS, env = "READYGATE_CLIENT_KEY", value_name = "FILE", requires = "client_cert")]
    client_key: Option<PathBuf>,
    /// The name in the server's certificate, if not the one that it is reached by
    #[arg(long, help_heading = CREDENTIALS, env = "READYGATE_SERVER_NAME", value_name = "NAME")]
    server_name: Option<String>,
    /// A file whose first line is the bearer token
    #[arg(long, help_heading = CREDENTIALS, env = "READYGATE_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
}

const CREDENTIALS: &str = "Credentials for a readygate server";

impl From<CredentialFiles> for Credentials {
    fn from(CredentialFiles { tls, ca, client_cert, client_key, server_name, token_file }: CredentialFiles) -> Self {
        Self { tls, ca, identity: client_cert.zip(client_key), server_name, token_file }
    }
}

#[derive(Args)]
pub struct SubscriptionFlags {
    /// A readygate server, or a name for several; may be repeated
    #[arg(long = "server", env = "READYGATE_SERVER", value_name = "HOST:PORT", value_delimiter = ',')]
    servers: Vec<String>,
    /// NAME@VERSION
    #[arg(long, env = "READYGATE_CONTRACT")]
    contract: String,
    /// The role that the replica logs in as
    #[arg(long, env = "READYGATE_ROLE")]
    role: Option<String>,
    #[command(flatten)]
    narrowing: Narrowing,
    #[command(flatten)]
    credentials: CredentialFiles,
}

impl SubscriptionFlags {
    pub fn has_servers(&self) -> bool {
        !self.servers.is_empty()
    }

    pub fn subject(&self) -> Subject {
        self.narrowing.subject(&self.contract, self.role.as_deref())
    }

    pub fn gate(&self) -> anyhow::Result<Gate> {
        ensure!(self.has_servers(), "--server is required");
        Ok(Gate::with_credentials(&self.servers, self.subject(), &self.credentials.clone().into())?)
    }
}
