//! The texts of expressions. Printing one takes locks, so each is kept under a key of all that it depends on.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use super::fact::TextKey;
use crate::model::{Attribute, Oid, ReadError, Value};

/// The attributes that come from deparsing one expression.
#[derive(Clone, PartialEq)]
pub(super) struct Text {
    pub(super) attributes: Arc<[(Attribute, Value)]>,
    /// The expression's digest of columns when it was printed.
    pub(super) columns: TextKey,
}

/// An exclusive lock on a relation, and the transaction that holds or awaits it.
pub(super) type Lock = (Oid, String);

/// The texts that could be had.
#[derive(Default)]
pub(super) struct Texts {
    pub(super) known: HashMap<TextKey, Text>,
    /// Those that were printed for this reading.
    pub(super) printed: HashSet<TextKey>,
    /// Those that were printed for the reading before, if it was not settled, and so may be torn.
    pub(super) unsettled: Arc<HashSet<TextKey>>,
    /// What stood in the way of any others. With none, they were dropped while they were being printed.
    pub(super) obstacle: Option<ReadError>,
    /// The locks that have been waited for in vain. PostgreSQL logs each such wait as an error, so none is repeated.
    pub(super) waited_for: BTreeSet<Lock>,
}
