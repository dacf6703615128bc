//! The constraints of tables. As with indexes, plain keys are spelled out here, and the rest deparsed.

use tokio_postgres::{Client, Error, Row};

use super::{
    columns::Columns,
    fact::{Expression, Fact},
    mentions::{Mention, Names, PG_CLASS, PG_CONSTRAINT},
    query::{letter, names, oids, rows, with},
};
use crate::postgres::text::{optional_text, text};
use crate::{
    contract::sql::split_last,
    model::{Attribute, Oid, PartKind, ReadError, Value},
};

/// The rows whose change must cause another reading.
pub(super) const WATCH: &str = include_str!("watch.sql");

pub(super) struct Constraint {
    pub(super) relation: Oid,
    pub(super) oid: Oid,
    name: String,
    kind: u8,
    /// Whether PostgreSQL made it from another, for a partition.
    derived: bool,
    columns: Vec<i16>,
    index: Oid,
    deferrable: bool,
    deferred: bool,
    referenced: Vec<Mention>,
    on_update: u8,
    on_delete: u8,
    raw: Option<String>,
    /// Whether a trigger that enforces it does not fire.
    unenforced: bool,
}

pub(super) async fn read(
    client: &Client,
    schemas: &Vec<String>,
    relations: &Vec<Oid>,
) -> Result<Vec<Constraint>, ReadError> {
    let sql = with!("sql/links", "constraints/read");
    rows(client, "SELECT constraints", sql, &[names(schemas), oids(relations)], Constraint::of).await
}

impl Constraint {
    fn of(row: &Row) -> Result<Self, Error> {
        let numbers = |column| row.try_get::<_, Option<Vec<i16>>>(column).map(Option::unwrap_or_default);
        let table = row.try_get(9)?;
        let referenced = numbers(10)?.into_iter().map(|number| Mention {
            catalog: PG_CLASS,
            oid: table,
            column: Some(number.into()),
        });
        Ok(Self {
            relation: row.try_get(0)?,
            oid: row.try_get(1)?,
            name: text(row, 2)?,
            kind: letter(row, 3)?,
            derived: row.try_get(4)?,
            columns: numbers(5)?,
            index: row.try_get(6)?,
            deferrable: row.try_get(7)?,
            deferred: row.try_get(8)?,
            referenced: referenced.collect(),
            on_update: letter(row, 11)?,
            on_delete: letter(row, 12)?,
            raw: optional_text(row, 13)?,
            unenforced: row.try_get(14)?,
        })
    }

    /// The index that is part of it.
    pub(super) fn own_index(&self) -> Option<Oid> {
        b"pux".contains(&self.kind).then_some(self.index)
    }

    /// The column, if this is a NOT NULL that has yet to be validated. Its name outlives renames, so only that counts.
    pub(super) fn unvalidated_not_null(&self) -> Option<(Oid, i16)> {
        (self.kind == b'n').then(|| Some((self.relation, *self.columns.first()?)))?
    }

    /// Whether it is a part of its table in its own right.
    pub(super) fn is_listed(&self) -> bool {
        !self.derived && self.kind != b'n'
    }

    /// The columns that a foreign key refers to.
    pub(super) fn mentions(&self) -> &[Mention] {
        &self.referenced
    }

    pub(super) fn fact(&self, columns: &Columns, names: &Names, invalid: bool) -> Fact {
        let flags =
            [(Attribute::Invalid, Value::Flag(invalid)), (Attribute::TriggersDisabled, Value::Flag(self.unenforced))];
        let plain = self.raw.is_none().then(|| self.plain_text(columns, names)).flatten();
        let expression =
            self.raw.as_ref().map(|raw| Expression::new(Attribute::Sql, Mention::of(PG_CONSTRAINT, self.oid), raw));
        let definition = flags.into_iter().chain(plain.map(|text| (Attribute::Sql, Value::Text(text)))).collect();
        let fact = Fact::part(PartKind::Constraint, self.name.clone(), definition, expression);
        Fact { mentions: self.referenced.clone(), ..fact }
    }

    /// Its text as it would be deparsed and normalised, or `None` if what it refers to has just been dropped.
    fn plain_text(&self, columns: &Columns, names: &Names) -> Option<String> {
        let own = columns.list(self.relation, &self.columns)?;
        let key = match self.kind {
            b'p' => format!("PRIMARY KEY ({own})"),
            b'u' => format!("UNIQUE ({own})"),
            _ => {
                let referenced = self.referenced.iter().map(|column| split_last(names.of(*column)));
                let (tables, theirs): (Vec<String>, Vec<String>) = referenced.collect::<Option<_>>()?;
                let actions = action("UPDATE", self.on_update) + &action("DELETE", self.on_delete);
                format!("FOREIGN KEY ({own}) REFERENCES {}({}){actions}", tables.first()?, theirs.join(", "))
            }
        };
        let deferrable = if self.deferrable { " DEFERRABLE" } else { "" };
        Some(key + deferrable + if self.deferred { " INITIALLY DEFERRED" } else { "" })
    }
}

fn action(event: &str, letter: u8) -> String {
    let action = match letter {
        b'r' => "RESTRICT",
        b'c' => "CASCADE",
        b'n' => "SET NULL",
        b'd' => "SET DEFAULT",
        _ => return String::new(),
    };
    format!(" ON {event} {action}")
}
