//! What a contract of format 2 records besides objects: owners' rights, partitions and the versions of extensions.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::profile::{Privileges, checked_privileges};
use crate::model::{Definition, ObjectKind};

/// The rights of each view, definer routine and table with rules, by its kind and qualified name.
pub type Owners = BTreeMap<ObjectKind, BTreeMap<String, OwnerRights>>;

/// The rows that something reaches because it runs as its owner. It does not say who that is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnerRights {
    /// Whether the owner can read and write every table of the contract. PostgreSQL does not record what a routine's
    /// body uses, so any of them may matter.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub every_table: bool,
    /// What the owner must be able to do.
    #[serde(default, deserialize_with = "checked_privileges")]
    pub privileges: Privileges,
    /// Those of the tables whose row security binds the owner, each with the policies that name a role of the owner's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub policies: BTreeMap<String, BTreeSet<String>>,
}

/// What must stay true of a table's partitions, while they come and go. A table that had none has no entry.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Partitions {
    /// Whether the table has a default partition.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub default: bool,
    /// Whether some hash has no partition, as it had none at capture.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gaps: bool,
    /// The triggers and rules that only some partitions have, by partition. Each must keep its own for as long as it is
    /// there, and any other may have them too.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub triggers: BTreeMap<String, BTreeSet<Definition>>,
}

/// Whether one version of an extension comes before another. Versions are free text, so this goes by their numbers.
pub fn is_older_version(one: &str, other: &str) -> bool {
    let numbers = |version: &str| -> Vec<u64> {
        version.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
    };
    numbers(one) < numbers(other)
}
