//! What is so of an object, of a part of it, or of one of its partitions, before any text is deparsed.

use sha2::{Digest, Sha256};

use super::mentions::{Mention, PG_POLICY, PG_PROC, PG_REWRITE};
use crate::model::{Attribute, Definition, PartKind};

/// Changes exactly when a text can. It never rests on `xmin`, which VACUUM FULL moves just when a table is locked.
pub(super) type TextKey = [u8; 32];

pub(super) struct Fact {
    pub(super) part_kind: Option<PartKind>,
    pub(super) part: Option<String>,
    pub(super) definition: Definition,
    pub(super) expression: Option<Expression>,
    /// The catalog rows, besides its expression's, whose dependencies it names.
    pub(super) sources: Vec<Mention>,
    /// What it names.
    pub(super) mentions: Vec<Mention>,
}

/// An attribute that has yet to be deparsed.
pub(super) struct Expression {
    pub(super) attribute: Attribute,
    pub(super) source: Mention,
    /// At first, a digest of its stored form alone.
    pub(super) key: TextKey,
    /// For a query, a digest of all the columns of what it selects from. These seldom change its text, so they are
    /// no part of the key, and the old text can stand while a lock prevents printing it again.
    pub(super) columns: TextKey,
}

impl Fact {
    pub(super) fn part(kind: PartKind, name: String, definition: Definition, expression: Option<Expression>) -> Self {
        let (sources, mentions) = Default::default();
        Self { part_kind: Some(kind), part: Some(name), definition, expression, sources, mentions }
    }

    /// The catalog rows whose dependencies it names.
    pub(super) fn all_sources(&self) -> impl Iterator<Item = Mention> {
        self.sources.iter().copied().chain(self.expression.as_ref().map(|expression| expression.source))
    }
}

impl Expression {
    pub(super) fn new(attribute: Attribute, source: Mention, raw: impl AsRef<[u8]>) -> Self {
        Self { attribute, source, key: Sha256::digest(raw).into(), columns: TextKey::default() }
    }

    /// Whether it can hold a query, as a view, a rule, a policy or a function's body can. Printing a query keeps a lock on
    /// each relation in it until the transaction ends, and its text can depend on columns that it does not use.
    pub(super) fn is_query(&self) -> bool {
        matches!(self.source.catalog, PG_REWRITE | PG_POLICY | PG_PROC)
    }
}
