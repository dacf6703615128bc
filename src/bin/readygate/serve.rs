//! `readygate serve`.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, ensure};
use clap::{Args, builder::RangedU64ValueParser};
use readygate::{
    audit::can_be_waived,
    contract::Overrides,
    monitor::{Contracts, Monitor, MonitorConfig},
    server::{Limits, ServeConfig, listen, serve},
};
use tokio::{
    signal::unix::{SignalKind, signal},
    time::Instant,
};

use crate::{
    access::AccessFiles,
    arguments::{DatabaseFlags, RoleFlags},
    contracts,
    follow::follow,
    telemetry::{LogFormat, Telemetry},
    text_file,
};

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    database: DatabaseFlags,
    /// A file, a folder of .toml files, or a bundled contract; may be repeated. Changes are picked up
    #[arg(
        long = "contract",
        env = "READYGATE_CONTRACT",
        value_name = "CONTRACT",
        value_delimiter = ',',
        required = true
    )]
    contracts: Vec<String>,
    #[command(flatten)]
    roles: RoleFlags,
    /// Where to serve gRPC
    #[arg(long, env = "READYGATE_LISTEN", default_value = "127.0.0.1:7432", value_name = "IP:PORT")]
    listen: SocketAddr,
    /// Where to serve /livez, /readyz, /metrics and the status page
    #[arg(long, env = "READYGATE_HTTP_LISTEN", default_value = "127.0.0.1:7433", value_name = "IP:PORT")]
    http_listen: SocketAddr,
    /// A file of overrides, read again whenever it changes; it need not exist yet
    #[arg(long, env = "READYGATE_OVERRIDES", value_name = "FILE")]
    overrides: Option<PathBuf>,
    /// How long "ready" holds after the start of a complete observation, from 1s to 10m
    #[arg(long, env = "READYGATE_LEASE", default_value = "5s", value_name = "TIME", value_parser = lease)]
    lease: Duration,
    /// Refuse gRPC connections past this many
    #[arg(long, env = "READYGATE_MAX_CONNECTIONS", default_value_t = 50_000, value_name = "N", value_parser = limit())]
    max_connections: usize,
    /// Refuse Watch streams past this many
    #[arg(long, env = "READYGATE_MAX_STREAMS", default_value_t = 100_000, value_name = "N", value_parser = limit())]
    max_streams: usize,
    /// How to write the log, which goes to standard error
    #[arg(long, env = "READYGATE_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    log_format: LogFormat,
    #[command(flatten)]
    access: AccessFiles,
}

fn limit() -> RangedU64ValueParser<usize> {
    (1..=100_000_000).into()
}

fn lease(text: &str) -> anyhow::Result<Duration> {
    let lease = humantime::parse_duration(text)?;
    ensure!((Duration::from_secs(1)..=Duration::from_secs(600)).contains(&lease), "a lease is from 1s to 10m");
    Ok(lease)
}

/// The file need not exist until it is needed, but a mistyped folder must not go unnoticed until then.
fn read_overrides(file: &Path) -> anyhow::Result<Overrides> {
    let folder = std::path::absolute(file)?.with_file_name("");
    ensure!(folder.is_dir(), "{}: no such folder", folder.display());
    if !file.try_exists()? {
        return Ok(Overrides::default());
    }
    text_file::read(file, |text| Overrides::parse(text, can_be_waived))
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let access = self.access.guarding([self.listen, self.http_listen])?;
        let (names, listed) = (self.contracts.clone(), self.contracts);
        let bindings = self.roles.by_profile()?;
        let load = move || Ok(Contracts::new(contracts::load_all(&names)?, &bindings));
        let contracts = follow(move || contracts::files_of(&listed), load)?;
        // This refuses a profile that no contract has.
        self.roles.bindings(contracts.borrow().last_good.iter())?;
        let (file, listed) = (self.overrides.clone(), Vec::from_iter(self.overrides));
        let overrides =
            follow(move || listed.clone(), move || file.as_deref().map_or(Ok(Overrides::default()), read_overrides))?;
        let (addresses, config) =
            (self.database.addresses()?, MonitorConfig { contracts, overrides, lease: self.lease });
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let bind = |address| listen(address).with_context(|| format!("cannot listen on {address}"));
        let limits = Limits { connections: self.max_connections, streams: self.max_streams }
            .within_descriptors(addresses.len())
            .context("the limit on open files leaves none for callers; raise it to 1024 at least")?;
        let (grpc, http) = (bind(self.listen)?, bind(self.http_listen)?);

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
        serve(Monitor::start(addresses, config)?, ServeConfig { grpc, http, access, limits, origin }, stop).await?;
        Ok(ExitCode::SUCCESS)
    }
}
