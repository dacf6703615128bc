//! Reads who may do what.

use std::{collections::BTreeSet, sync::Arc};

use tokio_postgres::{
    Client,
    types::{Json, Type},
};

use super::query::{Argument, oids, rows};
use crate::{
    audit::snapshot::{Authority, Oid, Route, Securable, Trouble},
    contract::sql::normalise,
    postgres::trouble::unexpected_reply,
};

const GRANTS: &str = concat!(include_str!("sql/grants.sql"), include_str!("sql/securables.sql"));
const OTHER_GRANTS: &str =
    concat!(include_str!("sql/members.sql"), include_str!("sql/other_grants.sql"), include_str!("sql/securables.sql"));
const ROUTES: &str = concat!(include_str!("sql/routes.sql"), include_str!("sql/securables.sql"));
const RELATIONS: &str = "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace \
    WHERE n.nspname = ANY ($1::name[]) AND c.relkind IN ('r', 'p', 'f', 'v', 'm', 'S')";

/// The grants on these relations, and on their columns.
pub(super) async fn of_relations(client: &Client, relations: &Vec<Oid>) -> Result<Vec<Securable>, Trouble> {
    securables(client, "SELECT grants", GRANTS, oids(relations)).await
}

/// Who may do what, but for the grants on the schemas' own relations.
#[derive(Clone, PartialEq)]
pub(super) struct Rights {
    /// Roles, and the grants on all but relations. These change only with the surroundings or the entangled slice.
    settled: Arc<Authority>,
    /// A change almost anywhere can open a way in, so these are read at each.
    routes: Arc<[Securable]>,
}

impl Rights {
    /// `same` is an earlier reading whose settled part still holds.
    pub(super) async fn read(
        client: &Client,
        schemas: &BTreeSet<String>,
        same: Option<&Self>,
    ) -> Result<Self, Trouble> {
        let schemas: Vec<&String> = schemas.iter().collect();
        let settled = async {
            if let Some(same) = same {
                return Ok(same.settled.clone());
            }
            let (mut roles, securables) = tokio::try_join!(
                biased;
                rows(client, "SELECT roles", include_str!("sql/roles.sql"), &[], |row| row.try_get::<_, Json<Authority>>(0)),
                securables(client, "SELECT other grants", OTHER_GRANTS, (&schemas, Type::TEXT_ARRAY)),
            )?;
            Ok(Arc::new(Authority { securables, ..roles.pop().ok_or_else(unexpected_reply)?.0 }))
        };
        let (settled, routes) = tokio::try_join!(biased; settled, securables(client, "SELECT routes", ROUTES, (&schemas, Type::TEXT_ARRAY)))?;
        Ok(Self { settled, routes: routes.into() })
    }

    pub(super) fn with(&self, of_relations: impl IntoIterator<Item = Securable>) -> Authority {
        let mut authority = (*self.settled).clone();
        authority.securables.extend(self.routes.iter().cloned().chain(of_relations));
        authority
    }
}

/// All of it, for a caller that needs no definitions.
pub(in crate::postgres) async fn whole_authority(
    client: &Client,
    schemas: &BTreeSet<String>,
) -> Result<Authority, Trouble> {
    let names: Vec<&String> = schemas.iter().collect();
    let relations =
        rows(client, "SELECT relations", RELATIONS, &[(&names, Type::TEXT_ARRAY)], |row| row.try_get(0)).await?;
    Ok(Rights::read(client, schemas, None).await?.with(of_relations(client, &relations).await?))
}

/// In an order that does not depend on the query's plan.
async fn securables(
    client: &Client,
    summary: &'static str,
    sql: &str,
    argument: Argument<'_>,
) -> Result<Vec<Securable>, Trouble> {
    let mut all = Vec::new();
    rows(client, summary, sql, &[argument], |row| {
        let (names, Json::<Securable>(mut alike)): (Vec<&str>, _) = (row.try_get(0)?, row.try_get(1)?);
        if let Route::Partition { root, .. } = &mut alike.route {
            *root = normalise(root);
        }
        all.extend(names.into_iter().map(|name| Securable { name: normalise(name), ..alike.clone() }));
        Ok(())
    })
    .await?;
    all.sort_unstable();
    Ok(all)
}
