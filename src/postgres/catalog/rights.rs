//! Joins roles, grants and routes into who may do what, beside what else can stop a statement that is allowed.

use std::{collections::BTreeSet, sync::Arc};

use tokio_postgres::Client;

use super::{
    fingerprint::Present, grants, mentions::Mention, namesakes, publications, relations, roles, routes,
    secured::Secured,
};
use crate::model::{Authority, Namesake, ReadError, Securable, UnpublishableWrite};

/// Who may do what, but for the grants on the slices' relations.
#[derive(Clone, PartialEq)]
pub(super) struct Rights {
    /// No change to a relation bears on these.
    apart_from_relations: Arc<(Authority, Vec<Secured>)>,
    /// A change almost anywhere can open a way in, so the routes are read again after every change.
    routes: Arc<[Secured]>,
    /// These two are as well, since they rest on the names and keys of tables.
    pub(super) namesakes: Arc<[Namesake]>,
    pub(super) unpublishable: Arc<[UnpublishableWrite]>,
}

impl Rights {
    /// `same` is an earlier reading, if nothing but relations has changed since.
    pub(super) async fn read(
        client: &Client,
        schemas: &BTreeSet<String>,
        present: Present,
        same: Option<&Self>,
    ) -> Result<Self, ReadError> {
        let schemas: Vec<String> = schemas.iter().cloned().collect();
        let apart_from_relations = async {
            match same {
                Some(same) => Ok(same.apart_from_relations.clone()),
                None => {
                    tokio::try_join!(biased; roles::read(client), grants::of_the_rest(client, &schemas)).map(Arc::new)
                }
            }
        };
        let (apart_from_relations, routes, namesakes, unpublishable) = tokio::try_join!(
            biased;
            apart_from_relations,
            routes::read(client, &schemas),
            async { if present.namesakes { namesakes::read(client, &schemas).await } else { Ok(Vec::new()) } },
            async { if present.publications { publications::read(client, &schemas).await } else { Ok(Vec::new()) } },
        )?;
        let (routes, namesakes, unpublishable) = (routes.into(), namesakes.into(), unpublishable.into());
        Ok(Self { apart_from_relations, routes, namesakes, unpublishable })
    }

    fn secured(&self) -> impl Iterator<Item = &Secured> {
        self.apart_from_relations.1.iter().chain(&*self.routes)
    }

    /// The objects whose rows it was read from.
    pub(super) fn objects(&self) -> impl Iterator<Item = Mention> {
        self.secured().map(|secured| secured.object)
    }

    pub(super) fn is_torn(&self) -> bool {
        self.secured().any(Secured::is_torn)
    }

    pub(super) fn with(&self, of_relations: impl IntoIterator<Item = Securable>) -> Authority {
        let securables = self.secured().map(|secured| secured.securable.clone()).chain(of_relations).collect();
        Authority { securables, ..self.apart_from_relations.0.clone() }
    }
}

/// Who may do what, with the grants on relations, for a caller that needs no definitions.
pub(in crate::postgres) async fn whole_authority(
    client: &Client,
    schemas: &BTreeSet<String>,
) -> Result<Authority, ReadError> {
    let list: Vec<String> = schemas.iter().cloned().collect();
    let relations = relations::list(client, &list).await?;
    let grants = grants::of_relations(client, &list, &relations).await?;
    Ok(Rights::read(client, schemas, Present::ALL, None).await?.with(grants.into_iter().map(|grant| grant.securable)))
}
