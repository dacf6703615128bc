//! Profiles: the exact authority of one kind of replica.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use strum::{Display, EnumString};

use super::{object::named, sql};

/// The exact authority of one kind of replica.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The role that it was captured from, which plays it unless told otherwise.
    pub role: String,
    /// Powers that are otherwise refused, and that this application truly needs.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub exceptions: BTreeSet<Exception>,
    /// All that the role may do, by whatever route.
    #[serde(default, deserialize_with = "checked_privileges")]
    pub privileges: Privileges,
}

named! {
    /// A power that a profile must name to have. `Ownership` includes creating in the schemas.
    Exception { Ownership, Bypassrls }
}

impl Profile {
    /// What it has on one thing.
    pub fn held(&self, kind: SecurableKind, name: &str) -> impl Iterator<Item = &Privilege> + use<'_> {
        self.privileges.get(&kind).and_then(|named| named.get(name)).into_iter().flatten()
    }
}

/// Privileges by the kind, then the name, of what they are on.
pub type Privileges = BTreeMap<SecurableKind, BTreeMap<String, BTreeSet<Privilege>>>;

named! {
    /// What a privilege can be on. A view is a table here, as it is to GRANT.
    SecurableKind {
        Database, Schema, Table, Column, Sequence, Routine, Type, Policy, Parameter, ForeignServer, ForeignDataWrapper,
        Role,
    }
}

/// What a privilege allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, Deserialize)]
#[strum(serialize_all = "UPPERCASE")]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs, reason = "these are PostgreSQL's own terms")]
pub enum Action {
    Select,
    Insert,
    Update,
    Delete,
    Truncate,
    References,
    Trigger,
    Maintain,
    Usage,
    Create,
    Connect,
    Execute,
    Set,
    #[strum(serialize = "ALTER SYSTEM")]
    #[serde(rename = "ALTER SYSTEM")]
    AlterSystem,
    /// Belongs to one of PostgreSQL's predefined roles.
    Member,
    /// Is among the roles that a row security policy names.
    Applies,
}

impl Action {
    /// What GRANT ALL gives on a table, on every major.
    pub const ON_TABLES: [Self; 7] =
        [Self::Select, Self::Insert, Self::Update, Self::Delete, Self::Truncate, Self::References, Self::Trigger];
}

/// An action, and whether the role may pass it on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Privilege {
    /// What it allows.
    pub action: Action,
    /// Held WITH GRANT OPTION.
    pub grantable: bool,
}

const GRANT_OPTION: &str = " WITH GRANT OPTION";

impl fmt::Display for Privilege {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.action, if self.grantable { GRANT_OPTION } else { "" })
    }
}

impl From<Privilege> for String {
    fn from(privilege: Privilege) -> Self {
        privilege.to_string()
    }
}

impl TryFrom<String> for Privilege {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let action = text.strip_suffix(GRANT_OPTION);
        let parsed = action.unwrap_or(&text).parse().map_err(|_| format!("unknown privilege `{text}`"))?;
        Ok(Self { action: parsed, grantable: action.is_some() })
    }
}

/// These names go into the SQL that `grants` prints, so each must be a name and nothing more.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct SecurableName(String);

impl TryFrom<String> for SecurableName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        sql::canonical_name(&text).map(Self).ok_or_else(|| format!("`{text}` is not an SQL name"))
    }
}

fn checked_privileges<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Privileges, D::Error> {
    let written = BTreeMap::<SecurableKind, BTreeMap<SecurableName, BTreeSet<Privilege>>>::deserialize(deserializer)?;
    let mut privileges = Privileges::new();
    for (kind, named) in written {
        for (SecurableName(name), held) in named.into_iter().filter(|(_, held)| !held.is_empty()) {
            if held.iter().map(|privilege| privilege.action).collect::<BTreeSet<_>>().len() < held.len() {
                return Err(D::Error::custom(format!("{name} has a privilege both with and without the grant option")));
            }
            privileges.entry(kind).or_default().insert(name, held);
        }
    }
    Ok(privileges)
}
