//! Columns, with their types and defaults.

use std::collections::{BTreeSet, HashMap};

use tokio_postgres::{Client, Error, Row, types::Type};

use super::{
    fact::{Expression, Fact},
    mentions::{Mention, PG_ATTRDEF},
    query::{letter, oids, rows},
};
use crate::{
    contract::sql::normalise,
    model::{Attribute, Oid, PartKind, ReadError, Value, identifier},
    postgres::text::{AnyText, optional_text, text},
};

/// The rows whose change must cause another reading.
pub(super) const WATCH: &str = include_str!("watch.sql");

const DEFAULTS: &str = "SELECT adrelid, adnum, oid, adbin::text FROM pg_attrdef WHERE adrelid = ANY ($1)";

/// The columns of some relations.
#[derive(Default)]
pub(super) struct Columns {
    /// Each relation's columns, in order.
    by_relation: HashMap<Oid, Vec<Column>>,
    types: HashMap<Form, TypeName>,
}

pub(super) struct Column {
    number: i16,
    name: String,
    form: Form,
    not_null: bool,
    identity: u8,
    generated: u8,
    options: Vec<String>,
    /// Its default's oid and stored form.
    default: Option<(Oid, String)>,
}

/// A type, its modifier and a collation.
type Form = (Oid, i32, Oid);

struct TypeName {
    name: String,
    collation: Option<String>,
    operator_class: Option<Oid>,
    is_domain: bool,
}

impl Column {
    fn of(row: &Row) -> Result<(Oid, Self), Error> {
        let options: Option<Vec<AnyText>> = row.try_get(9)?;
        let column = Self {
            number: row.try_get(1)?,
            name: text(row, 2)?,
            form: (row.try_get(3)?, row.try_get(4)?, row.try_get(5)?),
            not_null: row.try_get(6)?,
            identity: letter(row, 7)?,
            generated: letter(row, 8)?,
            options: options.into_iter().flatten().map(|AnyText(option)| option).collect(),
            default: None,
        };
        Ok((row.try_get(0)?, column))
    }
}

impl Columns {
    pub(super) async fn read(client: &Client, relations: &Vec<Oid>) -> Result<Self, ReadError> {
        let arguments = [oids(relations)];
        let default = |row: &Row| Ok((row.try_get(0)?, row.try_get(1)?, (row.try_get(2)?, row.try_get(3)?)));
        let (columns, defaults): (_, Vec<(Oid, i16, _)>) = tokio::try_join!(
            biased;
            rows(client, "SELECT columns", include_str!("read.sql"), &arguments, Column::of),
            rows(client, "SELECT defaults", DEFAULTS, &arguments, default),
        )?;
        let types = type_names(client, columns.iter().map(|(_, column)| column.form).collect()).await?;
        let mut by_relation = HashMap::<Oid, Vec<Column>>::new();
        for (relation, column) in columns {
            by_relation.entry(relation).or_default().push(column);
        }
        by_relation.values_mut().for_each(|columns| columns.sort_unstable_by_key(|column| column.number));
        for (relation, number, default) in defaults {
            if let Some(column) =
                by_relation.get_mut(&relation).into_iter().flatten().find(|column| column.number == number)
            {
                column.default = Some(default);
            }
        }
        Ok(Self { by_relation, types })
    }

    fn of(&self, relation: Oid) -> &[Column] {
        self.by_relation.get(&relation).map_or(&[], Vec::as_slice)
    }

    fn get(&self, relation: Oid, number: i16) -> Option<&Column> {
        let columns = self.of(relation);
        columns.get(columns.binary_search_by_key(&number, |column| column.number).ok()?)
    }

    /// Each one's number and name, on which the text of an expression on the table depends.
    pub(super) fn names(&self, relation: Oid) -> impl Iterator<Item = (i16, &str)> {
        self.of(relation).iter().map(|column| (column.number, column.name.as_str()))
    }

    /// The names of these columns, as in `a, b`.
    pub(super) fn list(&self, relation: Oid, numbers: &[i16]) -> Option<String> {
        let names = numbers.iter().map(|number| Some(identifier(&self.get(relation, *number)?.name)));
        Some(names.collect::<Option<Vec<_>>>()?.join(", "))
    }

    /// The operator class and the collation that an index takes for a column unasked.
    pub(super) fn index_defaults(&self, relation: Oid, number: i16) -> Option<(Oid, Oid)> {
        let form = self.get(relation, number)?.form;
        Some((self.types.get(&form)?.operator_class?, form.2))
    }

    /// `unvalidated` tells whether a column's NOT NULL has yet to be validated.
    pub(super) fn facts(&self, unvalidated: impl Fn(Oid, i16) -> bool) -> impl Iterator<Item = (Oid, Fact)> {
        let all =
            self.by_relation.iter().flat_map(|(relation, columns)| columns.iter().map(|column| (*relation, column)));
        all.map(move |(relation, column)| {
            (relation, self.fact(column, column.not_null && unvalidated(relation, column.number)))
        })
    }

    fn fact(&self, column: &Column, unvalidated: bool) -> Fact {
        let named = self.types.get(&column.form);
        let word = |letter: u8, words: [(u8, &str); 2]| {
            words.iter().find(|(its, _)| *its == letter).map(|(_, word)| (*word).to_owned())
        };
        let mut options = column.options.clone();
        options.sort_unstable();
        let texts = [
            (Attribute::Type, named.map(|named| named.name.clone())),
            (Attribute::Collation, named.and_then(|named| named.collation.clone())),
            (Attribute::Identity, word(column.identity, [(b'a', "always"), (b'd', "by default")])),
            (Attribute::Generated, word(column.generated, [(b's', "stored"), (b'v', "virtual")])),
        ];
        let others = [
            (Attribute::NotNull, Value::Flag(column.not_null)),
            (Attribute::NotNullUnvalidated, Value::Flag(unvalidated)),
            (Attribute::Options, Value::List(options)),
            (Attribute::OfDomain, Value::Flag(named.is_some_and(|named| named.is_domain))),
        ];
        let texts = texts.into_iter().filter_map(|(attribute, text)| Some((attribute, Value::Text(text?))));
        let expression = column.default.as_ref().map(|(oid, raw)| {
            let attribute = if column.generated == 0 { Attribute::Default } else { Attribute::Sql };
            Expression::new(attribute, Mention::of(PG_ATTRDEF, *oid), raw)
        });
        Fact::part(PartKind::Column, column.name.clone(), texts.chain(others).collect(), expression)
    }
}

async fn type_names(client: &Client, forms: BTreeSet<Form>) -> Result<HashMap<Form, TypeName>, ReadError> {
    let (types, modifiers, collations): (_, Vec<i32>, _) = forms.iter().copied().collect();
    let arguments = [oids(&types), (&modifiers as _, Type::INT4_ARRAY), oids(&collations)];
    let names = rows(client, "SELECT types", include_str!("types.sql"), &arguments, |row| {
        Ok(TypeName {
            name: normalise(&text(row, 0)?),
            collation: optional_text(row, 1)?.as_deref().map(normalise),
            operator_class: row.try_get(2)?,
            is_domain: row.try_get(3)?,
        })
    });
    Ok(forms.into_iter().zip(names.await?).collect())
}
