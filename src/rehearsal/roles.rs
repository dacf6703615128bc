//! Gives the scratch server production's roles. They belong to the whole server, and outlast each copy.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{error::Error, scratch::Scratch};
use crate::model::{identifier, literal};

/// The comment on a role that a rehearsal made. A later one may change or drop such a role, and leaves any other alone.
const OURS: &str = "Made by readygate rehearse";

/// The settings that bear on a verdict, as a JSON list. Others can hold secrets, or name what the scratch server lacks.
pub(super) const SETTINGS: &str =
    r#"["search_path", "role", "row_security", "session_replication_role", "default_transaction_read_only"]"#;

pub(super) const ROLES_SQL: &str = include_str!("sql/roles.sql");

/// A role of either server. It has no password.
#[derive(Deserialize)]
pub(super) struct Role {
    name: String,
    is_audited: bool,
    /// The options of ALTER ROLE.
    attributes: String,
    /// A GRANT for each group that it is in.
    memberships: BTreeSet<String>,
    /// Its settings for every database, each as `NAME=VALUE`.
    settings: BTreeSet<String>,
}

/// The scratch server's roles, once it has production's.
pub(super) struct Roles {
    /// Those that a rehearsal made, and that this one has made like production's.
    ours: BTreeSet<String>,
    /// The statements that give the others production's settings, in the copy alone.
    pub(super) settings_in_copy: Vec<String>,
}

impl Roles {
    /// It has changed nothing if it refuses a role that is in the way.
    pub(super) async fn make(scratch: &Scratch, wanted: &[Role]) -> Result<Self, Error> {
        let present: Vec<Role> = scratch.select_json(ROLES_SQL, &["[]", SETTINGS]).await?;
        let present: BTreeMap<&str, &Role> = present.iter().map(|role| (role.name.as_str(), role)).collect();
        let sql =
            "SELECT rolname::text FROM pg_catalog.pg_roles WHERE pg_catalog.shobj_description(oid, 'pg_authid') = $1";
        let made_before = scratch.select(sql, &[OURS]).await?;
        let (ours, others): (Vec<&Role>, Vec<&Role>) =
            wanted.iter().partition(|role| !present.contains_key(&*role.name) || made_before.contains(&role.name));
        // A migration would do something else to such a role than to production's.
        if let Some(role) = others.iter().find(|role| role.is_audited && !role.is_like(present[&*role.name])) {
            return Err(Error::RoleDiffers(role.name.clone()));
        }

        for name in made_before.iter().filter(|name| wanted.iter().all(|role| role.name != **name)) {
            // An earlier migration made it, and will again. It stays if an earlier copy still uses it.
            let _ = scratch.execute(&format!("DROP ROLE {}", identifier(name))).await;
        }
        for role in &ours {
            if present.contains_key(&*role.name) {
                leave_groups(scratch, &role.name).await?;
            } else {
                scratch.execute(&format!("CREATE ROLE {}; {}", identifier(&role.name), mark(&role.name))).await?;
            }
            let alter = format!("ALTER ROLE {}", identifier(&role.name));
            scratch.execute(&format!("{alter} {}; {alter} RESET ALL", role.attributes)).await?;
        }
        // These can name other roles, so they wait until all exist.
        for role in &ours {
            let alter = format!("ALTER ROLE {}", identifier(&role.name));
            for statement in role.memberships.iter().cloned().chain(role.settings.iter().map(|it| set(&alter, it))) {
                scratch.execute(&statement).await?;
            }
        }

        let mut settings_in_copy = Vec::new();
        for role in others.iter().filter(|role| role.settings != present[&*role.name].settings) {
            let alter = alter_in(scratch.address.database(), Some(&role.name));
            settings_in_copy.extend(role.settings.iter().map(|setting| set(&alter, setting)));
        }
        Ok(Self { ours: ours.into_iter().map(|role| role.name.clone()).collect(), settings_in_copy })
    }

    pub(super) fn is_ours(&self, name: &str) -> bool {
        self.ours.contains(name)
    }
}

impl Role {
    fn is_like(&self, other: &Self) -> bool {
        (&self.attributes, &self.memberships, &self.settings)
            == (&other.attributes, &other.memberships, &other.settings)
    }
}

/// The name of every role on the scratch server.
pub(super) async fn names(scratch: &Scratch) -> Result<Vec<String>, Error> {
    scratch.select("SELECT rolname::text FROM pg_catalog.pg_roles", &[]).await
}

/// Marks the roles that the migration has made, so that the next rehearsal can drop them.
pub(super) async fn mark_new(scratch: &Scratch, before: &[String]) -> Result<(), Error> {
    for name in names(scratch).await?.iter().filter(|name| !before.contains(name)) {
        scratch.execute(&mark(name)).await?;
    }
    Ok(())
}

fn mark(role: &str) -> String {
    format!("COMMENT ON ROLE {} IS {}", identifier(role), literal(OURS))
}

async fn leave_groups(scratch: &Scratch, role: &str) -> Result<(), Error> {
    let sql = "SELECT format('REVOKE %s FROM %I GRANTED BY %s CASCADE', roleid::regrole, rolname, grantor::regrole) \
               FROM pg_catalog.pg_auth_members JOIN pg_catalog.pg_roles r ON r.oid = member WHERE rolname = $1";
    for statement in scratch.select(sql, &[role]).await? {
        scratch.execute(&statement).await?;
    }
    Ok(())
}

/// The start of a statement that changes a setting in one database, for one role or for all.
pub(super) fn alter_in(database: &str, role: Option<&str>) -> String {
    match role {
        Some(role) => format!("ALTER ROLE {} IN DATABASE {}", identifier(role), identifier(database)),
        None => format!("ALTER DATABASE {}", identifier(database)),
    }
}

/// Completes such a statement with a `NAME=VALUE`, whose name is one of [`SETTINGS`].
pub(super) fn set(alter: &str, setting: &str) -> String {
    match setting.split_once('=').unwrap_or((setting, "")) {
        // A path that was given as one literal would be taken for one schema.
        ("search_path", path) => {
            format!(
                "SELECT pg_catalog.set_config('search_path', {}, true); {alter} SET search_path FROM CURRENT",
                literal(path)
            )
        }
        (name, value) => format!("{alter} SET {} = {}", identifier(name), literal(value)),
    }
}
