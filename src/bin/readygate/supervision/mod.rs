//! Runs the user's command, for `run` and `rehearse`, so that none of its processes can be left behind.
//!
//! The process that the user starts can be suspended or killed, so it does none of the work. It starts a supervisor in a
//! session of its own, which does, and is the command's parent. If either dies, the other kills the command.

mod descendants;
mod signals;

use std::{
    env,
    ffi::OsString,
    io::{self, IsTerminal},
    os::unix::process::{CommandExt, parent_id},
    process::{Command, ExitCode, Stdio},
    time::Duration,
};

use anyhow::Context;
use clap::Args;
use rustix::process::{Signal, kill_process, set_parent_process_death_signal, setsid};
use tokio::time::timeout;

pub use self::{
    descendants::{Descendants, exit_code, shell_status},
    signals::{ENDING, Signals},
};

/// The exit status of a Rust program that has panicked.
const PANICKED: i32 = 101;

/// Starts the supervisor, as this hidden subcommand with this process's own arguments. It passes signals on, and ends as
/// the supervisor does.
pub async fn start_supervisor(subcommand: &str) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::listen()?;
    // This very program, even if an upgrade has replaced its file.
    let mut supervisor = Command::new("/proc/self/exe");
    supervisor.arg0("readygate").arg(subcommand).arg(std::process::id().to_string()).args(env::args_os().skip(2));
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

/// The process that is the command's parent.
#[derive(Args)]
pub struct Supervisor {
    /// The process that the user started
    parent: u32,
}

impl Supervisor {
    /// Leaves the terminal's session, and listens for signals. The parent's death comes as one more SIGCHLD.
    pub fn detach(&self) -> io::Result<Signals> {
        let signals = Signals::listen()?;
        // With no terminal, neither Ctrl-Z nor a write from the background can suspend this process.
        setsid()?;
        set_parent_process_death_signal(Some(Signal::CHILD))?;
        Ok(signals)
    }

    pub fn is_orphan(&self) -> bool {
        parent_id() != self.parent
    }

    /// Starts a program and its arguments in a process group of their own, after `prepare` has had its say.
    pub fn start(&self, words: &[OsString], prepare: impl FnOnce(&mut Command)) -> anyhow::Result<Descendants> {
        let (program, arguments) = words.split_first().context("no command")?;
        // The command is outside the terminal's session, so it must not compete with the shell for what is typed.
        let input = if io::stdin().is_terminal() { Stdio::null() } else { Stdio::inherit() };
        let mut command = Command::new(program);
        prepare(command.args(arguments).stdin(input).process_group(0));
        Descendants::of(&mut command).with_context(|| format!("cannot start {}", program.display()))
    }

    /// Sends SIGTERM to all that is left of the command, and SIGKILL after the grace.
    pub async fn stop(&self, descendants: &mut Descendants, grace: Duration) -> anyhow::Result<()> {
        // Whoever killed the parent wanted no grace.
        if !self.is_orphan() {
            descendants.terminate();
            let _ = timeout(grace, descendants.gone()).await;
        }
        descendants.kill().await
    }
}
