//! Changes to objects, and to what each partition has.

use std::collections::BTreeSet;

use super::change::{Change, Changed, described, listed};
use crate::{
    contract::{
        classifier::{Classifier, Need, needs_of, of_lost_rule, of_new_trigger},
        difference::{Difference, differences},
        model::{Contract, Exactness},
        profile::Profile,
        sql::{Rule, schema_of, split_last, without_arguments},
    },
    model::{
        Action, Attribute, Consequence, Definition, Item, ObjectKind, OwnedItem, PartKind, SecurableKind, identifier,
    },
};

pub(super) fn changes(old: &Contract, new: &Contract, with_dependencies: bool) -> Vec<Change> {
    // A compatible audit sees only the schemas that the old contract reads, and must not class anything worse than this.
    let read = old.schemas_to_read();
    let is_seen = |(item, _): &(Item, _)| {
        old.is_exact(Exactness::Schema) || schema_of(item.name).is_some_and(|schema| read.contains(&schema))
    };
    let seen = Item::all(&new.objects).chain(Item::all(&new.dependencies).filter(is_seen));
    let classifier = Classifier::new(old, seen, with_dependencies);
    let mut all = differences(Item::all(&old.objects), Item::all(&new.objects));
    if with_dependencies {
        all.extend(differences(Item::all(&old.dependencies), Item::all(&new.dependencies)));
    }
    // The parts of a new object come with it.
    all.retain(|it| (it.item.part.is_none() || it.objects[0].is_some()) && !old.accepts(it.expected, it.found));
    let change = |difference: Difference| {
        let Difference { item, expected, found, objects } = difference;
        let is_dependency = [old, new].iter().any(|side| item.whole().find_in(&side.dependencies).is_some());
        let consequence = match found {
            // It has only come into use or gone out of it. Whatever uses it has a change of its own.
            _ if is_dependency && objects.contains(&None) => Consequence::AuditOnly,
            Some(part) if expected.is_none() && is_not_granted(old, new, item, part) => Consequence::NotGranted,
            _ => classifier.of(&difference),
        };
        let [was, is] = [expected, found].map(|side| side.map(described));
        let change = Change::between(Changed::Item(item.into()), was, is, |_, _| consequence)?;
        let owner = expected.and_then(|it| it.get(Attribute::OwnedBy));
        Some(Change {
            goes_with: owner.map(|column| items_named(old, &column.to_string())).unwrap_or_default(),
            ..change
        })
    };
    all.into_iter().filter_map(change).chain(each_partition(old, new, with_dependencies)).collect()
}

/// The object or column with this qualified name, and whatever it goes with: a column's table, or a sequence's column.
pub(super) fn items_named(contract: &Contract, name: &str) -> Vec<OwnedItem> {
    let whole = |name: &str| {
        let mut kinds = contract.objects.iter();
        kinds.find_map(|(kind, named)| {
            named.get_key_value(name).map(|(name, object)| (Item::object(*kind, name), object))
        })
    };
    let column = |name: &str| {
        let (table, column) = split_last(name)?;
        let (table, object) = whole(&table)?;
        let column = object.parts_of(PartKind::Column).find(|(name, _)| identifier(name) == column);
        let column = column.map(|(name, _)| Item { part: Some((PartKind::Column, name)), ..table });
        Some(column.into_iter().chain([table]).map(OwnedItem::from).collect::<Vec<_>>())
    };
    match whole(name) {
        Some((item, object)) => {
            column(object.definition.text(Attribute::OwnedBy)).into_iter().flatten().chain([item.into()]).collect()
        }
        None => column(name).unwrap_or_default(),
    }
}

/// Whether a new part of an old table uses something that one of the table's writers may not.
fn is_not_granted(old: &Contract, new: &Contract, item: Item, part: &Definition) -> bool {
    let Some((kind, _)) = item.part else { return false };
    let may_use = |profile: &Profile, need: &Need| {
        let names =
            |kind| [&profile.privileges, &profile.needs].into_iter().filter_map(move |it| it.get(&kind)).flatten();
        match need {
            Need::Sequence(sequence) => names(SecurableKind::Sequence).any(|(name, held)| {
                name == sequence && held.iter().any(|it| matches!(it.action, Action::Usage | Action::Update))
            }),
            // Format 1 does not say who may call a routine of another schema or of an extension.
            Need::Routine(routine) => {
                !new.has_dependencies()
                    || names(SecurableKind::Routine).any(|(name, _)| without_arguments(name) == Some(routine))
            }
        }
    };
    let needs = needs_of(kind, part, |name| new.object(ObjectKind::Domain, name));
    let kept = new.profiles.iter().filter(|(name, _)| old.profiles.is_empty() || old.profiles.contains_key(*name));
    let lacks =
        |it: &Profile| needs.iter().any(|(action, need)| !may_use(it, need) && new.lets(it, *action, item.name));
    kept.flat_map(|(_, profile)| profile.with_switches()).any(lacks)
}

fn each_partition(old: &Contract, new: &Contract, with_triggers: bool) -> Vec<Change> {
    let change = |table: &String| {
        let [was, is] = [old, new].map(|contract| -> BTreeSet<&Definition> {
            let all = contract.each_partition.get(table).into_iter().flatten();
            all.filter(|it| with_triggers || Rule::of(it).is_some()).collect()
        });
        let gained = is.difference(&was).map(|rule| match Rule::of(rule) {
            _ if old.named(table).is_none() => Consequence::Unused,
            Some(Rule::Plain(_)) => Consequence::IndexMayRefuse,
            Some(Rule::Foreign(key)) if key.follows_deletes || key.follows_updates => Consequence::Cascades,
            Some(_) => Consequence::ConstrainsOldColumns,
            None if old.partition_triggers(table).contains(rule) => Consequence::AuditOnly,
            None => of_new_trigger(rule),
        });
        let consequence = Consequence::gravest(was.difference(&is).map(|rule| of_lost_rule(rule)).chain(gained))?;
        let [was, is] = [was, is].map(|rules| (!rules.is_empty()).then(|| listed(rules)));
        let change = Change::between(Changed::EachPartition(table.clone()), was, is, |_, _| consequence)?;
        Some(Change { goes_with: items_named(old, table), ..change })
    };
    BTreeSet::from_iter(old.each_partition.keys().chain(new.each_partition.keys()))
        .into_iter()
        .filter_map(change)
        .collect()
}
