//! `readygate serve`.

use std::{
    io::{IsTerminal, stderr},
    net::SocketAddr,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, ensure};
use clap::Args;
use readygate::{
    contract::Overrides,
    monitor::{Config, Monitor},
    server::{listen, serve},
};
use tokio::{
    signal::unix::{SignalKind, signal},
    time::Instant,
};

use crate::{
    arguments::{Database, Roles},
    contracts,
    follow::follow,
    text_file,
};

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    database: Database,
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
    roles: Roles,
    /// Where to serve gRPC
    #[arg(long, env = "READYGATE_LISTEN", default_value = "127.0.0.1:7432", value_name = "IP:PORT")]
    listen: SocketAddr,
    /// Where to serve /livez and /readyz
    #[arg(long, env = "READYGATE_HTTP_LISTEN", default_value = "127.0.0.1:7433", value_name = "IP:PORT")]
    http_listen: SocketAddr,
    /// A file of overrides, read again whenever it changes; it need not exist yet
    #[arg(long, env = "READYGATE_OVERRIDES", value_name = "FILE")]
    overrides: Option<PathBuf>,
    /// How long "ready" holds after the start of a complete observation, from 1s to 10m
    #[arg(long, env = "READYGATE_LEASE", default_value = "5s", value_name = "TIME", value_parser = lease)]
    lease: Duration,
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
    if file.try_exists()? { text_file::read(file) } else { Ok(Overrides::default()) }
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (names, listed) = (self.contracts.clone(), self.contracts);
        let contracts = follow(move || contracts::files_of(&listed), move || contracts::load_all(&names))?;
        let bindings = self.roles.bindings(contracts.borrow().last_good.iter())?;
        let (file, listed) = (self.overrides.clone(), Vec::from_iter(self.overrides));
        let overrides =
            follow(move || listed.clone(), move || file.as_deref().map_or(Ok(Overrides::default()), read_overrides))?;
        let config =
            Config { addresses: self.database.addresses()?, contracts, overrides, bindings, lease: self.lease };
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let bind = |address| listen(address).with_context(|| format!("cannot listen on {address}"));
        let (grpc, web) = (bind(self.listen)?, bind(self.http_listen)?);

        tracing_subscriber::fmt().with_writer(stderr).with_ansi(stderr().is_terminal()).with_target(false).init();
        tracing::info!(grpc = %grpc.local_addr()?, http = %web.local_addr()?, "listening");
        let origin = Instant::now();
        let stop = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            tracing::info!("stopping");
        };
        serve(Monitor::start(config)?, origin, grpc, web, stop).await?;
        Ok(ExitCode::SUCCESS)
    }
}
