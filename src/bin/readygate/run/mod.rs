//! `readygate run`: a command lives for one activation.
//!
//! The process that the user starts can be suspended or killed, so it does no gating. It starts a supervisor in a
//! session of its own, which listens to the gate and is the command's parent. If either dies, the other kills the command.

mod descendants;
mod signals;
mod supervisor;

use std::{
    env,
    ffi::OsString,
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Command, ExitCode, ExitStatus},
    time::Duration,
};

use anyhow::Context;
use clap::Args;
use rustix::process::{Signal, kill_process};

pub use self::supervisor::Supervisor;
use self::{descendants::Descendants, signals::Signals};
use crate::arguments::Subscription;

/// The exit status of a Rust program that has panicked.
const PANICKED: i32 = 101;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    subscription: Subscription,
    /// How long the command has between SIGTERM and SIGKILL when the gate closes
    #[arg(long, env = "READYGATE_GRACE", default_value = "2s", value_name = "TIME", value_parser = humantime::parse_duration)]
    grace: Duration,
    /// The program and its arguments; no shell is involved
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// Starts the supervisor with this process's own arguments, passes signals on to it, and ends as it does.
pub async fn run() -> anyhow::Result<ExitCode> {
    let mut signals = Signals::listen()?;
    // This very program, even if an upgrade has replaced its file.
    let mut supervisor = Command::new("/proc/self/exe");
    supervisor.arg0("readygate").arg("run-supervisor").arg(std::process::id().to_string()).args(env::args_os().skip(2));
    let mut descendants = Descendants::of(&mut supervisor).context("cannot start the command's supervisor")?;
    loop {
        match signals.next().await {
            Signal::CHILD => {
                descendants.reap();
            }
            signal => drop(kill_process(descendants.child(), signal)),
        }
        if let Some(status) = descendants.child_status() {
            // A supervisor that ends in good order has already stopped everything.
            if status.code().is_none_or(|code| code == PANICKED) {
                descendants.kill().await?;
            }
            return Ok(exit_code(status));
        }
    }
}

/// As a shell reports it.
fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
