//! `readygate serve`.

use std::{net::SocketAddr, process::ExitCode};

use anyhow::Context;
use clap::{Args, builder::RangedU64ValueParser};
use readygate::{
    monitor::{Contracts, Monitor},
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
    monitoring::MonitorFlags,
    telemetry::{LogFormat, Telemetry},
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
    #[command(flatten)]
    monitor: MonitorFlags,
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

impl Serve {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let access = self.access.guarding([self.listen, self.http_listen])?;
        let (names, listed) = (self.contracts.clone(), self.contracts);
        let bindings = self.roles.by_profile()?;
        let load = move || Ok(Contracts::new(contracts::load_all(&names)?, &bindings));
        let contracts = follow(move || contracts::files_of(&listed), load)?;
        // This refuses a profile that no contract has.
        self.roles.bindings(contracts.borrow().last_good.iter())?;
        let (config, addresses) = (self.monitor.config(contracts)?, self.database.addresses()?);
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
