//! Starts the command at each opening of the gate, and stops it at each closing.

use std::{
    io::{self, IsTerminal, Write},
    os::unix::process::{CommandExt, ExitStatusExt, parent_id},
    process::{Command, ExitCode, ExitStatus, Stdio},
    sync::mpsc,
    thread,
    time::SystemTime,
};

use anyhow::Context;
use clap::Args;
use futures_util::StreamExt;
use readygate::client::{Activation, Gate};
use rustix::process::{Signal, kill_process, kill_process_group, set_parent_process_death_signal, setsid};
use tokio::time::timeout;

use super::{
    descendants::{Descendants, exit_code},
    options::Run,
    signals::{ENDING, Signals},
};
use crate::render;

/// Transitions that may wait to be logged. Later ones are dropped.
const LOG_BACKLOG: usize = 256;

#[derive(Args)]
pub struct Supervisor {
    /// The process that the user started
    parent: u32,
    #[command(flatten)]
    run: Run,
}

impl Supervisor {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let mut signals = Signals::listen()?;
        // With no terminal, neither Ctrl-Z nor a write from the background can suspend this process.
        setsid()?;
        set_parent_process_death_signal(Some(Signal::CHILD))?;
        let gate = self.run.subscription.gate()?;
        log_transitions(&gate);
        while !self.is_orphan() {
            tokio::select! {
                biased;
                signal = signals.next() => {
                    if ENDING.contains(&signal) {
                        return Ok(exit_code(ExitStatus::from_raw(signal.as_raw())));
                    }
                }
                activation = gate.activation() => {
                    if let Some(status) = self.supervise(&activation, &mut signals).await? {
                        return Ok(exit_code(status));
                    }
                }
            }
        }
        Ok(ExitCode::FAILURE)
    }

    fn is_orphan(&self) -> bool {
        parent_id() != self.parent
    }

    /// The command's status, or `None` if it was stopped only because the gate closed.
    async fn supervise(&self, activation: &Activation, signals: &mut Signals) -> anyhow::Result<Option<ExitStatus>> {
        let mut descendants = self.start()?;
        let mut is_last_run = false;
        while descendants.child_status().is_none() && !self.is_orphan() {
            let signal = tokio::select! {
                biased;
                () = activation.ended() => break,
                signal = signals.next() => signal,
            };
            if signal == Signal::CHILD {
                descendants.reap();
                is_last_run |= descendants.child_status().is_some();
            } else if ENDING.contains(&signal) {
                is_last_run = true;
                let _ = kill_process_group(descendants.child(), signal);
            } else {
                let _ = kill_process(descendants.child(), signal);
            }
        }
        // Whoever killed `run` wanted no grace.
        if !self.is_orphan() {
            descendants.terminate();
            let _ = timeout(self.run.grace, descendants.gone()).await;
        }
        descendants.kill().await?;
        Ok(descendants.child_status().filter(|_| is_last_run))
    }

    fn start(&self) -> anyhow::Result<Descendants> {
        let (program, arguments) = self.run.command.split_first().context("no command")?;
        // The command is outside the terminal's session, so it must not compete with the shell for what is typed.
        let input = if io::stdin().is_terminal() { Stdio::null() } else { Stdio::inherit() };
        Descendants::of(Command::new(program).args(arguments).stdin(input).process_group(0))
            .with_context(|| format!("cannot start {}", program.display()))
    }
}

/// Logs on a thread of its own, because a write to a full pipe blocks, and a closing must not wait for it.
fn log_transitions(gate: &Gate) {
    let (lines, backlog) = mpsc::sync_channel(LOG_BACKLOG);
    thread::spawn(move || {
        for (time, verdict) in backlog {
            let out = &mut anstream::stderr();
            let _ = write!(out, "readygate: ").and_then(|()| render::transition(out, time, &verdict));
        }
    });
    tokio::spawn(gate.transitions().for_each(move |verdict| {
        let _ = lines.try_send((SystemTime::now(), verdict));
        std::future::ready(())
    }));
}
