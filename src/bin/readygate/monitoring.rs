//! The flags of the commands that watch a database for as long as they run.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::ensure;
use clap::Args;
use readygate::{
    audit::can_be_waived,
    contract::Overrides,
    monitor::{Contracts, Followed, MonitorConfig},
};
use tokio::sync::watch;

use crate::{
    follow::{follow, unchanging},
    text_file,
};

#[derive(Args)]
pub struct MonitorFlags {
    /// A file of overrides, read again whenever it changes; it need not exist yet
    #[arg(long, env = "READYGATE_OVERRIDES", value_name = "FILE")]
    pub overrides: Option<PathBuf>,
    /// How long "ready" holds after the start of a complete observation, from 1s to 10m
    #[arg(long, env = "READYGATE_LEASE", default_value = "5s", value_name = "TIME", value_parser = lease)]
    pub lease: Duration,
}

impl MonitorFlags {
    /// Reads the overrides, and goes on following them.
    pub fn config(&self, contracts: watch::Receiver<Followed<Contracts>>) -> anyhow::Result<MonitorConfig> {
        let overrides = follow_overrides(self.overrides.clone())?;
        Ok(MonitorConfig { target: None, shared_hosts: Default::default(), contracts, overrides, lease: self.lease })
    }
}

/// The overrides in this file as it changes, or none.
pub fn follow_overrides(file: Option<PathBuf>) -> anyhow::Result<watch::Receiver<Followed<Overrides>>> {
    let Some(file) = file else { return Ok(unchanging(Overrides::default())) };
    let listed = vec![file.clone()];
    follow(move || listed.clone(), move || read_overrides(&file))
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
