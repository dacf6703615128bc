//! Decodes the rows that `grants` and `routes` read, which have one shape.

use tokio_postgres::Client;

use super::{
    mentions::{Mention, PG_NAMESPACE},
    query::{Argument, rows},
};
use crate::{
    contract::sql::normalise,
    model::{Oid, ReadError, Route, Securable},
    postgres::text::{AnyText, Json},
};

/// A securable, and the catalog rows that it was read from.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Secured {
    pub(super) securable: Securable,
    pub(super) object: Mention,
    pub(super) schema: Option<Mention>,
    /// Whether it was dropped after the snapshot, so that its oid has to stand for its name.
    is_nameless: bool,
}

impl Secured {
    /// Whether a reading that has it would misreport a privilege. Partitions come and go all the time, and the name of
    /// one matters only if it grants too much. Nothing can need a routine that has been dropped.
    pub(super) fn is_torn(&self) -> bool {
        self.is_nameless && !matches!(self.securable.route, Route::Partition { .. } | Route::Closed)
    }
}

/// Runs a query that ends in `securables.sql`, and sorts its rows, so that their order does not depend on its plan.
pub(super) async fn securables(
    client: &Client,
    summary: &'static str,
    sql: &str,
    arguments: &[Argument<'_>],
) -> Result<Vec<Secured>, ReadError> {
    let mut all = Vec::new();
    rows(client, summary, sql, arguments, |row| {
        let (names, objects): (Vec<Option<AnyText>>, Vec<Oid>) = (row.try_get(0)?, row.try_get(1)?);
        let catalog = row.try_get(2)?;
        let schema = row.try_get::<_, Option<Oid>>(3)?.map(|schema| Mention::of(PG_NAMESPACE, schema));
        let Json::<Securable>(mut alike) = row.try_get(4)?;
        if let Route::Partition { root, .. } = &mut alike.route {
            *root = normalise(root);
        }
        for (name, object) in names.into_iter().zip(objects) {
            let name = name.map(|AnyText(name)| normalise(&name));
            let is_nameless = name.is_none();
            let securable = Securable { name: name.unwrap_or_else(|| object.to_string()), ..alike.clone() };
            all.push(Secured { securable, object: Mention::of(catalog, object), schema, is_nameless });
        }
        Ok(())
    })
    .await?;
    all.sort_unstable();
    Ok(all)
}
