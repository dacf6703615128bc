//! The things that a definition names. Renaming one changes the definition's text, and none of its rows.

use std::{collections::HashMap, sync::Arc};

use tokio_postgres::{Client, Row, types::Type};

use super::query::{oids, rows};
use crate::{
    model::{Oid, ReadError},
    postgres::{connect::unexpected_reply, text::text},
};

// The oids of these catalogs are the same in every version.
pub(super) const PG_TYPE: Oid = 1247;
pub(super) const PG_PROC: Oid = 1255;
pub(super) const PG_CLASS: Oid = 1259;
pub(super) const PG_AUTHID: Oid = 1260;
pub(super) const PG_ATTRDEF: Oid = 2604;
pub(super) const PG_CONSTRAINT: Oid = 2606;
pub(super) const PG_NAMESPACE: Oid = 2615;
pub(super) const PG_REWRITE: Oid = 2618;
pub(super) const PG_POLICY: Oid = 3256;

/// A row of a catalog, or a column of a relation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Mention {
    pub(super) catalog: Oid,
    pub(super) oid: Oid,
    /// 0 for the whole object, as in `pg_depend`. `None` stands for the list of all its columns.
    pub(super) column: Option<i32>,
}

impl Mention {
    pub(super) fn of(catalog: Oid, oid: Oid) -> Self {
        Self { catalog, oid, column: Some(0) }
    }

    /// The list of all its columns, if it is something that a query can select from.
    pub(super) fn all_columns(&self) -> Option<Self> {
        matches!(self.catalog, PG_CLASS | PG_PROC).then_some(Self { column: None, ..*self })
    }

    /// The relation that it is, or is a column of.
    pub(super) fn relation(&self) -> Option<Oid> {
        (self.catalog == PG_CLASS).then_some(self.oid)
    }
}

/// What each of these refers to, other than the columns of the table that it is paired with.
pub(super) async fn dependencies(client: &Client, asked: &[(Mention, Oid)]) -> Result<Vec<Vec<Mention>>, ReadError> {
    let (catalogs, objects, relations) = asked.iter().map(|(it, relation)| (it.catalog, it.oid, *relation)).collect();
    let arguments = [oids(&catalogs), oids(&objects), oids(&relations)];
    let found = rows(client, "SELECT dependencies", include_str!("sql/dependencies.sql"), &arguments, |row| {
        let mention = Mention { catalog: row.try_get(1)?, oid: row.try_get(2)?, column: row.try_get(3)? };
        Ok((row.try_get::<_, i32>(0)?.unsigned_abs() as usize, mention))
    });
    let mut all = vec![Vec::new(); asked.len()];
    for (position, mention) in found.await? {
        all.get_mut(position).ok_or_else(unexpected_reply)?.push(mention);
    }
    all.iter_mut().for_each(|mentions| mentions.sort_unstable());
    Ok(all)
}

/// A digest of the names of all that is built in, which anything may name without mentioning it.
pub(super) async fn built_in_names(client: &Client) -> Result<String, ReadError> {
    let digest = rows(client, "SELECT built-in names", include_str!("sql/built_in.sql"), &[], |row| row.try_get(0));
    digest.await?.pop().ok_or_else(unexpected_reply)
}

/// What some things are called now.
#[derive(Default)]
pub(super) struct Names {
    known: HashMap<Mention, Arc<str>>,
    none: Arc<str>,
}

impl Names {
    /// Looks up those that it does not know yet.
    pub(super) async fn learn(&mut self, client: &Client, mut new: Vec<Mention>) -> Result<(), ReadError> {
        new.retain(|mention| !self.known.contains_key(mention));
        new.sort_unstable();
        new.dedup();
        if !new.is_empty() {
            let (catalogs, objects, columns): (_, _, Vec<Option<i32>>) =
                new.iter().map(|it| (it.catalog, it.oid, it.column)).collect();
            let arguments = [oids(&catalogs), oids(&objects), (&columns as _, Type::INT4_ARRAY)];
            let name = |row: &Row| text(row, 0).map(Arc::from);
            let names = rows(client, "SELECT names", include_str!("sql/names.sql"), &arguments, name).await?;
            self.known.extend(new.into_iter().zip(names));
        }
        Ok(())
    }

    /// Its name, which is empty if it has been dropped.
    pub(super) fn of(&self, mention: Mention) -> &Arc<str> {
        self.known.get(&mention).unwrap_or(&self.none)
    }
}
