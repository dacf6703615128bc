//! Profiles: the authority of one kind of replica.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use strum::{Display, EnumString};

use super::sql::{canonical_name, split_last};
use crate::model::{Action, Privilege, SecurableKind};

/// The authority of one kind of replica.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    /// What it must be able to do outside the contracted schemas, and to an extension's objects. It may do more there.
    #[serde(default, deserialize_with = "checked_privileges", skip_serializing_if = "BTreeMap::is_empty")]
    pub needs: Privileges,
    /// The schemas on its `search_path` that are contracted, or hold an extension's type that it uses. They are unquoted.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub search_path: BTreeSet<String>,
    /// The objects on that path that already competed for the name of a contracted one.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub namesakes: BTreeSet<String>,
    /// The tables whose row security does not bind it, by one of its exceptions.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub bypasses: BTreeSet<String>,
    /// The tables that a publication already kept it from changing.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unpublishable: BTreeSet<String>,
    /// The roles that it works as, by SET ROLE. A build names those, so they are the same in every environment.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub switches_to: Vec<Profile>,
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

    /// Whether it has the action on the table, or on any of its columns.
    pub fn may(&self, action: Action, table: &str) -> bool {
        let has = |held: &BTreeSet<Privilege>| held.iter().any(|privilege| privilege.action == action);
        let on_column =
            |(column, held): (&String, _)| has(held) && split_last(column).is_some_and(|(of, _)| of == table);
        self.held(SecurableKind::Table, table).any(|privilege| privilege.action == action)
            || self.privileges.get(&SecurableKind::Column).into_iter().flatten().any(on_column)
    }

    /// The profile itself, and that of each role that it switches to.
    pub fn with_switches(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.switches_to)
    }

    /// Whether it has anything that format 1 cannot record.
    pub(super) fn needs_format_2(&self) -> bool {
        let sets = [&self.search_path, &self.namesakes, &self.bypasses, &self.unpublishable];
        !(self.needs.is_empty() && self.switches_to.is_empty() && sets.into_iter().all(BTreeSet::is_empty))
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

pub(super) fn checked_privileges<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Privileges, D::Error> {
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
