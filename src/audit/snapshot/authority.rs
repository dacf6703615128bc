//! Roles, grants and settings: enough to work out any role's authority without asking again.

use std::sync::Arc;

use serde::Deserialize;
use strum::Display;

use crate::contract::{Action, SecurableKind};

/// A role's identity within one cluster.
pub type Oid = u32;

/// The grantee that stands for every role.
pub const PUBLIC: Oid = 0;

/// Who may do what.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct Authority {
    /// Every role of the cluster.
    pub roles: Vec<Role>,
    /// Whether the database takes connections at all.
    pub database_open: bool,
    /// The most specific first.
    pub settings: Vec<SettingRule>,
    /// Everything that is, or leads into, the scope.
    #[serde(skip)]
    pub securables: Vec<Securable>,
}

/// A role.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Role {
    /// Its identity.
    pub oid: Oid,
    /// Unquoted.
    pub name: String,
    /// Such as `SUPERUSER`.
    pub attributes: Vec<String>,
    /// Why it cannot log in, in words.
    pub login_obstacles: Vec<String>,
    /// Those that carry INHERIT, SET or ADMIN.
    pub memberships: Vec<Membership>,
}

/// A role's place in a group.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Membership {
    /// The group.
    pub group: Oid,
    /// Whether the group's privileges apply without SET ROLE.
    pub inherit: bool,
    /// Whether the member can give the group to others.
    pub admin: bool,
}

/// The settings that bear on readiness.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "these are PostgreSQL's own terms")]
pub enum Setting {
    DefaultTransactionReadOnly,
    SessionReplicationRole,
    SynchronousCommit,
    Role,
}

/// An `ALTER ROLE ... SET` or `ALTER DATABASE ... SET` that applies in this database.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct SettingRule {
    /// [`PUBLIC`] if it is for every role.
    pub role: Oid,
    /// Which.
    pub setting: Setting,
    /// As it was typed.
    pub value: String,
}

/// Something that can be owned or granted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Securable {
    /// For a column, its table's name.
    #[serde(skip)]
    pub name: String,
    /// Why it matters.
    #[serde(flatten)]
    pub route: Route,
    /// `None` for a thing that has an owner but no grants, whose name then starts with its kind.
    pub kind: Option<SecurableKind>,
    /// Unquoted.
    pub column: Option<String>,
    /// Unquoted. For a way in, a schema from which it can be reached.
    pub schema: Option<String>,
    /// `None` where owning it is not in question.
    pub owner: Option<Oid>,
    /// With the defaults spelled out.
    pub grants: Arc<[Grant]>,
}

/// Why a securable matters to a contract.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(tag = "route", rename_all = "snake_case")]
pub enum Route {
    /// It matters if its schema is contracted.
    Direct,
    /// It is a partition, which may grant no more than the table at its root.
    Partition {
        /// That table.
        root: String,
        /// That table's schema.
        root_schema: String,
    },
    /// It is a view, a table with rules or an inheritance parent, and so reaches into a schema.
    Door {
        /// That schema.
        reaches: String,
    },
    /// A foreign key carries its deletes or updates into a schema.
    Cascade {
        /// That schema.
        reaches: String,
    },
    /// It runs as its owner: a SECURITY DEFINER function, or a view that calls one.
    Definer,
    /// It concerns the whole database or server.
    ServerWide,
}

/// One entry of an access list.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Grant {
    /// To whom.
    pub grantee: Oid,
    /// What.
    pub action: Action,
    /// WITH GRANT OPTION.
    pub grantable: bool,
}

impl Authority {
    /// The role of this name.
    pub fn role(&self, name: &str) -> Option<&Role> {
        self.roles.iter().find(|role| role.name == name)
    }

    /// The rule that sets `setting` when `role` logs in, if any does.
    pub fn rule(&self, role: Oid, setting: Setting) -> Option<&SettingRule> {
        self.settings.iter().find(|rule| rule.setting == setting && [role, PUBLIC].contains(&rule.role))
    }
}
