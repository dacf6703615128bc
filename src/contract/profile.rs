//! Profiles: the exact authority of one kind of replica.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use strum::{Display, EnumString};

use super::sql::canonical_name;
use crate::model::{Privilege, SecurableKind};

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

/// A power that a profile must name to have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Exception {
    /// Owning objects in the contracted schemas, and creating them there.
    Ownership,
    /// The role attribute of this name.
    Bypassrls,
}

impl Profile {
    /// What it has on one thing.
    pub fn held(&self, kind: SecurableKind, name: &str) -> impl Iterator<Item = &Privilege> + use<'_> {
        self.privileges.get(&kind).and_then(|named| named.get(name)).into_iter().flatten()
    }
}

/// Privileges by the kind, then the name, of what they are on.
pub type Privileges = BTreeMap<SecurableKind, BTreeMap<String, BTreeSet<Privilege>>>;

/// These names go into the SQL that `grants` prints, so each must be a name and nothing more.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct SecurableName(String);

impl TryFrom<String> for SecurableName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        canonical_name(&text).map(Self).ok_or_else(|| format!("`{text}` is not an SQL name"))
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
