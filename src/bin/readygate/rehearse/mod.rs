//! `readygate rehearse`.

mod options;
mod report;

use std::{
    io::Write,
    os::unix::process::ExitStatusExt,
    process::{ExitCode, ExitStatus},
    time::Duration,
};

use clap::Args;
use readygate::rehearsal::{Ending, Rehearsal};
use rustix::process::Signal;
use tokio::time::sleep;

pub use self::options::Rehearse;
use crate::supervision::{Descendants, ENDING, Signals, Supervisor, exit_code, shell_status};

/// How long what is left of the command has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Supervised {
    #[command(flatten)]
    supervisor: Supervisor,
    #[command(flatten)]
    rehearse: Rehearse,
}

impl Supervised {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let mut interruptions =
            Interruptions { signals: self.supervisor.detach()?, supervisor: &self.supervisor, heard: None };
        let prepare = async { anyhow::Ok(Rehearsal::prepare(self.rehearse.plan().await?, report::warning).await?) };
        let mut rehearsal = tokio::select! {
            rehearsal = prepare => rehearsal?,
            signal = interruptions.next() => {
                eprintln!("readygate: interrupted while making the copy");
                return Ok(ended_by(signal));
            }
        };
        report::introduction(&rehearsal);

        let mut descendants = self.supervisor.start(&self.rehearse.command, |command| {
            for name in &rehearsal.environment.removed {
                command.env_remove(name);
            }
            // Standard output is kept for the report.
            command.envs(&rehearsal.environment.set).stdout(std::io::stderr());
        })?;
        let ending = self.follow(&mut rehearsal, &mut descendants, &mut interruptions).await;
        self.supervisor.stop(&mut descendants, GRACE).await?;
        let report = rehearsal.finish(ending?).await?;

        let out = &mut anstream::stdout();
        if self.rehearse.json {
            writeln!(out, "{}", serde_json::to_string(&report)?)?;
        } else {
            report::write(out, &report)?;
        }
        Ok(interruptions.heard.map_or(ExitCode::from(u8::from(!report.passed)), ended_by))
    }

    /// Audits the command's commits until it ends, runs out of time, or is interrupted.
    async fn follow(
        &self,
        rehearsal: &mut Rehearsal,
        descendants: &mut Descendants,
        interruptions: &mut Interruptions<'_>,
    ) -> anyhow::Result<Ending> {
        let command_ended = rehearsal.command_ended();
        let command = async {
            let status = descendants.child_ended().await;
            // What it has left behind may hold a session open.
            self.supervisor.stop(descendants, GRACE).await?;
            command_ended.cancel();
            anyhow::Ok(status)
        };
        let both = async { tokio::try_join!(command, async { Ok(rehearsal.follow().await?) }) };
        tokio::select! {
            ended = both => Ok(Ending::Exited(shell_status(ended?.0))),
            () = sleep(self.rehearse.timeout) => Ok(Ending::TimedOut),
            _ = interruptions.next() => Ok(Ending::Interrupted),
        }
    }
}

/// The signals that end a rehearsal. The death of the process that the user started counts as one.
struct Interruptions<'a> {
    signals: Signals,
    supervisor: &'a Supervisor,
    heard: Option<Signal>,
}

impl Interruptions<'_> {
    async fn next(&mut self) -> Signal {
        while !self.supervisor.is_orphan() {
            let signal = self.signals.next().await;
            if ENDING.contains(&signal) || signal == Signal::HUP {
                return *self.heard.insert(signal);
            }
        }
        *self.heard.insert(Signal::KILL)
    }
}

fn ended_by(signal: Signal) -> ExitCode {
    exit_code(ExitStatus::from_raw(signal.as_raw()))
}
