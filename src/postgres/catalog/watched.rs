//! The objects that a reading came across outside its slices, and the versions of their rows.
//!
//! No list says which these are. Each reader reports what it named or read, so what is watched follows from what was read.

use std::{collections::BTreeSet, sync::Arc};

use tokio_postgres::{Client, Row};

use super::{
    mentions::{Mention, PG_CLASS, PG_CONSTRAINT, PG_NAMESPACE, PG_PROC, PG_TYPE},
    query::{oids, rows},
};
use crate::{
    model::{Oid, ReadError},
    postgres::connect::unexpected_reply,
};

/// The catalogs that are too large to be watched whole, in the order of the parameters of `watched.sql`.
const CATALOGS: [Oid; 5] = [PG_CLASS, PG_TYPE, PG_PROC, PG_CONSTRAINT, PG_NAMESPACE];

/// Some objects, as one snapshot had them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct WatchedObjects {
    /// For each of [`CATALOGS`], in order.
    objects: Arc<[Vec<Oid>; 5]>,
    digest: String,
}

impl WatchedObjects {
    /// Starts to watch these, and all that their names are made from. It must run in the snapshot that they were read
    /// in, or a change in between would be taken for the state that was read.
    /// `self` is what was watched until now, as that same snapshot has it.
    pub(super) async fn around(
        &self,
        client: &Client,
        seen: impl IntoIterator<Item = Mention>,
    ) -> Result<Self, ReadError> {
        let distinct: BTreeSet<(Oid, Oid)> = seen.into_iter().map(|it| (it.catalog, it.oid)).collect();
        let (catalogs, objects) = distinct.into_iter().unzip();
        let object = |row: &Row| Ok((row.try_get(0)?, row.try_get(1)?));
        let mut all: Vec<(Oid, Oid)> =
            rows(client, "SELECT closure", include_str!("sql/closure.sql"), &[oids(&catalogs), oids(&objects)], object)
                .await?;
        all.sort_unstable();
        let of = |wanted| all.iter().filter(|(catalog, _)| *catalog == wanted).map(|(_, oid)| *oid).collect();
        let objects = Arc::new(CATALOGS.map(of));
        if objects == self.objects && !self.digest.is_empty() {
            return Ok(self.clone());
        }
        Self { objects, digest: String::new() }.now(client).await
    }

    /// The same objects, as the client's snapshot has them.
    pub(super) async fn now(&self, client: &Client) -> Result<Self, ReadError> {
        let arguments = self.objects.each_ref().map(oids);
        let digest = rows(client, "SELECT watched", include_str!("sql/watched.sql"), &arguments, |row| row.try_get(0));
        Ok(Self { objects: self.objects.clone(), digest: digest.await?.pop().ok_or_else(unexpected_reply)? })
    }
}
