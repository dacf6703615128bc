//! Brings a reading up to date, and makes sure that it is not torn.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use bb8::{Pool, RunError};
use tokio_postgres::Client;

use super::{
    authority::Rights,
    deparse::Texts,
    draft::Draft,
    fingerprint::{Change, Fingerprint, SliceNumber},
    mentions::{Mention, Names, built_in_names},
    moment::Moment,
    reading::{Reading, Slices, catalog},
    watch::Watch,
};
use crate::{
    audit::snapshot::{Oid, Trouble},
    postgres::{
        Address, STEP_DEADLINE,
        pool::FreshLogins,
        transaction::{CATALOG, read_only},
        trouble::{step, unexpected_reply},
    },
    verdict::FindingKind,
};

/// Readings that may disagree with the one before, until the observation counts as torn.
const REREADS: usize = 2;

/// Which slices a reading reads, besides those that have changed. Each takes in the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    /// No others.
    Changed,
    /// Those that lack a text, because of a lock.
    Unread,
    /// Those that await a second reading.
    Unconfirmed,
    Everything,
}

/// The pool for one epoch of one host.
#[derive(Clone)]
pub(super) struct CatalogReader {
    pool: Pool<FreshLogins>,
}

impl CatalogReader {
    /// One connection is for readings that a verdict waits on, and one for rechecks. They stay open, so
    /// that the catalog can still be read when every slot is taken.
    pub(super) fn new(address: &Address) -> Self {
        let pool = Pool::builder()
            .max_size(2)
            .idle_timeout(None)
            .max_lifetime(None)
            .retry_connection(false)
            .connection_timeout(STEP_DEADLINE)
            .build_unchecked(FreshLogins(address.clone()));
        Self { pool }
    }

    /// The catalog now.
    pub(super) async fn read(
        &self,
        schemas: &BTreeSet<String>,
        earlier: Option<&Reading>,
        depth: Depth,
    ) -> Result<Reading, Trouble> {
        let client = self.pool.get().await.map_err(|error| match error {
            RunError::User(trouble) => trouble,
            RunError::TimedOut => FindingKind::HostSilent.into(),
        })?;
        let mut reading = Box::pin(refresh(&client, schemas, earlier, depth)).await?;
        if earlier.is_some_and(|earlier| Arc::ptr_eq(&earlier.catalog, &reading.catalog)) {
            return Ok(reading);
        }
        // Names and texts ignore the snapshot, so they count only if a newer snapshot agrees.
        if read_only(&client, CATALOG, Moment::now(&client)).await? == reading.fingerprint.moment {
            reading.unsettled.clear();
            return Ok(reading);
        }
        for _ in 0..REREADS {
            let again = Box::pin(refresh(&client, schemas, Some(&reading), Depth::Changed)).await?;
            if Arc::ptr_eq(&again.catalog, &reading.catalog) || again.agrees_with(&reading) {
                return Ok(again);
            }
            reading = again;
        }
        Err(FindingKind::CatalogChanging.into())
    }
}

/// Brings a reading up to one snapshot. If nothing that it holds has changed, its catalog is the earlier one's.
async fn refresh(
    client: &Client,
    schemas: &BTreeSet<String>,
    earlier: Option<&Reading>,
    depth: Depth,
) -> Result<Reading, Trouble> {
    let (fingerprint, plan, read) = read_only(client, CATALOG, async {
        // These queries lock no user table, and a large catalog takes as long as it takes.
        let patience = step(client.batch_execute("SET LOCAL statement_timeout = '60s'"));
        let take = Fingerprint::take(client, schemas, earlier.map(|earlier| &earlier.fingerprint));
        let ((), mut fingerprint) = tokio::try_join!(biased; patience, take)?;
        let mut plan = Plan::new(earlier, &fingerprint, depth);
        if plan.has_nothing_to_read(&fingerprint) {
            return Ok((fingerprint, plan, None));
        }
        let read = plan.read(client, &mut fingerprint).await?;
        Ok((fingerprint, plan, Some(read)))
    })
    .await?;
    match read {
        Some((draft, rights)) => plan.finish(client, fingerprint, draft, rights).await,
        None => {
            let earlier = earlier.ok_or_else(unexpected_reply)?;
            Ok(Reading { fingerprint, unsettled: BTreeSet::new(), ..earlier.clone() })
        }
    }
}

/// What a new reading can take from the earlier one.
struct Plan<'a> {
    /// The earlier reading, if it was of the same database, and what has changed since.
    earlier: Option<(&'a Reading, Change)>,
    /// The slices that need no reading.
    kept: Slices,
    /// The slices whose texts are to be printed again.
    to_reprint: BTreeSet<SliceNumber>,
    /// Whether the earlier rights and names are to be read again even if nothing has changed.
    rereads_rights: bool,
    built_in_names: String,
}

impl<'a> Plan<'a> {
    fn new(earlier: Option<&'a Reading>, now: &Fingerprint, depth: Depth) -> Self {
        let (mut kept, mut to_reprint) = (Slices::new(), BTreeSet::new());
        let Some(earlier) = earlier.filter(|earlier| earlier.fingerprint.moment.origin == now.moment.origin) else {
            return Self { earlier: None, kept, to_reprint, rereads_rights: true, built_in_names: String::new() };
        };
        let change = Change::between(&earlier.fingerprint, now);
        for (number, slice) in &earlier.slices {
            let has_changed = now.slices.get(number) != Some(&slice.version);
            let may_be_torn = earlier.unsettled.contains(number) && (has_changed || change.disturbs(slice));
            let is_due = match depth {
                Depth::Changed | Depth::Unread => false,
                Depth::Unconfirmed => earlier.unconfirmed.contains(number),
                Depth::Everything => true,
            };
            if may_be_torn || is_due {
                to_reprint.insert(*number);
            } else if !has_changed && (depth == Depth::Changed || slice.is_whole()) {
                kept.insert(*number, slice.clone());
            }
        }
        let rereads_rights = earlier.is_contradicted || depth >= Depth::Unconfirmed;
        Self {
            earlier: Some((earlier, change)),
            kept,
            to_reprint,
            rereads_rights,
            built_in_names: earlier.built_in_names.clone(),
        }
    }

    fn has_nothing_to_read(&self, now: &Fingerprint) -> bool {
        let is_unchanged = self.earlier.as_ref().is_some_and(|(_, change)| !change.any);
        is_unchanged && !self.rereads_rights && self.kept.len() == now.slices.len()
    }

    /// Reads all that needs no lock, in the fingerprint's snapshot, and has the fingerprint watch what it came across.
    async fn read(&mut self, client: &Client, now: &mut Fingerprint) -> Result<(Draft, Rights), Trouble> {
        if self.earlier.as_ref().is_none_or(|(_, change)| change.foundation) {
            let names = built_in_names(client).await?;
            if names != self.built_in_names {
                self.built_in_names = names;
                self.kept.clear();
                self.to_reprint.extend(now.slices.keys());
            }
        }
        self.drop_renamed(client).await?;
        let stale = now.slices.iter().filter(|(number, _)| !self.kept.contains_key(number));
        let stale: BTreeMap<_, _> = stale.map(|(number, version)| (*number, version.clone())).collect();
        let same_rights = self.earlier.as_ref().filter(|(_, change)| !change.rights && !self.rereads_rights);
        let (draft, rights) = tokio::try_join!(
            biased;
            Draft::read(client, &now.schemas, stale),
            Rights::read(client, &now.schemas, same_rights.map(|(earlier, _)| &earlier.rights)),
        )?;

        let sliced = now.relations();
        let is_outside = |mention: &Mention| mention.relation().is_none_or(|relation| !sliced.contains(&relation));
        let mentions = self.kept.values().flat_map(|slice| slice.mentions.keys().copied()).chain(draft.mentions());
        let named: Vec<Mention> = mentions.filter(is_outside).collect();
        let secured: Vec<Mention> = rights.objects().filter(is_outside).collect();
        (now.named, now.secured) =
            tokio::try_join!(biased; Watch::around(client, named), Watch::around(client, secured))?;
        Ok((draft, rights))
    }

    /// Gives up the slices that mention something that now has another name.
    async fn drop_renamed(&mut self, client: &Client) -> Result<(), Trouble> {
        let Some((_, change)) = &self.earlier else { return Ok(()) };
        // A relation's name is in its own rows, and its schema's.
        let mut untouched = HashSet::<Oid>::new();
        if !change.names && !self.rereads_rights {
            untouched.extend(self.kept.values().flat_map(|slice| &slice.version.relations));
        }
        let may_differ = |mention: &Mention| mention.relation().is_none_or(|relation| !untouched.contains(&relation));
        let asked = self.kept.values().flat_map(|slice| slice.mentions.keys().copied()).filter(may_differ).collect();
        let mut names = Names::default();
        names.learn(client, asked).await?;
        self.kept.retain(|_, slice| {
            slice.mentions.iter().all(|(mention, name)| !may_differ(mention) || names.of(*mention) == name)
        });
        Ok(())
    }

    /// Prints the draft's texts, outside the snapshot, and puts the reading together.
    async fn finish(
        self,
        client: &Client,
        fingerprint: Fingerprint,
        draft: Draft,
        rights: Rights,
    ) -> Result<Reading, Trouble> {
        let Self { earlier, kept, to_reprint, built_in_names, .. } = self;
        let unsettled: BTreeSet<SliceNumber> =
            fingerprint.slices.keys().filter(|number| !kept.contains_key(number)).copied().collect();
        let mut unconfirmed = unsettled.clone();
        let mut texts = Texts::after(earlier.as_ref().map(|(earlier, _)| *earlier));
        texts.complete(client, &draft, &to_reprint).await?;

        let (mut same_catalog, mut changes, mut has_new_names) = (None, 0, true);
        if let Some((earlier, change)) = earlier {
            let awaits = |(number, slice): &(&SliceNumber, &Arc<_>)| {
                earlier.unconfirmed.contains(number) || change.may_change_texts(slice)
            };
            unconfirmed.extend(kept.iter().filter(awaits).map(|(number, _)| number));
            if unsettled.is_empty() && kept.len() == earlier.slices.len() && rights == earlier.rights {
                same_catalog = Some(earlier.catalog.clone());
            }
            changes = earlier.changes + u64::from(change.any);
            has_new_names = earlier.has_new_names || same_catalog.is_none() || change.names || change.names_in_rights;
        }
        let mut slices = kept;
        slices.extend(draft.finish(&texts));
        Ok(Reading {
            catalog: same_catalog.unwrap_or_else(|| catalog(&fingerprint.schemas, &slices, &rights).into()),
            fingerprint,
            slices,
            rights,
            built_in_names,
            unsettled,
            unconfirmed,
            is_contradicted: false,
            changes,
            has_new_names,
            waited_for: texts.waited_for,
        })
    }
}
