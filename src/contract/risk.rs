//! The classifier: whether a change to one object or part can break the build that expects it as it was.

use strum::Display;

use super::{
    difference::{Difference, finished},
    model::Contract,
    profile::Profile,
    sql::{ConstraintForm, may_refuse_null, mentions, sequence_of, without_arguments},
};
use crate::model::{Action, Attribute, Definition, Item, Object, ObjectKind, Objects, PartKind, SecurableKind};

/// A file that was edited by hand could have a domain based on itself.
const MAX_DOMAIN_DEPTH: usize = 32;

/// Why a change can break the old build. A change that has no risk is additive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
#[allow(missing_docs, reason = "each is described by its text")]
pub enum Risk {
    #[strum(to_string = "the old build may use it")]
    MayBeInUse,
    #[strum(to_string = "the old build expects it as it was")]
    Redefined,
    #[strum(to_string = "an overload can make the old build's calls ambiguous")]
    Overload,
    #[strum(to_string = "the old build's values have too few fields")]
    NewField,
    #[strum(to_string = "a new required column, which the old build does not fill")]
    RequiredColumn,
    #[strum(to_string = "its default uses a sequence that the role may not")]
    SequenceNotGranted,
    #[strum(to_string = "a new constraint on old columns")]
    ConstrainsOldColumns,
    #[strum(to_string = "rows that the old build writes may not satisfy it")]
    RefusesOldRows,
    #[strum(to_string = "it changes what the old build's statements do")]
    ChangesStatements,
    #[strum(to_string = "the old build makes partitions by the old rule")]
    PartitionRule,
    #[strum(to_string = "a privilege is revoked")]
    Revoked,
    #[strum(to_string = "the old build reads the old table")]
    HistoryMoved,
    #[strum(to_string = "a migration that has run is edited")]
    MigrationEdited,
    #[strum(to_string = "a migration that the old build requires is gone")]
    MigrationRemoved,
    #[strum(to_string = "a capability is withdrawn or changed")]
    CapabilityWithdrawn,
}

/// The risk of one difference between the two contracts' objects. The whole object must be in both, or new itself.
pub(super) fn object_risk(old: &Contract, new: &Contract, difference: Difference) -> Option<Risk> {
    let Difference { item, expected, found } = difference;
    let Some(definition) = found else { return Some(Risk::MayBeInUse) };
    if let Some(before) = expected {
        return (finished(before) != *definition).then_some(Risk::Redefined);
    }
    let Some((part, _)) = item.part else { return overload_risk(old, item) };
    let sides = [old, new].map(|contract| &contract.objects[&item.kind][item.name]);
    match part {
        PartKind::Column if item.kind == ObjectKind::Type => Some(Risk::NewField),
        PartKind::Column => column_risk(new, item.name, definition),
        PartKind::Index if !definition.has(Attribute::Unique) => None,
        PartKind::Index | PartKind::Constraint => constraint_risk(sides, definition),
        PartKind::Trigger | PartKind::Rule | PartKind::Policy => Some(Risk::ChangesStatements),
    }
}

fn overload_risk(old: &Contract, item: Item) -> Option<Risk> {
    let name = without_arguments(item.name)?;
    Item::all(&old.objects).any(|(other, _)| without_arguments(other.name) == Some(name)).then_some(Risk::Overload)
}

/// Why the old build's inserts may fail once this column is there.
fn column_risk(new: &Contract, table: &str, column: &Definition) -> Option<Risk> {
    if must_be_filled(column, &new.objects) {
        return Some(Risk::RequiredColumn);
    }
    let sequence = sequence_of(column.text(Attribute::Default))?;
    let cannot_draw = |profile: &Profile| {
        profile.held(SecurableKind::Table, table).any(|privilege| privilege.action == Action::Insert)
            && profile.held(SecurableKind::Sequence, &sequence).next().is_none()
    };
    new.profiles.values().any(cannot_draw).then_some(Risk::SequenceNotGranted)
}

/// Whether an insert that leaves the column out fails. `objects` has its domain.
pub fn must_be_filled(column: &Definition, objects: &Objects) -> bool {
    // The column's own rules, then those of its domain, and of that domain's.
    let domain = |of: &Definition| objects.get(&ObjectKind::Domain)?.get(of.text(Attribute::Type));
    let domains: Vec<&Object> =
        std::iter::successors(domain(column), |outer| domain(&outer.definition)).take(MAX_DOMAIN_DEPTH).collect();
    let rules = || std::iter::once(column).chain(domains.iter().map(|domain| &domain.definition));
    let mut checks = domains.iter().flat_map(|domain| domain.parts.values()).flat_map(|named| named.values());
    let refuses_null = rules().any(|rule| rule.has(Attribute::NotNull))
        || checks.any(|check| may_refuse_null(check.text(Attribute::Sql)));
    refuses_null && !rules().any(|rule| rule.has(Attribute::Default) || rule.has(Attribute::Identity))
}

/// A constraint is additive only if it is on new columns alone, and accepts what they hold when left out.
fn constraint_risk([old, new]: [&Object; 2], constraint: &Definition) -> Option<Risk> {
    let sql = constraint.text(Attribute::Sql);
    let used = mentioned_columns(new, sql);
    let uses_old_columns = !mentioned_columns(old, sql).is_empty();
    if used.is_empty() || uses_old_columns || used.iter().any(|column| column.has(Attribute::Generated)) {
        return Some(Risk::ConstrainsOldColumns);
    }
    let has_default = |column: &&Definition| column.has(Attribute::Default);
    let accepts_nulls = !used.iter().any(has_default) && !may_refuse_null(sql);
    // A CHECK is taken to accept the defaults that were written beside it. Keys depend on other rows.
    let accepts_defaults = ConstraintForm::of(sql) == ConstraintForm::Check && used.iter().all(has_default);
    if accepts_nulls || accepts_defaults { None } else { Some(Risk::RefusesOldRows) }
}

fn mentioned_columns<'a>(object: &'a Object, sql: &str) -> Vec<&'a Definition> {
    let all = object.parts.get(&PartKind::Column).into_iter().flatten();
    all.filter(|(name, _)| mentions(sql, name)).map(|(_, column)| column).collect()
}
