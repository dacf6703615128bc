//! `readygate serve`.

mod config;
mod reloader;

use std::{net::SocketAddr, path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use clap::{Args, builder::RangedU64ValueParser};
use readygate::{
    monitor::{Followed, Targets},
    postgres::addresses,
    server::{Limits, ServeConfig, listen, serve},
};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
    time::Instant,
};

use self::{config::Target, reloader::Reloader};
use crate::{
    access::AccessFiles,
    arguments::RoleFlags,
    follow::{follow, unchanging},
    monitoring::MonitorFlags,
    telemetry::{LogFormat, Telemetry},
    text_file,
};

#[derive(Args)]
pub struct Serve {
    /// A file of targets, for several databases, in place of the next four flags and --overrides. Changes are picked up
    #[arg(long, env = "READYGATE_CONFIG", value_name = "FILE", conflicts_with_all = ["database_url", "password_file", "contracts", "pairs", "overrides"])]
    config: Option<PathBuf>,
    /// A URL or key=value pairs, as for psql, with every host. With no sslmode, a remote host gets verify-full
    #[arg(
        long,
        env = "READYGATE_DATABASE_URL",
        hide_env_values = true,
        value_name = "URL",
        required_unless_present = "config"
    )]
    database_url: Option<String>,
    /// A file that holds the database password, read again at each login
    #[arg(long, env = "READYGATE_PASSWORD_FILE", value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// A file, a folder of .toml files, or a bundled contract; may be repeated. Changes are picked up
    #[arg(
        long = "contract",
        env = "READYGATE_CONTRACT",
        value_name = "CONTRACT",
        value_delimiter = ',',
        required_unless_present = "config"
    )]
    contracts: Vec<String>,
    #[command(flatten)]
    roles: RoleFlags,
    /// Where to serve gRPC
    #[arg(long, env = "READYGATE_LISTEN", default_value = "127.0.0.1:7432", value_name = "IP:PORT")]
    listen: SocketAddr,
    /// Where to serve /livez, /startupz, /readyz, /metrics and the status page
    #[arg(long, env = "READYGATE_HTTP_LISTEN", default_value = "127.0.0.1:7433", value_name = "IP:PORT")]
    http_listen: SocketAddr,
    #[command(flatten)]
    monitor: MonitorFlags,
    /// Refuse gRPC connections past this many
    #[arg(long, env = "READYGATE_MAX_CONNECTIONS", default_value_t = 50_000, value_name = "N", value_parser = limit())]
    max_connections: usize,
    /// Refuse Watch streams past this many
    #[arg(long, env = "READYGATE_MAX_STREAMS", default_value_t = 100_000, value_name = "N", value_parser = limit())]
    max_streams: usize,
    /// How long /startupz waits to have observed every target, before one is enough
    #[arg(long, env = "READYGATE_STARTUP_DEADLINE", default_value = "60s", value_name = "TIME", value_parser = deadline)]
    startup_deadline: Duration,
    /// How to write the log, which goes to standard error
    #[arg(long, env = "READYGATE_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    log_format: LogFormat,
    #[command(flatten)]
    access: AccessFiles,
}

fn limit() -> RangedU64ValueParser<usize> {
    (1..=100_000_000).into()
}

fn deadline(text: &str) -> anyhow::Result<Duration> {
    let deadline = humantime::parse_duration(text)?;
    ensure!(deadline <= Duration::from_hours(24), "give at most 24h");
    Ok(deadline)
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let access = self.access.clone().guarding([self.listen, self.http_listen])?;
        let (config, targets) = (self.config()?, Arc::new(Targets::new(self.monitor.lease)));
        let hosts = config.borrow().last_good.iter().map(|target| target.addresses.len()).sum();
        let reloader = Reloader::new(config, targets.clone(), self.monitor.lease)?;
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let bind = |address| listen(address).with_context(|| format!("cannot listen on {address}"));
        let limits = Limits { connections: self.max_connections, streams: self.max_streams }
            .within_descriptors(hosts)
            .context("the limit on open files leaves none for callers; raise it to 1024 at least")?;
        let (grpc, http) = (bind(self.listen)?, bind(self.http_listen)?);

        // A monitor exports only to the providers that were there when it started, so this comes first.
        let _telemetry = Telemetry::start(self.log_format);
        tracing::info!(grpc = %grpc.local_addr()?, http = %http.local_addr()?, max_connections = limits.connections, "listening");
        let origin = Instant::now();
        let stop = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            tracing::info!("stopping");
        };
        reloader.start()?;
        serve(
            targets,
            ServeConfig { grpc, http, access, limits, origin, startup_deadline: self.startup_deadline },
            stop,
        )
        .await?;
        Ok(ExitCode::SUCCESS)
    }

    /// The targets of the file as it changes, or the one that the flags describe.
    fn config(&self) -> anyhow::Result<watch::Receiver<Followed<Vec<Target>>>> {
        if let Some(file) = self.config.clone() {
            let (listed, folder) = (vec![file.clone()], file.with_file_name(""));
            return follow(move || listed.clone(), move || text_file::read(&file, |text| config::parse(text, &folder)));
        }
        let url = self.database_url.clone().unwrap_or_default();
        Ok(unchanging(vec![Target {
            name: None,
            max_lag: None,
            addresses: addresses(&url, self.password_file.as_deref())?,
            login: (url, self.password_file.clone()),
            contracts: self.contracts.clone(),
            overrides: self.monitor.overrides.clone(),
            roles: self.roles.by_profile()?,
        }]))
    }
}
