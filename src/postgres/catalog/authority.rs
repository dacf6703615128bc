//! Reads who may do what.

use std::{collections::BTreeSet, sync::Arc};

use tokio_postgres::{Client, types::Json};

use super::{
    mentions::{Mention, PG_NAMESPACE},
    query::{Argument, names, oids, rows, with},
};
use crate::{
    audit::snapshot::{Authority, Oid, Route, Securable, Trouble},
    contract::sql::normalise,
    postgres::trouble::unexpected_reply,
};

const GRANTS: &str = with!("links", "grants", "securables");
const OTHER_GRANTS: &str = with!("members", "other_grants", "securables");
const ROUTES: &str = with!("links", "routes", "securables");
const RELATIONS: &str = with!("links", "every_relation");

/// A securable, and the catalog rows that it was read from.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Secured {
    pub(super) securable: Securable,
    pub(super) object: Mention,
    pub(super) schema: Option<Mention>,
}

/// The grants on these relations, and on their columns.
pub(super) async fn of_relations(
    client: &Client,
    schemas: &Vec<String>,
    relations: &Vec<Oid>,
) -> Result<Vec<Secured>, Trouble> {
    securables(client, "SELECT grants", GRANTS, &[names(schemas), oids(relations)]).await
}

/// Who may do what, but for the grants on the slices' relations.
#[derive(Clone, PartialEq)]
pub(super) struct Rights {
    /// No change to a relation bears on these.
    apart_from_relations: Arc<(Authority, Vec<Secured>)>,
    /// A change almost anywhere can open a way in, so these are read at each.
    routes: Arc<[Secured]>,
}

impl Rights {
    /// `same` is an earlier reading, if nothing but relations has changed since.
    pub(super) async fn read(
        client: &Client,
        schemas: &BTreeSet<String>,
        same: Option<&Self>,
    ) -> Result<Self, Trouble> {
        let schemas: Vec<String> = schemas.iter().cloned().collect();
        let arguments = [names(&schemas)];
        let apart_from_relations = async {
            if let Some(same) = same {
                return Ok(same.apart_from_relations.clone());
            }
            let (mut roles, grants) = tokio::try_join!(
                biased;
                rows(client, "SELECT roles", include_str!("sql/roles.sql"), &[], |row| row.try_get::<_, Json<Authority>>(0)),
                securables(client, "SELECT other grants", OTHER_GRANTS, &arguments),
            )?;
            Ok(Arc::new((roles.pop().ok_or_else(unexpected_reply)?.0, grants)))
        };
        let (apart_from_relations, routes) =
            tokio::try_join!(biased; apart_from_relations, securables(client, "SELECT routes", ROUTES, &arguments))?;
        Ok(Self { apart_from_relations, routes: routes.into() })
    }

    fn secured(&self) -> impl Iterator<Item = &Secured> {
        self.apart_from_relations.1.iter().chain(&*self.routes)
    }

    /// The objects whose rows it was read from.
    pub(super) fn objects(&self) -> impl Iterator<Item = Mention> {
        self.secured().map(|secured| secured.object)
    }

    pub(super) fn with(&self, of_relations: impl IntoIterator<Item = Securable>) -> Authority {
        let securables = self.secured().map(|secured| secured.securable.clone()).chain(of_relations).collect();
        Authority { securables, ..self.apart_from_relations.0.clone() }
    }
}

/// All of it, for a caller that needs no definitions.
pub(in crate::postgres) async fn whole_authority(
    client: &Client,
    schemas: &BTreeSet<String>,
) -> Result<Authority, Trouble> {
    let list: Vec<String> = schemas.iter().cloned().collect();
    let relations = rows(client, "SELECT relations", RELATIONS, &[names(&list)], |row| row.try_get(0)).await?;
    let grants = of_relations(client, &list, &relations).await?;
    Ok(Rights::read(client, schemas, None).await?.with(grants.into_iter().map(|grant| grant.securable)))
}

/// In an order that does not depend on the query's plan.
async fn securables(
    client: &Client,
    summary: &'static str,
    sql: &str,
    arguments: &[Argument<'_>],
) -> Result<Vec<Secured>, Trouble> {
    let mut all = Vec::new();
    rows(client, summary, sql, arguments, |row| {
        let (names, objects): (Vec<&str>, Vec<Oid>) = (row.try_get(0)?, row.try_get(1)?);
        let catalog = row.try_get(2)?;
        let schema = row.try_get::<_, Option<Oid>>(3)?.map(|schema| Mention::of(PG_NAMESPACE, schema));
        let Json::<Securable>(mut alike) = row.try_get(4)?;
        if let Route::Partition { root, .. } = &mut alike.route {
            *root = normalise(root);
        }
        for (name, object) in names.into_iter().zip(objects) {
            let securable = Securable { name: normalise(name), ..alike.clone() };
            all.push(Secured { securable, object: Mention::of(catalog, object), schema });
        }
        Ok(())
    })
    .await?;
    all.sort_unstable();
    Ok(all)
}
