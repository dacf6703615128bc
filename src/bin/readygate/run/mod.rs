//! `readygate run`: a command lives for one activation.
//!
//! The process that the user starts can be suspended or killed, so it does no gating. It starts a supervisor in a
//! session of its own, which listens to the gate and is the command's parent. If either dies, the other kills the command.

mod descendants;
mod options;
mod signals;
mod supervisor;

use std::{
    env,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

use anyhow::Context;
use rustix::process::{Signal, kill_process};

use self::{
    descendants::{Descendants, exit_code},
    signals::Signals,
};

pub use self::{options::Run, supervisor::Supervisor};

/// The exit status of a Rust program that has panicked.
const PANICKED: i32 = 101;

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
