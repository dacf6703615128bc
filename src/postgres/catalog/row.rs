//! Decodes the rows that `relations`, `objects` and `partitions` read, which have one shape.
//!
//! Each is about an object or one part of it. A fact that has PostgreSQL's default is null or false. Expressions
//! need locks to be deparsed, so a row says only which attribute has one, where it is, and a digest of its stored form.

use std::collections::BTreeMap;

use serde::Deserialize;
use tokio_postgres::{Error, Row};

use super::mentions::Mention;
use crate::{
    contract::sql::{normalise, normalise_path},
    model::{Attribute, Definition, ObjectKind, Oid, PartKind, Partition, Value},
    postgres::text::Json,
};

#[derive(Deserialize)]
pub(super) struct ObjectRow {
    pub(super) schema: String,
    pub(super) kind: ObjectKind,
    pub(super) name: String,
    pub(super) part_kind: Option<PartKind>,
    pub(super) part: Option<String>,
    /// For a partition of a table in another schema, that schema.
    pub(super) root_schema: Option<String>,
    /// The partition's name, in a row about a partition of the object and not the object itself.
    pub(super) partition_name: Option<String>,
    /// Its place in the table, in the first row about it.
    pub(super) partition: Option<Partition>,
    /// The roles that a policy names.
    pub(super) roles: Option<Vec<Oid>>,
    pub(super) deparsed: Option<Attribute>,
    attributes: BTreeMap<Attribute, Option<RawValue>>,
    /// The catalog row that it comes from.
    #[serde(skip)]
    pub(super) source: Option<Mention>,
    /// The relation that it is, or is on.
    #[serde(skip)]
    pub(super) relation: Option<Oid>,
    #[serde(skip)]
    pub(super) raw: Vec<u8>,
}

/// As a [`Value`], except that a list has nulls for what is absent.
#[derive(Deserialize)]
#[serde(untagged)]
enum RawValue {
    Flag(bool),
    Text(String),
    List(Vec<Option<String>>),
}

impl ObjectRow {
    pub(super) fn of(row: &Row) -> Result<Self, Error> {
        let (Json(described), catalog, oid) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
        Ok(Self {
            source: Option::zip(catalog, oid).map(|(catalog, oid)| Mention::of(catalog, oid)),
            relation: row.try_get(3)?,
            raw: row.try_get::<_, Option<_>>(4)?.unwrap_or_default(),
            ..described
        })
    }

    pub(super) fn definition(&self) -> Definition {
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
                    | ChildrenWithoutKeys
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
        self.attributes
            .iter()
            .filter_map(|(attribute, raw)| Some((*attribute, value(*attribute, raw.as_ref()?))))
            .collect()
    }
}
