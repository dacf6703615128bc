//! `readygate run`: a command lives for one activation.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, IsTerminal, Read, Write},
    os::unix::process::{CommandExt, ExitStatusExt, parent_id},
    process::{ExitCode, ExitStatus, Stdio},
    time::{Duration, SystemTime},
};

use anyhow::{Context, ensure};
use clap::Args;
use futures_util::{StreamExt, stream};
use readygate::client::Activation;
use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use tokio::{
    process::{Child, Command},
    signal::unix::{SignalKind, signal},
    time::{sleep, timeout},
};

use crate::{arguments::Subscription, render};

/// These ask for an end. They go to the command's whole process group, as a terminal would send them.
const ENDING: [Signal; 3] = [Signal::TERM, Signal::INT, Signal::QUIT];
/// These go to the command alone, and mean what it says they mean.
const PASSING: [Signal; 4] = [Signal::HUP, Signal::USR1, Signal::USR2, Signal::WINCH];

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

type Signals = stream::BoxStream<'static, Signal>;

impl Run {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let mut signals = signals()?;
        let gate = self.subscription.gate()?;
        tokio::spawn(gate.transitions().for_each(|verdict| async move {
            let out = &mut anstream::stderr();
            let _ = write!(out, "readygate: ").and_then(|()| render::transition(out, SystemTime::now(), &verdict));
        }));
        loop {
            tokio::select! {
                biased;
                Some(signal) = signals.next() => {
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
    }

    /// The command's status, or `None` if it was stopped only because the gate closed.
    async fn supervise(&self, activation: &Activation, signals: &mut Signals) -> anyhow::Result<Option<ExitStatus>> {
        let mut group = Group::start(&self.command)?;
        let mut asked_to_end = false;
        loop {
            tokio::select! {
                biased;
                () = activation.ended() => break,
                status = group.leader.wait() => {
                    group.stop(self.grace).await?;
                    return Ok(Some(status?));
                }
                Some(signal) = signals.next() => {
                    asked_to_end |= ENDING.contains(&signal);
                    let _ = if ENDING.contains(&signal) { kill_process_group(group.id, signal) } else { kill_process(group.id, signal) };
                }
            }
        }
        let status = group.stop(self.grace).await?;
        Ok(asked_to_end.then_some(status))
    }
}

fn signals() -> io::Result<Signals> {
    let listen = |which: Signal| {
        let mut arrivals = signal(SignalKind::from_raw(which.as_raw()))?;
        Ok(stream::poll_fn(move |context| arrivals.poll_recv(context).map(|arrived| arrived.map(|()| which))))
    };
    Ok(stream::select_all(ENDING.into_iter().chain(PASSING).map(listen).collect::<io::Result<Vec<_>>>()?).boxed())
}

/// As a shell reports it.
fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}

/// The command and whatever it starts.
struct Group {
    id: Pid,
    leader: Child,
    guard: Child,
    /// While this is open, the guard waits.
    _lifeline: io::PipeWriter,
}

impl Group {
    fn start(command: &[OsString]) -> anyhow::Result<Self> {
        let (guards_end, lifeline) = io::pipe()?;
        let guard = helper("run-guard").stdin(guards_end).stdout(Stdio::null()).spawn()?;
        let ids = [std::process::id(), guard.id().context("the guard has no process id")?].map(|id| id.to_string());
        // Outside the terminal's process group, a read from the terminal would stop the command.
        let input = if io::stdin().is_terminal() { Stdio::null() } else { Stdio::inherit() };
        let leader = helper("run-exec").args(ids).arg("--").args(command).stdin(input).kill_on_drop(true).spawn()?;
        let id = leader.id().and_then(|id| Pid::from_raw(id.cast_signed())).context("the command has no process id")?;
        Ok(Self { id, leader, guard, _lifeline: lifeline })
    }

    async fn stop(mut self, grace: Duration) -> io::Result<ExitStatus> {
        let _ = kill_process_group(self.id, Signal::TERM);
        let all_gone = async {
            let _ = self.leader.wait().await;
            while test_kill_process_group(self.id).is_ok() {
                sleep(Duration::from_millis(10)).await;
            }
        };
        if timeout(grace, all_gone).await.is_err() {
            let _ = kill_process_group(self.id, Signal::KILL);
        }
        self.guard.kill().await?;
        self.leader.wait().await
    }
}

/// This very program, even after an upgrade has replaced its file, in a process group of its own.
fn helper(subcommand: &str) -> Command {
    let mut helper = Command::new("/proc/self/exe");
    helper.arg0("readygate").arg(subcommand).process_group(0);
    helper
}

/// Runs as a process of its own. Its input ends only if `run` has died, and a command must not go on with no gate.
pub fn guard() -> anyhow::Result<ExitCode> {
    let mut id = String::new();
    io::stdin().read_to_string(&mut id)?;
    if let Some(group) = id.parse().ok().filter(|id| *id > 1).and_then(Pid::from_raw) {
        kill_process_group(group, Signal::KILL)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Tells the guard its process id, and only then becomes the command. If `run` told it, `run` could die in between.
#[derive(Args)]
pub struct Exec {
    run: u32,
    guard: u32,
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Exec {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (program, arguments) = self.command.split_first().context("no command")?;
        let guards_input = format!("/proc/{}/fd/0", self.guard);
        // If `run` lives once this is open, the guard is still reading, and will read on until the command starts.
        let mut guard = File::options().write(true).open(guards_input).context("cannot reach the guard")?;
        ensure!(parent_id() == self.run, "`run` has ended");
        write!(guard, "{}", std::process::id())?;
        let error = std::process::Command::new(program).args(arguments).exec();
        Err(error).with_context(|| format!("cannot start {}", program.display()))
    }
}
