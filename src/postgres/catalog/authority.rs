//! Reads who may do what.

use tokio_postgres::{
    Client,
    types::{Json, Type},
};

use super::query::{Argument, oids, rows};
use crate::{
    audit::snapshot::{Authority, Oid, Route, Scope, Securable, Trouble},
    contract::sql::normalise,
    postgres::trouble::unexpected_reply,
};

const GRANTS: &str = concat!(include_str!("sql/grants.sql"), include_str!("sql/securables.sql"));
const ROUTES: &str =
    concat!(include_str!("sql/members.sql"), include_str!("sql/routes.sql"), include_str!("sql/securables.sql"));
const RELATIONS: &str = "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace \
    WHERE n.nspname = ANY ($1::name[]) AND c.relkind IN ('r', 'p', 'f', 'v', 'm', 'S')";

/// The grants on these relations, and on their columns.
pub(super) async fn of_relations(client: &Client, relations: &Vec<Oid>) -> Result<Vec<Securable>, Trouble> {
    securables(client, "SELECT grants", GRANTS, oids(relations)).await
}

/// All the rest. A change almost anywhere can open a way in, so this is read at each.
pub(super) async fn beyond_relations(client: &Client, scope: &Scope) -> Result<Authority, Trouble> {
    let schemas: Vec<&String> = scope.schemas.iter().collect();
    let (mut roles, securables) = tokio::try_join!(
        biased;
        rows(client, "SELECT roles", include_str!("sql/roles.sql"), &[], |row| row.try_get::<_, Json<Authority>>(0)),
        securables(client, "SELECT routes", ROUTES, (&schemas, Type::TEXT_ARRAY)),
    )?;
    Ok(Authority { securables, ..roles.pop().ok_or_else(unexpected_reply)?.0 })
}

/// Both, for a caller that needs no definitions.
pub(in crate::postgres) async fn whole_authority(client: &Client, scope: &Scope) -> Result<Authority, Trouble> {
    let schemas: Vec<&String> = scope.schemas.iter().collect();
    let relations =
        rows(client, "SELECT relations", RELATIONS, &[(&schemas, Type::TEXT_ARRAY)], |row| row.try_get(0)).await?;
    let mut authority = beyond_relations(client, scope).await?;
    authority.securables.extend(of_relations(client, &relations).await?);
    Ok(authority)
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
