//! Decides which slices a reading must read again, reads them, and keeps the rest.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use tokio_postgres::Client;

use super::{
    deparse::Printing,
    draft::Draft,
    fingerprint::{Fingerprint, Movement, SliceNumber},
    mentions::{Mention, Names, built_in_names},
    reading::{Reading, Slices, catalog},
    rights::Rights,
    slice::Slice,
};
use crate::model::{Oid, ReadError};

/// Which slices a reading reads, besides those that have changed. Each takes in the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    /// No other slices.
    Changed,
    /// Those that lack a text, because of a lock.
    Unread,
    /// Those that await a second reading.
    Unconfirmed,
    Everything,
}

/// What a new reading can take from the earlier one.
pub(super) struct ReadingPlan<'a> {
    /// The earlier reading, if it was of the same database, and what has changed since.
    earlier: Option<(&'a Reading, Movement)>,
    /// The slices that need no reading.
    kept: Slices,
    /// The slices whose texts are to be printed again.
    to_reprint: BTreeSet<SliceNumber>,
    /// Whether the earlier rights and names are to be read again even if nothing has changed.
    rereads_rights: bool,
    built_in_names: String,
}

impl<'a> ReadingPlan<'a> {
    pub(super) fn new(earlier: Option<&'a Reading>, now: &Fingerprint, depth: Depth) -> Self {
        let (mut kept, mut to_reprint) = (Slices::new(), BTreeSet::new());
        let Some(earlier) = earlier.filter(|earlier| earlier.fingerprint.moment.origin == now.moment.origin) else {
            return Self { earlier: None, kept, to_reprint, rereads_rights: true, built_in_names: String::new() };
        };
        let movement = Movement::between(&earlier.fingerprint, now);
        for (number, slice) in &earlier.slices {
            let has_changed = now.slices.get(number) != Some(&slice.version);
            let may_be_torn = earlier.unsettled.contains(number) && (has_changed || slice.is_disturbed_by(&movement));
            let is_due = match depth {
                Depth::Changed | Depth::Unread => false,
                Depth::Unconfirmed => earlier.unconfirmed.contains(number),
                Depth::Everything => true,
            };
            if may_be_torn || is_due {
                to_reprint.insert(*number);
            } else if !has_changed && (depth == Depth::Changed || !slice.awaits_a_poll()) {
                kept.insert(*number, slice.clone());
            }
        }
        let rereads_rights = earlier.is_contradicted || depth >= Depth::Unconfirmed;
        Self {
            earlier: Some((earlier, movement)),
            kept,
            to_reprint,
            rereads_rights,
            built_in_names: earlier.built_in_names.clone(),
        }
    }

    pub(super) fn has_nothing_to_read(&self, now: &Fingerprint) -> bool {
        let is_unchanged = self.earlier.as_ref().is_some_and(|(_, movement)| !movement.any);
        is_unchanged && !self.rereads_rights && self.kept.len() == now.slices.len()
    }

    /// Reads all that needs no lock, in the fingerprint's snapshot, and has the fingerprint watch what it came across.
    pub(super) async fn read(&mut self, client: &Client, now: &mut Fingerprint) -> Result<(Draft, Rights), ReadError> {
        if self.earlier.as_ref().is_none_or(|(_, movement)| movement.foundation) {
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
        let same_rights = self.earlier.as_ref().filter(|(_, movement)| !movement.rights && !self.rereads_rights);
        let (mut draft, parts) = Draft::read(client, &now.schemas, now.present, stale).await?;
        // The rights are asked for first, so that PostgreSQL has work while the parts are made into facts.
        let (rights, ()) = tokio::try_join!(
            biased;
            Rights::read(client, &now.schemas, now.present, same_rights.map(|(earlier, _)| &earlier.rights)),
            draft.complete(client, parts),
        )?;

        let sliced = now.relations();
        let is_outside = |mention: &Mention| mention.relation().is_none_or(|relation| !sliced.contains(&relation));
        let mentions = self.kept.values().flat_map(|slice| slice.mentions.keys().copied()).chain(draft.mentions());
        let named: Vec<Mention> = mentions.filter(is_outside).collect();
        let secured: Vec<Mention> = rights.objects().filter(is_outside).collect();
        (now.named, now.secured) =
            tokio::try_join!(biased; now.named.around(client, named), now.secured.around(client, secured))?;
        Ok((draft, rights))
    }

    /// Gives up the slices that mention something that now has another name.
    async fn drop_renamed(&mut self, client: &Client) -> Result<(), ReadError> {
        let Some((_, movement)) = &self.earlier else { return Ok(()) };
        // A relation's name is in its own rows, and its schema's.
        let mut untouched = HashSet::<Oid>::new();
        if !movement.names && !self.rereads_rights {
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
    pub(super) async fn finish(
        self,
        client: &Client,
        fingerprint: Fingerprint,
        draft: Draft,
        rights: Rights,
        printing: Printing<'_>,
    ) -> Result<Reading, ReadError> {
        let Self { earlier, kept, to_reprint, built_in_names, .. } = self;
        let unsettled: BTreeSet<SliceNumber> =
            fingerprint.slices.keys().filter(|number| !kept.contains_key(number)).copied().collect();
        let mut unconfirmed = unsettled.clone();
        let mut texts = earlier.as_ref().map(|(earlier, _)| earlier.texts()).unwrap_or_default();
        texts.complete(client, &draft, &to_reprint, printing).await?;

        let (mut same_catalog, mut changes, mut has_new_names) = (None, 0, true);
        if let Some((earlier, movement)) = earlier {
            let awaits = |(number, slice): &(&SliceNumber, &Arc<Slice>)| {
                earlier.unconfirmed.contains(number) || slice.may_have_other_texts(&movement)
            };
            unconfirmed.extend(kept.iter().filter(awaits).map(|(number, _)| number));
            if unsettled.is_empty() && kept.len() == earlier.slices.len() && rights == earlier.rights {
                same_catalog = Some(earlier.catalog.clone());
            }
            changes = earlier.changes + u64::from(movement.any);
            has_new_names =
                earlier.has_new_names || same_catalog.is_none() || movement.names || movement.names_in_rights;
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
            printed: texts.printed.into(),
            waited_for: texts.waited_for,
        })
    }
}
