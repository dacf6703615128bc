//! The flags of `run`, which its supervisor is given too.

use std::{ffi::OsString, time::Duration};

use clap::Args;

use crate::arguments::SubscriptionFlags;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub(super) subscription: SubscriptionFlags,
    /// How long the command has between SIGTERM and SIGKILL when the gate closes
    #[arg(long, env = "READYGATE_GRACE", default_value = "2s", value_name = "TIME", value_parser = humantime::parse_duration)]
    pub(super) grace: Duration,
    /// The program and its arguments; no shell is involved
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub(super) command: Vec<OsString>,
}
