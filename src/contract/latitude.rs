//! The ways in which a contract lets a database differ from its objects. Each is opted into, and reviewed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::{Attribute, Contract, Definition, Difference, Item, ObjectKind, sql::split_last};

/// An older build that may run on this schema.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Served {
    /// Its `NAME@VERSION`.
    pub contract: String,
    /// Its digest. The proof holds for that content only.
    pub digest: String,
    /// The breaking changes that were accepted, by name.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub accepted: BTreeSet<String>,
}

/// One other form that one item may have.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alternative {
    /// Its label, such as `column app.users.id`.
    pub item: String,
    /// The label that it has instead. One of the two must be there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub named: Option<String>,
    /// Its other definition, or `None` if it may be absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub may_be: Option<Definition>,
}

impl Contract {
    /// Whether a pattern covers the item, its object, or the table that owns it as a sequence.
    pub fn ignores(&self, item: Item, definition: Option<&Definition>) -> bool {
        let matches = |item: Item| self.ignore.iter().any(|pattern| WildMatch::new(pattern).matches(&item.to_string()));
        let owner = || split_last(definition?.text(Attribute::OwnedBy));
        !self.ignore.is_empty()
            && (matches(item)
                || matches(item.whole())
                || owner().is_some_and(|(name, _)| matches(Item { kind: ObjectKind::Table, name: &name, part: None })))
    }

    /// Whether an alternative covers `difference`. `all` is needed because a rename is two differences.
    /// They may be differences from an older contract, to which the item's usual name is unknown.
    pub fn has_alternative(&self, difference: &Difference, all: &[Difference], from_older: bool) -> bool {
        if self.alternatives.is_empty() {
            return false;
        }
        let label = difference.item.to_string();
        let is_found = |label: &str, found: Option<&Definition>| {
            all.iter().any(|other| other.found == found && other.item.to_string() == label)
        };
        let is_unmentioned = |label: &str| !all.iter().any(|other| other.item.to_string() == label);
        self.alternatives.iter().any(|Alternative { item, named, may_be }| match named {
            None => *item == label && may_be.as_ref() == difference.found,
            Some(named) => {
                [item, named].contains(&&label)
                    && (is_found(item, None) || (from_older && is_unmentioned(item)))
                    && is_found(named, may_be.as_ref())
            }
        })
    }

    /// Whether an alternative concerns the object or part of this name, whatever its kind.
    pub fn has_alternative_for(&self, name: &str) -> bool {
        let mut labels =
            self.alternatives.iter().flat_map(|alternative| alternative.named.iter().chain([&alternative.item]));
        labels.any(|label| label.strip_suffix(name).is_some_and(|kind| kind.ends_with(' ')))
    }

    /// Whether it records that the contract with this id and digest may run on its schema.
    pub fn is_successor_of(&self, id: &str, digest: &str) -> bool {
        self.serves.iter().any(|served| served.contract == id && served.digest == digest)
    }
}
