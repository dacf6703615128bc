//! Indexes. Deparsing one opens it and locks its table, so the plainest kind, which is most, is spelled out here.

use std::collections::HashSet;

use tokio_postgres::{Client, Error, Row};

use super::{
    columns::Columns,
    fact::{Expression, Fact},
    mentions::{Mention, PG_CLASS},
    query::{oids, rows},
};
use crate::model::{Attribute, Oid, PartKind, ReadError, Value};
use crate::postgres::text::{optional_text, text};

/// The rows whose change must cause another reading.
pub(super) const WATCH: &str = include_str!("watch.sql");

pub(super) struct Index {
    pub(super) oid: Oid,
    pub(super) valid: bool,
    name: String,
    shape: Shape,
}

/// All that its text depends on, but for names.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Shape {
    relation: Oid,
    unique: bool,
    columns: Vec<i16>,
    operator_classes: Vec<Oid>,
    collations: Vec<Oid>,
    features: Option<String>,
}

pub(super) async fn read(client: &Client, relations: &Vec<Oid>) -> Result<Vec<Index>, ReadError> {
    rows(client, "SELECT indexes", include_str!("read.sql"), &[oids(relations)], Index::of).await
}

/// A fact for each index, except those that are `part_of_a_key`.
pub(super) fn facts(indexes: &[Index], columns: &Columns, part_of_a_key: &HashSet<Oid>) -> Vec<(Oid, Fact)> {
    // REINDEX CONCURRENTLY shows an invalid twin of a valid index, and leaves it behind if it fails.
    let is_twin = |index: &Index| {
        let stem = || index.name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        !index.valid
            && (stem().ends_with("_ccnew") || stem().ends_with("_ccold"))
            && indexes.iter().any(|other| other.valid && other.shape == index.shape)
    };
    let listed = indexes.iter().filter(|index| !part_of_a_key.contains(&index.oid) && !is_twin(index));
    listed.map(|index| (index.shape.relation, index.fact(columns))).collect()
}

impl Index {
    fn of(row: &Row) -> Result<Self, Error> {
        let shape = Shape {
            relation: row.try_get(0)?,
            unique: row.try_get(3)?,
            columns: row.try_get(5)?,
            operator_classes: row.try_get(6)?,
            collations: row.try_get(7)?,
            features: optional_text(row, 8)?,
        };
        Ok(Self { oid: row.try_get(1)?, name: text(row, 2)?, valid: row.try_get(4)?, shape })
    }

    fn fact(&self, columns: &Columns) -> Fact {
        let Shape { unique, columns: numbers, operator_classes, collations, features, .. } = &self.shape;
        let plain = self.shape.plain_text(columns);
        // The key holds no oid of the index's own, which REINDEX changes just when the table is locked.
        let expression = plain.is_none().then(|| {
            let raw = format!("{:?}", (unique, numbers, operator_classes, collations, features));
            Expression::new(Attribute::Sql, Mention::of(PG_CLASS, self.oid), raw)
        });
        let flags = [(Attribute::Unique, Value::Flag(*unique)), (Attribute::Invalid, Value::Flag(!self.valid))];
        let definition = flags.into_iter().chain(plain.map(|text| (Attribute::Sql, Value::Text(text)))).collect();
        Fact::part(PartKind::Index, self.name.clone(), definition, expression)
    }
}

impl Shape {
    /// Its text as it would be deparsed and normalised, if it is of the plainest kind.
    fn plain_text(&self, columns: &Columns) -> Option<String> {
        let chosen = self.operator_classes.iter().copied().zip(self.collations.iter().copied()).map(Some);
        let all_default = chosen.eq(self.columns.iter().map(|number| columns.index_defaults(self.relation, *number)));
        let list = (self.features.is_none() && all_default).then(|| columns.list(self.relation, &self.columns))??;
        Some(format!("USING btree({list})"))
    }
}
