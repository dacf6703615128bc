//! `readygate run`: starts a command at each opening of the gate, and stops it at each closing.

mod dry_run;
mod local;
mod log;
mod options;
mod permits;

use std::{
    future,
    os::unix::process::ExitStatusExt,
    pin::pin,
    process::{ExitCode, ExitStatus},
};

use clap::Args;
use rustix::process::{Signal, kill_process, kill_process_group};

pub use self::options::Run;
use self::{dry_run::DryRun, log::Log, permits::Permits};
use crate::supervision::{ENDING, Signals, Supervisor, exit_code};

#[derive(Args)]
pub struct Supervised {
    #[command(flatten)]
    supervisor: Supervisor,
    #[command(flatten)]
    run: Run,
}

impl Supervised {
    /// `typed` tells whether a flag came from the command line, which outranks the environment.
    pub async fn run(self, typed: impl Fn(&str) -> bool) -> anyhow::Result<ExitCode> {
        let mut signals = self.supervisor.detach()?;
        let gate = self.run.gate(typed)?;
        let log = Log::of(&gate);
        let mut permits = Permits::new(gate, self.run.migrates, log.clone());
        let status = if self.run.dry_run {
            let mut dry_run = DryRun::new(log.clone());
            let status = tokio::select! {
                status = self.supervise(future::pending(), &mut signals) => status?,
                never = dry_run.follow(&mut permits) => match never {},
            };
            dry_run.finish();
            log.flush().await;
            status
        } else {
            self.gate_command(&mut permits, &mut signals).await?
        };
        Ok(status.map_or(ExitCode::FAILURE, exit_code))
    }

    /// The status to end with, or `None` if `run` itself was killed.
    async fn gate_command(&self, permits: &mut Permits, signals: &mut Signals) -> anyhow::Result<Option<ExitStatus>> {
        while !self.supervisor.is_orphan() {
            tokio::select! {
                biased;
                signal = signals.next() => {
                    if ENDING.contains(&signal) {
                        return Ok(Some(ExitStatus::from_raw(signal.as_raw())));
                    }
                }
                permit = permits.next() => {
                    if let Some(status) = self.supervise(permits.ended(permit), signals).await? {
                        return Ok(Some(status));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Runs the command once. It gives its status, or `None` if it was stopped only because `closing` came.
    async fn supervise(
        &self,
        closing: impl Future<Output = ()>,
        signals: &mut Signals,
    ) -> anyhow::Result<Option<ExitStatus>> {
        let mut descendants = self.supervisor.start(&self.run.command, |_| ())?;
        let (mut closing, mut is_last_run) = (pin!(closing), false);
        while descendants.child_status().is_none() && !self.supervisor.is_orphan() {
            let signal = tokio::select! {
                biased;
                () = &mut closing => break,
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
        self.supervisor.stop(&mut descendants, self.run.grace).await?;
        Ok(descendants.child_status().filter(|_| is_last_run))
    }
}
