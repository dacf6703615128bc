//! A child process and all that it starts, whatever process group or session they move to.

use std::{
    collections::HashMap,
    fs,
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Command, ExitCode, ExitStatus},
    time::Duration,
};

use anyhow::{Context, ensure};
use rustix::{
    io::Errno,
    process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, set_child_subreaper, wait},
};
use tokio::time::sleep;

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Every descendant of this process but those that it had before. It must start no other child meanwhile.
pub struct Descendants {
    child: Pid,
    child_status: Option<ExitStatus>,
    /// Inherited across `exec`, as when a shell pipes this process's output through `tee`.
    bystanders: Vec<Pid>,
}

struct Process {
    id: Pid,
    group: i32,
}

impl Descendants {
    pub fn of(command: &mut Command) -> anyhow::Result<Self> {
        // The /proc of another PID namespace would have the wrong processes signalled.
        let is_ours = fs::read_link("/proc/self").is_ok_and(|id| id == Path::new(&std::process::id().to_string()));
        ensure!(is_ours, "/proc is not mounted for this process");
        // Orphans now become this process's children, so none can leave the tree.
        set_child_subreaper(Some(getpid()))?;
        let bystanders = list(&[])?.iter().map(|process| process.id).collect();
        Ok(Self { child: Pid::from_child(&command.spawn()?), child_status: None, bystanders })
    }

    pub fn child(&self) -> Pid {
        self.child
    }

    /// How the child ended, once it has been reaped.
    pub fn child_status(&self) -> Option<ExitStatus> {
        self.child_status
    }

    /// Collects those that have ended. True if this process has no child left.
    pub fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((id, status))) if id == self.child => {
                    self.child_status.get_or_insert(ExitStatus::from_raw(status.as_raw()));
                }
                Ok(Some(_)) => {}
                none => return matches!(none, Err(Errno::CHILD)),
            }
        }
    }

    /// Sends SIGTERM to each, once. If they cannot be listed, [`Self::kill`] will say so.
    pub fn terminate(&self) {
        let (in_group, elsewhere): (Vec<Process>, Vec<Process>) = list(&self.bystanders)
            .unwrap_or_default()
            .into_iter()
            .partition(|process| process.group == self.child.as_raw_pid());
        // A signal to the group also reaches a process that has been forked since the list was made.
        if !in_group.is_empty() {
            let _ = kill_process_group(self.child, Signal::TERM);
        }
        for process in elsewhere {
            let _ = kill_process(process.id, Signal::TERM);
        }
    }

    /// Resolves when the child has ended, whatever it has left behind.
    pub async fn child_ended(&mut self) -> ExitStatus {
        loop {
            self.reap();
            if let Some(status) = self.child_status {
                return status;
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Resolves when none is left.
    pub async fn gone(&mut self) {
        while !self.reap() {
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Sends SIGKILL until none is left, since one may fork just before it is hit.
    pub async fn kill(&mut self) -> anyhow::Result<()> {
        while !self.reap() {
            let all = list(&self.bystanders).context("cannot list the command's processes")?;
            if all.is_empty() && !self.bystanders.is_empty() {
                break;
            }
            let refused =
                all.iter().filter(|process| kill_process(process.id, Signal::KILL) == Err(Errno::PERM)).count();
            ensure!(
                refused == 0 || refused < all.len(),
                "the command left {refused} processes of another user, which cannot be stopped"
            );
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }
}

/// The descendants of this process, parents first, less the `bystanders` and theirs.
fn list(bystanders: &[Pid]) -> std::io::Result<Vec<Process>> {
    let mut by_parent = HashMap::<i32, Vec<Process>>::new();
    for entry in fs::read_dir("/proc")?.flatten() {
        // Most entries that give nothing are not processes, and the rest have just ended.
        if let Some((parent, process)) = fs::read(entry.path().join("stat")).ok().and_then(|stat| parse(&stat))
            && !bystanders.contains(&process.id)
        {
            by_parent.entry(parent).or_default().push(process);
        }
    }
    let mut all = by_parent.remove(&getpid().as_raw_pid()).unwrap_or_default();
    let mut next = 0;
    while let Some(parent) = all.get(next) {
        all.extend(by_parent.remove(&parent.id.as_raw_pid()).unwrap_or_default());
        next += 1;
    }
    Ok(all)
}

/// A process and its parent, from `PID (NAME) STATE PARENT GROUP ...`. The name may hold any bytes, brackets too.
fn parse(stat: &[u8]) -> Option<(i32, Process)> {
    let stat = String::from_utf8_lossy(stat);
    let id = Pid::from_raw(stat.split(' ').next()?.parse().ok()?)?;
    let mut numbers = stat.rsplit_once(") ")?.1.split(' ').skip(1).map(str::parse);
    Some((numbers.next()?.ok()?, Process { id, group: numbers.next()?.ok()? }))
}

/// The exit status of a process, as a shell reports it.
pub fn shell_status(status: ExitStatus) -> u8 {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}

/// The same, for this process to end with.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    shell_status(status).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_a_parent() {
        let (parent, process) = parse(b"42 (a\xff) S 1 1 (b) S 7 9 9 0 -1 4194304").unwrap();
        assert_eq!((process.id.as_raw_pid(), parent, process.group), (42, 7, 9));
    }
}
