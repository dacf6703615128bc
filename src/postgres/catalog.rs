//! Reads the catalog on pooled connections, and caches what takes locks to read.

use std::{
    collections::{HashMap, HashSet},
    pin::pin,
    sync::Arc,
};

use bb8::{Pool, RunError};
use futures_util::TryStreamExt;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use tokio_postgres::{
    Client, Row,
    types::{Json, Type},
};

use super::{
    Address, STEP_DEADLINE,
    catalog_rows::{CatalogRows, Deparsed, Expression, ObjectRow},
    journal::noted,
    pool::FreshLogins,
    probe::FINGERPRINT,
    transaction::{CATALOG, read_only},
    trouble::{step, unexpected_reply},
};
use crate::{
    audit::snapshot::{Catalog, Scope, Trouble},
    verdict::FindingKind,
};

const OBJECTS: &str = concat!(include_str!("sql/members.sql"), include_str!("sql/objects.sql"));
pub(super) const AUTHORITY: &str = concat!(include_str!("sql/members.sql"), include_str!("sql/authority.sql"));

/// Expressions to a transaction. Deparsing a view keeps its locks until the transaction ends.
const BATCH: usize = 500;

/// Readings that may disagree with the one before, until the observation counts as torn.
const REREADS: usize = 2;

/// The result of `fingerprint.sql`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Fingerprint(pub(super) String);

impl Fingerprint {
    /// Whether both come from one run of one server. The last field is its start time.
    pub(super) fn same_server(&self, other: &Self) -> bool {
        self.0.rsplit(':').next() == other.0.rsplit(':').next()
    }
}

/// A catalog, and the fingerprint that it had.
#[derive(Clone)]
pub(super) struct Reading {
    pub(super) fingerprint: Fingerprint,
    pub(super) catalog: Arc<Catalog>,
}

/// Which cached expressions a reading deparses again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Recheck {
    Nothing,
    /// Those deparsed only once. Just after a commit, a backend's own cache can still give the old text.
    Recent,
    Everything,
}

struct Cached {
    attributes: Deparsed,
    confirmed: bool,
}

/// The pool and the cache for one epoch of one host.
#[derive(Clone)]
pub(super) struct CatalogReader {
    pool: Pool<FreshLogins>,
    pub(super) scope: Arc<Scope>,
    cache: Arc<Mutex<HashMap<String, Cached>>>,
}

impl CatalogReader {
    pub(super) fn new(address: &Address, scope: Arc<Scope>) -> Self {
        Self { pool: pool(address), scope, cache: Arc::default() }
    }

    /// Abandons the connections, which may be stuck, but keeps the cache.
    pub(super) fn reconnect(&mut self, address: &Address) {
        self.pool = pool(address);
    }

    pub(super) async fn read(&self, recheck: Recheck) -> Result<Reading, Trouble> {
        let client = self.pool.get().await.map_err(|error| match error {
            RunError::User(trouble) => trouble,
            RunError::TimedOut => FindingKind::HostSilent.into(),
        })?;
        let (mut fingerprint, mut rows) = self.rows(&client).await?;
        for _ in 0..REREADS {
            let (texts, unread) = self.deparse(&client, &rows.objects, recheck).await?;
            // Names and texts ignore the snapshot, so they count only if a newer snapshot agrees.
            let mut settled = read_only(&client, CATALOG, self.fingerprint(&client)).await? == fingerprint;
            if !settled {
                let (newer_fingerprint, newer) = self.rows(&client).await?;
                settled = newer.agrees_with(&rows);
                (fingerprint, rows) = (newer_fingerprint, newer);
            }

            let current: HashSet<&Expression> = rows.objects.iter().filter_map(|row| row.expression.as_ref()).collect();
            let mut cache = self.cache.lock().await;
            for (expression, attributes) in texts.into_iter().filter(|(expression, _)| current.contains(expression)) {
                let confirmed = cache.contains_key(&expression.key);
                cache.insert(expression.key, Cached { attributes, confirmed });
            }
            if settled {
                // A recheck runs beside newer readings, and must not evict what they have added.
                if recheck == Recheck::Nothing {
                    let keys: HashSet<&String> = current.iter().map(|expression| &expression.key).collect();
                    cache.retain(|key, _| keys.contains(key));
                }
                let cached = |expression: &Expression| cache.get(&expression.key).map(|cached| &cached.attributes);
                return Ok(Reading { fingerprint, catalog: Arc::new(rows.into_catalog(&self.scope, cached, &unread)) });
            }
        }
        Err(FindingKind::CatalogChanging.into())
    }

    async fn fingerprint(&self, client: &Client) -> Result<Fingerprint, Trouble> {
        super::probe::only_value(&noted("SELECT fingerprint", self.query(client, FINGERPRINT)).await?).map(Fingerprint)
    }

    async fn rows(&self, client: &Client) -> Result<(Fingerprint, CatalogRows), Trouble> {
        read_only(client, CATALOG, async {
            // These queries lock no user table, and a large catalog takes as long as it takes.
            step(client.batch_execute("SET LOCAL statement_timeout = '60s'")).await?;
            let fingerprint = self.fingerprint(client).await?;
            let mut objects: Vec<ObjectRow> = noted("SELECT objects", self.json(client, OBJECTS)).await?;
            objects.sort_by(|one, other| one.identity().cmp(&other.identity()));
            let authority =
                noted("SELECT authority", self.json(client, AUTHORITY)).await?.pop().ok_or_else(unexpected_reply)?;
            Ok((fingerprint, CatalogRows { objects, authority }))
        })
        .await
    }

    /// The deadline is for each row, so that a server that is still sending does not count as silent.
    async fn query(&self, client: &Client, sql: &str) -> Result<Vec<Row>, Trouble> {
        let schemas: Vec<&String> = self.scope.schemas.iter().collect();
        let mut stream = pin!(step(client.query_typed_raw(sql, [(schemas, Type::TEXT_ARRAY)])).await?);
        let mut rows = Vec::new();
        while let Some(row) = step(stream.try_next()).await? {
            rows.push(row);
        }
        Ok(rows)
    }

    async fn json<T: DeserializeOwned>(&self, client: &Client, sql: &str) -> Result<Vec<T>, Trouble> {
        let rows = self.query(client, sql).await?;
        rows.iter().map(|row| row.try_get(0).map(|Json(value)| value).map_err(|_| unexpected_reply())).collect()
    }

    /// The texts that are wanted and could be had, and what stood in the way of any others.
    async fn deparse(
        &self,
        client: &Client,
        rows: &[ObjectRow],
        recheck: Recheck,
    ) -> Result<(Vec<(Expression, Deparsed)>, Trouble), Trouble> {
        // Kept apart, so that a lock on something cached cannot hold up something new.
        let (mut missing, mut due) = (Vec::new(), Vec::new());
        let cache = self.cache.lock().await;
        for (row, expression) in rows.iter().filter_map(|row| Some((row, row.expression.as_ref()?))) {
            match (cache.get(&expression.key), recheck) {
                (None, _) => missing.push((row, expression)),
                (Some(_), Recheck::Everything) | (Some(Cached { confirmed: false, .. }), Recheck::Recent) => {
                    due.push((row, expression))
                }
                _ => {}
            }
        }
        drop(cache);

        let mut texts = Vec::new();
        let mut obstacle = Trouble::from(FindingKind::CatalogChanging);
        // Partitions share their keys.
        let mut keys = HashSet::new();
        missing.retain(|(_, expression)| keys.insert(&expression.key));
        due.retain(|(_, expression)| keys.insert(&expression.key));
        for batch in missing.chunks(BATCH).chain(due.chunks(BATCH)) {
            match read_only(client, CATALOG, noted("SELECT definitions", step(deparse_batch(client, batch)))).await {
                Ok(read) => texts.extend(read),
                Err(trouble) if matches!(trouble.kind, FindingKind::LockHeld | FindingKind::CatalogChanging) => {
                    obstacle = trouble
                }
                Err(trouble) => return Err(trouble),
            }
        }
        Ok((texts, obstacle))
    }
}

async fn deparse_batch(
    client: &Client,
    batch: &[(&ObjectRow, &Expression)],
) -> Result<Vec<(Expression, Deparsed)>, tokio_postgres::Error> {
    let (catalogs, oids): (Vec<u32>, Vec<u32>) =
        batch.iter().map(|(_, expression)| (expression.catalog, expression.oid)).unzip();
    let texts = client
        .query_typed(include_str!("sql/deparse.sql"), &[(&catalogs, Type::OID_ARRAY), (&oids, Type::OID_ARRAY)])
        .await?;
    let pairs = batch.iter().zip(&texts);
    pairs
        .map(|((row, expression), text)| Ok(((*expression).clone(), row.deparsed(text.try_get(0)?, text.try_get(1)?))))
        .collect()
}

/// One connection for readings that a verdict waits on, and one for rechecks. They stay open, so
/// that the catalog can still be read when every slot is taken.
fn pool(address: &Address) -> Pool<FreshLogins> {
    Pool::builder()
        .max_size(2)
        .idle_timeout(None)
        .max_lifetime(None)
        .retry_connection(false)
        .connection_timeout(STEP_DEADLINE)
        .build_unchecked(FreshLogins(address.clone()))
}
