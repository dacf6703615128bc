//! Carries what people have reviewed in an earlier contract over to a new capture.

use std::collections::BTreeSet;

use crate::{
    contract::{Alternatives, Contract, ItemLabel, NEWEST_IN_FORMAT_1, differences},
    model::{Attribute, Item},
};

/// Keeps the earlier contract's range of majors, alternatives, other checksums and the builds that it closes. An alternative
/// for an item that has since changed was reviewed against something else, so it is dropped, and named.
pub fn inherit(contract: &mut Contract, earlier: &Contract) -> Vec<String> {
    // Format 1 always named a newest major, so only a lower one was somebody's choice.
    let is_unchosen = !earlier.has_dependencies() && earlier.postgresql.max == Some(NEWEST_IN_FORMAT_1);
    contract.postgresql.min = earlier.postgresql.min;
    if !is_unchosen {
        contract.postgresql.max = earlier.postgresql.max;
    }
    let id = contract.id();
    contract.closes.extend(earlier.closes.iter().filter(|closed| **closed != id).cloned());
    let mut notes = Vec::new();
    let changed: BTreeSet<ItemLabel> = differences(earlier.all_objects(), contract.all_objects())
        .iter()
        .filter(|difference| !earlier.accepts(difference.expected, difference.found))
        .map(|difference| difference.item.into())
        .collect();
    let (stale, kept): (BTreeSet<_>, _) =
        earlier.alternatives.0.iter().cloned().partition(|alternative| changed.contains(&alternative.item));
    contract.alternatives = Alternatives(kept);

    for (name, old) in &earlier.profiles {
        for (kind, object, held) in
            old.privileges.iter().flat_map(|(kind, named)| named.iter().map(move |(object, held)| (kind, object, held)))
        {
            if contract.alternatives.is_empty() {
                break;
            }
            let own = Item::all(&contract.objects).find(|(item, _)| item.name == object);
            let subject = own.map_or(object.as_str(), |(_, own)| own.definition.text(Attribute::OwnedBy));
            if !subject.is_empty()
                && contract.alternatives.concern(subject)
                && let Some(profile) = contract.profiles.get_mut(name)
            {
                profile.privileges.entry(*kind).or_default().entry(object.clone()).or_insert_with(|| held.clone());
            }
        }
    }

    if let Some((history, old)) =
        contract.history.as_mut().zip(earlier.history.as_ref()).filter(|(new, old)| new.source() == old.source())
    {
        if history.earlier.is_none() && old.earlier.is_some() {
            // With a revision left out, a new build would take it for a later one, and open before its own migrations.
            if history.required().eq(old.required()) {
                history.earlier.clone_from(&old.earlier);
            } else {
                notes.push(
                    "warning: the head has changed, so the earlier revisions are dropped; pass --revisions".to_owned(),
                );
            }
        }
        for old in &old.migrations {
            match history.migrations.iter_mut().find(|migration| migration.id == old.id) {
                // With no checksum any is accepted, which somebody chose, as for one that varies with placeholders.
                Some(migration) if old.checksums.is_empty() || migration.checksums.is_subset(&old.checksums) => {
                    migration.checksums.clone_from(&old.checksums)
                }
                None if old.optional => history.migrations.push(old.clone()),
                _ => {}
            }
        }
    }
    let dropped = stale
        .into_iter()
        .map(|alternative| format!("the alternative for {} is dropped, because that has changed", alternative.item));
    dropped.chain(notes).chain(no_longer_judged(contract, earlier)).collect()
}

/// A flag that was forgotten, or drift in the database that was captured, must not loosen a contract unseen.
fn no_longer_judged(contract: &Contract, earlier: &Contract) -> Vec<String> {
    let schemas = earlier.schemas.difference(&contract.schemas).map(|schema| format!("the schema {schema}"));
    let profiles = earlier
        .profiles
        .keys()
        .filter(|name| !contract.profiles.contains_key(*name))
        .map(|name| format!("the profile {name}"));
    let loosened = earlier
        .each_partition
        .iter()
        .filter(|(root, had)| !contract.each_partition.get(*root).is_some_and(|has| has.is_superset(had)));
    let rules = loosened.map(|(root, _)| format!("something that each partition of {root} had"));
    schemas.chain(profiles).chain(rules).map(|what| format!("warning: {what} is no longer in the contract")).collect()
}
