//! Copies production's schema, its roles and the rows of a few tables into the scratch database.

use std::{ffi::OsStr, fs, path::Path, process::Stdio};

use tokio::process::Command;

use super::{error::Error, production::Production, scratch::Scratch};
use crate::{
    model::TableName,
    postgres::{Address, Session, libpq_variable_names},
};

/// Makes the copy, and gives the address at which production's login can log in to it.
pub(super) async fn copy(
    production: &Production,
    scratch: &Scratch,
    audited_roles: &[&str],
    with_rows: &[TableName],
) -> Result<Address, Error> {
    let (from, into, folder) = (production.0.address(), &scratch.address, tempfile::tempdir()?);
    let [schema, rows] = ["schema", "rows"].map(|name| folder.path().join(name));

    // Everything is dumped first, so that a failure to read leaves the scratch server as it was.
    let closed = production.closed_schemas().await?;
    let exclusions = closed.iter().map(|schema| format!("--exclude-schema={}", exactly(schema)));
    dump(from, "--schema-only", exclusions, &schema).await?;
    if !with_rows.is_empty() {
        let tables = with_rows.iter().map(|name| format!("--table={}.{}", exactly(&name.schema), exactly(&name.table)));
        dump(from, "--data-only", tables, &rows).await?;
    }
    let roles = production.roles(audited_roles).await?;

    let ours = scratch.make_roles(&roles).await?;
    for statement in production.database_rights(into.database()).await? {
        scratch.execute(&statement).await?;
    }
    restore(into, &schema).await?;
    if !with_rows.is_empty() {
        restore(into, &rows).await?;
    }
    scratch.populate(production.populated_views().await?).await?;
    let names: Vec<&str> = roles.iter().map(|role| role.name.as_str()).collect();
    for statement in production.settings(into.database(), &names).await? {
        scratch.execute(&statement).await?;
    }

    let role = production.0.login();
    let login = if role == into.user() {
        into.clone()
    } else if ours.contains(&role) {
        into.for_login(role, Some(scratch.set_password(role).await?))
    } else {
        into.for_login(role, None)
    };
    Session::open(&login).await.map_err(|error| Error::CannotLogIn { role: role.to_owned(), error })?;
    Ok(login)
}

/// A pattern of `pg_dump`'s that matches this name alone.
fn exactly(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// `pg_dump` works in one READ ONLY transaction. A subscription holds another server's password, so it is left out.
async fn dump(from: &Address, part: &str, selection: impl Iterator<Item = String>, file: &Path) -> Result<(), Error> {
    let flags = [part, "--format=custom", "--no-sync", "--no-subscriptions", "--lock-wait-timeout=10s", "--file"];
    let selection: Vec<String> = selection.collect();
    let arguments = flags.iter().map(OsStr::new).chain([file.as_os_str()]).chain(selection.iter().map(OsStr::new));
    run("pg_dump", from, arguments).await.map(drop)
}

async fn restore(into: &Address, file: &Path) -> Result<(), Error> {
    // A user mapping holds a password, with which a migration on the copy could write to a real foreign server.
    let contents = run("pg_restore", into, [OsStr::new("--list"), file.as_os_str()]).await?;
    let is_user_mapping = |entry: &&str| entry.splitn(4, ' ').last().is_some_and(|it| it.starts_with("USER MAPPING "));
    let list = file.with_extension("list");
    fs::write(&list, Vec::from_iter(contents.lines().filter(|entry| !is_user_mapping(entry))).join("\n"))?;

    // Without --dbname it would print SQL. The variables say which database that is.
    let flags = [
        "--dbname=application_name=readygate",
        "--exit-on-error",
        "--no-tablespaces",
        "--no-security-labels",
        "--use-list",
    ];
    run("pg_restore", into, flags.iter().map(OsStr::new).chain([list.as_os_str(), file.as_os_str()])).await.map(drop)
}

/// Runs one of PostgreSQL's programs, and gives its output. The login goes in its environment, which other users cannot read.
async fn run(
    program: &'static str,
    address: &Address,
    arguments: impl IntoIterator<Item = &OsStr>,
) -> Result<String, Error> {
    let mut command = Command::new(program);
    for name in libpq_variable_names() {
        command.env_remove(name);
    }
    command
        .envs(address.libpq_variables()?)
        .arg("--no-password")
        .args(arguments)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let output = command.output().await.map_err(|error| Error::NoProgram { program, error })?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
        return Err(Error::ProgramFailed { program, complaint });
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
