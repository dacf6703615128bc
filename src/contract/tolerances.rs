//! The ways in which a contract lets a database differ from its objects. Each is opted into, and reviewed.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

use crate::model::{Definition, Item};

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

/// How a contract file names an item, such as `column app.users.id`. Any text is one, though it may name nothing.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ItemLabel(pub(super) String);

impl From<Item<'_>> for ItemLabel {
    fn from(item: Item<'_>) -> Self {
        Self(item.to_string())
    }
}

impl fmt::Display for ItemLabel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl ItemLabel {
    /// Whether it names something with this qualified name, of whatever kind. A label is a kind, a space and a name.
    fn has_name(&self, name: &str) -> bool {
        self.0.strip_suffix(name).is_some_and(|kind| kind.ends_with(' '))
    }
}

/// One other form that one item may have.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alternative {
    /// The item, as the contract's objects have it.
    pub item: ItemLabel,
    /// The label that it has instead. One of the two must be there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub named: Option<ItemLabel>,
    /// Its other definition, or `None` if it may be absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub may_be: Option<Definition>,
}

/// The reviewed ways in which an older database differs from a contract's objects.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alternatives(pub BTreeSet<Alternative>);

impl Alternatives {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one of them concerns the object or part with this qualified name, whatever its kind.
    pub fn concern(&self, name: &str) -> bool {
        let mut labels = self.0.iter().flat_map(|alternative| alternative.named.iter().chain([&alternative.item]));
        labels.any(|label| label.has_name(name))
    }
}
