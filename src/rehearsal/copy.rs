//! Copies production's schema, its roles and the rows of a few tables into the scratch database.

use serde::Deserialize;

use super::{
    error::Error,
    production::Production,
    programs::{Restorer, dump},
    roles::{ROLES_SQL, Role, Roles, SETTINGS, alter_in, set},
    scratch::Scratch,
};
use crate::{
    model::TableName,
    postgres::{Address, Session},
};

/// A copy that has been made.
pub(super) struct Copy {
    /// The address at which production's login can log in to it.
    pub(super) login: Address,
    /// What `pg_restore` said of the objects that it could not make, if there were any.
    pub(super) omissions: Option<String>,
}

/// A setting that holds in one database, as `NAME=VALUE`.
#[derive(Deserialize)]
struct Setting {
    /// With none, it holds for every role.
    role: Option<String>,
    setting: String,
}

pub(super) async fn copy(
    production: &Production,
    scratch: &Scratch,
    audited_roles: &[&str],
    with_rows: &[TableName],
) -> Result<Copy, Error> {
    let (from, database, folder) = (production.0.address(), scratch.address.database(), tempfile::tempdir()?);
    let [schema, rows] = ["schema", "rows"].map(|name| folder.path().join(name));

    // Everything is dumped first, so that a failure to read leaves the scratch server as it was.
    let closed = production.select(include_str!("sql/closed_tables.sql"), &[]).await?;
    dump(from, "--schema-only", closed.iter().map(|table| format!("--exclude-table={table}")), &schema).await?;
    if !with_rows.is_empty() {
        let pattern = |TableName { schema, table }: &TableName| format!("{}.{}", exactly(schema), exactly(table));
        dump(
            from,
            "--data-only",
            with_rows.iter().map(|name| format!("--table-and-children={}", pattern(name))),
            &rows,
        )
        .await?;
    }
    let audited = serde_json::json!(audited_roles).to_string();
    let wanted: Vec<Role> = production.select_json(ROLES_SQL, &[&audited, SETTINGS]).await?;

    let roles = Roles::make(scratch, &wanted).await?;
    for statement in production.select(include_str!("sql/database_rights.sql"), &[database]).await? {
        scratch.execute(&statement).await?;
    }
    let restorer = Restorer { into: &scratch.address, is_superuser: scratch.is_superuser().await? };
    let omissions = restorer.restore_schema(&schema).await?;
    if !with_rows.is_empty() {
        restorer.restore_rows(&rows).await?;
    }

    // The settings come last, since one of them may make the database read-only.
    let mut statements = Vec::new();
    if restorer.is_superuser {
        statements = production.select(include_str!("sql/unrestorable.sql"), &[]).await?;
    }
    statements.extend(roles.settings_in_copy.iter().cloned());
    let settings: Vec<Setting> = production.select_json(include_str!("sql/settings.sql"), &[SETTINGS]).await?;
    statements.extend(settings.iter().map(|it| set(&alter_in(database, it.role.as_deref()), &it.setting)));
    for statement in statements {
        scratch.execute(&statement).await?;
    }
    Ok(Copy { login: login(scratch, &roles, production.0.login()).await?, omissions })
}

async fn login(scratch: &Scratch, roles: &Roles, role: &str) -> Result<Address, Error> {
    let into = &scratch.address;
    let login = if role == into.user() {
        into.clone()
    } else if roles.is_ours(role) {
        into.for_login(role, Some(scratch.set_password(role).await?))
    } else {
        into.for_login(role, None)
    };
    Session::open(&login)
        .await
        .map_err(|error| Error::CannotLogIn { role: role.to_owned(), why: error.kind.finding() })?;
    Ok(login)
}

/// A pattern of `pg_dump`'s that matches this name alone.
fn exactly(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
