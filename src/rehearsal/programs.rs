//! Runs `pg_dump` and `pg_restore`.

use std::{
    fs,
    path::Path,
    process::{Output, Stdio},
};

use tokio::process::Command;

use super::error::Error;
use crate::postgres::{Address, libpq_variable_names};

const DUMP: &str = "pg_dump";
const RESTORE: &str = "pg_restore";

/// `pg_dump` works in one READ ONLY transaction. A subscription holds another server's password, so it is left out.
pub(super) async fn dump(
    from: &Address,
    part: &str,
    selection: impl Iterator<Item = String>,
    file: &Path,
) -> Result<(), Error> {
    let mut command = logged_in(DUMP, from)?;
    command.args([part, "--format=custom", "--no-sync", "--no-subscriptions", "--lock-wait-timeout=10s"]);
    succeeded(DUMP, output(DUMP, command.args(selection).arg("--file").arg(file)).await?).map(drop)
}

pub(super) struct Restorer<'a> {
    pub(super) into: &'a Address,
    pub(super) is_superuser: bool,
}

impl Restorer<'_> {
    /// It goes on past an object that cannot be made, such as a cloud's own extension or a view of a table that was left
    /// out, and gives what was said of those. The first audit tells whether any build needs one.
    pub(super) async fn restore_schema(&self, file: &Path) -> Result<Option<String>, Error> {
        // A user mapping holds a password, with which a migration on the copy could write to a real foreign server.
        let contents = succeeded(RESTORE, output(RESTORE, Command::new(RESTORE).arg("--list").arg(file)).await?)?;
        let is_user_mapping =
            |entry: &&str| entry.splitn(4, ' ').last().is_some_and(|it| it.starts_with("USER MAPPING "));
        let list = file.with_extension("list");
        fs::write(&list, Vec::from_iter(contents.lines().filter(|entry| !is_user_mapping(entry))).join("\n"))?;

        let mut command = self.command()?;
        command.args(["--no-tablespaces", "--no-security-labels", "--use-list"]).args([&list, file]);
        let Output { status, stderr, .. } = output(RESTORE, &mut command).await?;
        // The first line has the first error, and the last their number. Those between quote definitions.
        let complaint = String::from_utf8_lossy(&stderr);
        let ends = complaint.lines().next().into_iter().chain(complaint.lines().skip(1).last());
        Ok((!status.success()).then(|| Vec::from_iter(ends).join("; ")))
    }

    pub(super) async fn restore_rows(&self, file: &Path) -> Result<(), Error> {
        succeeded(RESTORE, output(RESTORE, self.command()?.arg("--exit-on-error").arg(file)).await?).map(drop)
    }

    fn command(&self) -> Result<Command, Error> {
        // This keeps production's triggers from firing, and its foreign keys from asking for rows that are not copied.
        let options = if self.is_superuser { "-c session_replication_role=replica" } else { "" };
        let mut command = logged_in(RESTORE, self.into)?;
        // The variables say which database that is.
        command.arg(format!("--dbname=options='{options}'"));
        Ok(command)
    }
}

/// The login goes in the program's environment, which other users cannot read.
fn logged_in(program: &str, address: &Address) -> Result<Command, Error> {
    let mut command = Command::new(program);
    for name in libpq_variable_names() {
        command.env_remove(name);
    }
    command.envs(address.libpq_variables()?).arg("--no-password");
    Ok(command)
}

async fn output(program: &'static str, command: &mut Command) -> Result<Output, Error> {
    command.stdin(Stdio::null()).kill_on_drop(true).output().await.map_err(|error| Error::NoProgram { program, error })
}

/// The program's standard output. Of a complaint, only the first lines are kept, since later ones can quote rows.
fn succeeded(program: &'static str, Output { status, stdout, stderr }: Output) -> Result<String, Error> {
    if status.success() {
        return Ok(String::from_utf8_lossy(&stdout).into_owned());
    }
    let complaint = String::from_utf8_lossy(&stderr);
    let own_lines = complaint.lines().take_while(|line| line.starts_with(program));
    Err(Error::ProgramFailed { program, complaint: Vec::from_iter(own_lines).join("; ") })
}
