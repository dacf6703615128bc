//! The catalog as the queries return it, and how that becomes a snapshot's.

use std::collections::BTreeMap;

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{
    audit::snapshot::{Authority, Catalog, Route, Scope, Securable, Trouble},
    contract::{
        Attribute, Definition, ObjectKind, PartKind, SecurableKind, Value,
        sql::{normalise, normalise_index, normalise_path, normalise_statistics},
    },
};

/// A row of `objects.sql`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub(super) struct ObjectRow {
    schema: String,
    root_schema: Option<String>,
    kind: ObjectKind,
    name: String,
    part_kind: Option<PartKind>,
    part: Option<String>,
    /// For a row about a partition of the object, and not the object itself.
    leaf: Option<String>,
    attributes: BTreeMap<Attribute, RawValue>,
    pub(super) expression: Option<Expression>,
}

/// As a [`Value`], except that a list has nulls for what is absent.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(untagged)]
enum RawValue {
    Flag(bool),
    Text(String),
    List(Vec<Option<String>>),
}

/// An expression that has yet to be deparsed.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
pub(super) struct Expression {
    attribute: Attribute,
    pub(super) catalog: u32,
    pub(super) oid: u32,
    /// Changes exactly when the text can.
    pub(super) key: String,
}

/// The attributes that come from deparsing one [`Expression`].
pub(super) type Deparsed = Vec<(Attribute, Value)>;

impl ObjectRow {
    /// An order that does not depend on the query's plan.
    pub(super) fn identity(&self) -> impl Ord + '_ {
        (&self.name, self.kind, &self.leaf, self.part_kind, &self.part)
    }

    /// Normalises what `deparse.sql` gave for this row.
    pub(super) fn deparsed(&self, text: Option<&str>, with_check: Option<&str>) -> Deparsed {
        let canonical = |attribute, text| match (attribute, self.part_kind) {
            (Attribute::Body, _) => hex::encode(Sha256::digest(normalise(text))),
            (_, Some(PartKind::Index | PartKind::Constraint)) => normalise_index(text),
            _ if self.kind == ObjectKind::Statistics => normalise_statistics(text),
            _ => normalise(text),
        };
        let first = self.expression.as_ref().map(|expression| expression.attribute).zip(text);
        let texts = first.into_iter().chain(with_check.map(|text| (Attribute::WithCheck, text)));
        texts.map(|(attribute, text)| (attribute, Value::Text(canonical(attribute, text)))).collect()
    }

    fn definition(&self) -> Definition {
        use Attribute::*;
        let value = |attribute: Attribute, raw: &RawValue| {
            let is_sql = matches!(
                attribute,
                Type | Arguments
                    | Returns
                    | Collation
                    | Default
                    | Inherits
                    | InheritedBy
                    | PartitionOf
                    | OwnedBy
                    | Properties
            );
            let text = |text: &String| match text.strip_prefix("search_path=") {
                Some(path) if attribute == Options => format!("search_path={}", normalise_path(path)),
                _ if is_sql => normalise(text),
                _ => text.clone(),
            };
            match raw {
                RawValue::Flag(flag) => Value::Flag(*flag),
                RawValue::Text(one) => Value::Text(text(one)),
                RawValue::List(many) => Value::List(many.iter().flatten().map(text).collect()),
            }
        };
        let attributes = self.attributes.iter().map(|(attribute, raw)| (*attribute, Some(value(*attribute, raw))));
        attributes.collect::<BTreeMap<_, _>>().into()
    }
}

/// One snapshot of the catalog, without expressions.
pub(super) struct CatalogRows {
    pub(super) objects: Vec<ObjectRow>,
    pub(super) authority: Authority,
}

impl CatalogRows {
    /// Whether this reading is not torn, given the one before. Names are looked up outside the
    /// snapshot: an object's must be the same twice, and one that was dropped meanwhile is a number.
    /// Partitions, grants and other schemas may never stop changing, and need no such check.
    pub(super) fn agrees_with(&self, earlier: &Self) -> bool {
        let [ours, theirs] = [self, earlier].map(|rows| rows.objects.iter().filter(|row| row.leaf.is_none()));
        let was_dropped = |securable: &Securable| {
            !matches!(securable.route, Route::Partition { .. }) && securable.name.parse::<u32>().is_ok()
        };
        ours.eq(theirs) && !self.authority.securables.iter().any(was_dropped)
    }

    /// `unread` is why `deparsed` may know nothing of some expression.
    pub(super) fn into_catalog<'a>(
        self,
        scope: &Scope,
        deparsed: impl Fn(&Expression) -> Option<&'a Deparsed>,
        unread: &Trouble,
    ) -> Catalog {
        let mut catalog = Catalog { schemas: BTreeMap::new(), authority: self.authority };
        for securable in &mut catalog.authority.securables {
            securable.name = normalise(&securable.name);
            if let Route::Partition { root, .. } = &mut securable.route {
                *root = normalise(root);
            }
            let name = securable
                .schema
                .as_ref()
                .filter(|name| securable.kind == Some(SecurableKind::Schema) && scope.schemas.contains(*name));
            catalog.schemas.extend(name.map(|name| (name.clone(), Default::default())));
        }
        for row in self.objects {
            let mut definition = row.definition();
            let schema = catalog.schemas.entry(row.schema).or_default();
            let text = row.expression.as_ref().map(&deparsed);
            definition.0.extend(text.flatten().into_iter().flatten().cloned());
            let name = normalise(&row.name);
            if let Some(leaf) = row.leaf {
                let leaf = schema.leaves.entry(name).or_default().entry(normalise(&leaf)).or_default();
                leaf.unread |= text == Some(None);
                leaf.own.extend(text.flatten().map(|_| definition));
                continue;
            }
            if text == Some(None) {
                schema.unread = Some(unread.clone());
            }
            schema.partitions.extend(row.root_schema.map(|root_schema| (name.clone(), root_schema)));
            let object = schema.objects.entry(row.kind).or_default().entry(name).or_default();
            match row.part_kind.zip(row.part) {
                Some((kind, part)) => drop(object.parts.entry(kind).or_default().insert(part, definition)),
                None => object.definition = definition,
            }
        }
        catalog
    }
}
