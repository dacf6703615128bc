//! Constraints, indexes and triggers that are new, changed or gone.

use super::{
    columns::{any_value, is_the_builds, is_widened, value_of},
    states::{Classifier, Sides},
};
use crate::{
    contract::{
        difference::{differing, finished, is_same},
        profile::Profile,
        sql::{
            Expression, ForeignKey, Index, Known, MAX_INDEX_ENTRY, Rule, TypeName, is_after_trigger, is_primary_key,
            is_same_but_for_casts, once_validated,
        },
    },
    model::{Action, Attribute, Consequence, Definition, Object, ObjectKind, PartKind},
};

/// The consequence of a new trigger or rule, on a table or on one of its partitions.
pub fn of_new_trigger(trigger: &Definition) -> Consequence {
    if is_after_trigger(trigger.text(Attribute::Sql)) {
        Consequence::AfterTrigger
    } else {
        Consequence::ChangesStatements
    }
}

/// The consequence of losing a constraint, an index or a partition's trigger, with nothing in its place.
pub fn of_lost_rule(lost: &Definition) -> Consequence {
    match Rule::of(lost) {
        Some(Rule::Plain(_)) => Consequence::Slower,
        Some(_) => Consequence::Weakened,
        None => Consequence::MayBeInUse,
    }
}

impl Classifier<'_> {
    /// The consequence of a difference in a constraint or an index.
    pub(super) fn of_rule(&self, sides: Sides, old: Option<&Definition>, new: Option<&Definition>) -> Consequence {
        if let Some((old, new)) = old.zip(new) {
            if is_same(Some(&finished(old)), Some(new)) {
                return Consequence::Finished;
            }
            if is_respelled(sides, old, new) {
                return Consequence::Wider;
            }
        }
        let lost = old.map(|old| match of_lost_rule(old) {
            Consequence::Weakened if is_kept_otherwise(old, sides.new) => Consequence::Renamed,
            consequence => consequence,
        });
        Consequence::gravest(lost.into_iter().chain(new.map(|new| self.of_new_rule(sides, new))))
            .unwrap_or(Consequence::Redefined)
    }

    /// Nothing on a new table matters to the build, but for a key that holds on to the rows of an old one.
    pub(super) fn of_part_of_new_object(&self, part: &Definition) -> Consequence {
        // One that cascades can still fail, on the new table's own constraints and triggers.
        let blocks = |key: &ForeignKey| {
            [Action::Update, Action::Delete, Action::Truncate]
                .into_iter()
                .any(|action| self.build_may(action, &key.table))
        };
        match Rule::of(part) {
            Some(Rule::Foreign(key)) if blocks(&key) => Consequence::BlocksChanges,
            _ => Consequence::Unused,
        }
    }

    /// Whether the build may do this to one of its tables. With no profile, it may do anything.
    fn build_may(&self, action: Action, table: &str) -> bool {
        let mut profiles = self.old.profiles.values().flat_map(Profile::with_switches);
        self.old.named(table).is_some() && (self.old.profiles.is_empty() || profiles.any(|it| it.may(action, table)))
    }

    fn of_new_rule(&self, sides: Sides, definition: &Definition) -> Consequence {
        let Some(rule) = Rule::of(definition) else { return Consequence::RefusesOldRows };
        let table = Table { classifier: self, sides };
        let consequence = match &rule {
            Rule::Plain(index) if table.has_room_for_every_row(index) => return Consequence::PlainIndex,
            Rule::Plain(_) => return Consequence::IndexMayRefuse,
            _ if rules(sides.old).any(|old| Rule::of(old).as_ref() == Some(&rule)) => return Consequence::Renamed,
            // ON CONFLICT fails if any index that fits its columns is deferrable.
            Rule::Unique(index) if index.is_deferrable && has_a_key_on(sides.old, &index.keys) => {
                return Consequence::ChangesStatements;
            }
            _ if sides.kind == ObjectKind::Domain => return Consequence::ConstrainsOldColumns,
            Rule::Check(condition) => {
                let each = condition.conjuncts().into_iter().map(|conjunct| table.of_condition(&conjunct));
                Consequence::gravest(each).unwrap_or(Consequence::RefusesOldRows)
            }
            Rule::Unique(index) | Rule::Exclusion(index) => table.of_key(&rule, index),
            Rule::Foreign(key) => table.of_foreign_key(&rule, key),
        };
        // Until it is validated, rows from before a new column had its default may not satisfy it.
        let is_unvalidated = once_validated(definition.text(Attribute::Sql)).is_some();
        if consequence == Consequence::AcceptsNewColumns && is_unvalidated {
            return Consequence::OldRowsMayFail;
        }
        consequence
    }
}

/// A table that has a new rule.
struct Table<'a> {
    classifier: &'a Classifier<'a>,
    sides: Sides<'a>,
}

impl Table<'_> {
    /// The expression's value in a row that the build inserts.
    fn value(&self, expression: &Expression) -> Option<Known> {
        expression.evaluate(&|name| value_of(name, self.sides, &self.classifier.new))
    }

    /// Whether the expressions use some column of the build's, and whether they use some new one.
    fn uses<'e>(&self, expressions: impl IntoIterator<Item = &'e Expression>) -> (bool, bool) {
        let names: Vec<&str> = expressions.into_iter().flat_map(Expression::names).collect();
        let columns = || names.iter().filter(|name| self.sides.new.part(PartKind::Column, name).is_some());
        (columns().any(|name| is_the_builds(self.sides, name)), columns().any(|name| !is_the_builds(self.sides, name)))
    }

    /// A rule that also uses an old column may refuse the build's update of a row that a newer build has filled.
    fn of_condition(&self, condition: &Expression) -> Consequence {
        let is_accepted = self.value(condition).is_some_and(|result| result.passes_a_check());
        match self.uses([condition]) {
            (true, false) => Consequence::ConstrainsOldColumns,
            (true, true) if is_accepted => Consequence::ConstrainsOldColumns,
            (false, _) if is_accepted => Consequence::AcceptsNewColumns,
            _ => Consequence::RefusesOldRows,
        }
    }

    fn of_key(&self, rule: &Rule, index: &Index) -> Consequence {
        let ((has_old_keys, has_new_keys), (has_old_predicate, _)) =
            (self.uses(&index.keys), self.uses(&index.predicate));
        let values: Option<Vec<Known>> = index.keys.iter().map(|key| self.value(key)).collect();
        let is_apart = |value: &Known| match value {
            Known::Null => !index.nulls_collide,
            // The operator of an exclusion constraint may find two different values in conflict.
            Known::Fresh => matches!(rule, Rule::Unique(_)),
            _ => false,
        };
        match values {
            _ if has_old_keys || (has_old_predicate && !has_new_keys) => Consequence::ConstrainsOldColumns,
            _ if self.leaves_out_new_rows(index) => Consequence::AcceptsNewColumns,
            Some(values) if !values.iter().any(is_apart) => Consequence::RefusesOldRows,
            Some(_) if has_old_predicate => Consequence::ConstrainsOldColumns,
            Some(_) if self.has_room_for_every_row(index) => Consequence::AcceptsNewColumns,
            Some(_) => Consequence::IndexMayRefuse,
            None => Consequence::RefusesOldRows,
        }
    }

    fn of_foreign_key(&self, rule: &Rule, key: &ForeignKey) -> Consequence {
        let is_null = |column: &Expression| self.value(column) == Some(Known::Null);
        let nulls = key.columns.iter().filter(|column| is_null(column)).count();
        let is_unchecked = nulls == key.columns.len() || (nulls > 0 && !key.is_match_full);
        match self.uses(rule.expressions()) {
            (false, _) if is_unchecked && self.classifier.build_may(Action::Truncate, &key.table) => {
                Consequence::BlocksChanges
            }
            (false, _) if is_unchecked => Consequence::AcceptsNewColumns,
            _ if is_unchecked => Consequence::ConstrainsOldColumns,
            _ if key.follows_deletes || key.follows_updates => Consequence::Cascades,
            (_, false) => Consequence::ConstrainsOldColumns,
            (_, true) => Consequence::RefusesOldRows,
        }
    }

    fn leaves_out_new_rows(&self, index: &Index) -> bool {
        let is_left_out = |predicate: &Expression| {
            !self.uses([predicate]).0 && matches!(self.value(predicate), Some(Known::Null | Known::Boolean(false)))
        };
        index.predicate.as_ref().is_some_and(is_left_out)
    }

    /// Whether an entry can be made for any row that the build writes.
    fn has_room_for_every_row(&self, index: &Index) -> bool {
        let most_bytes = |key: &Expression| match self.value(key)? {
            Known::Text(text) => Some(text.len()),
            Known::NotNull | Known::Anything if index.method != "hash" => {
                let column = self.sides.new.part(PartKind::Column, key.column()?)?;
                let type_name = column.text(Attribute::Type);
                let named = self.classifier.new.get(&(ObjectKind::Type, type_name));
                let is_enum = named.is_some_and(|named| named.definition.has(Attribute::Labels));
                if is_enum { Some(size_of::<u32>()) } else { TypeName::of(type_name)?.most_bytes() }
            }
            _ => Some(size_of::<u128>()),
        };
        let bytes: Option<usize> = index.keys.iter().chain(&index.included).map(most_bytes).sum();
        self.leaves_out_new_rows(index)
            || (bytes.is_some_and(|bytes| bytes < MAX_INDEX_ENTRY)
                && index.predicate.iter().all(|predicate| self.value(predicate).is_some()))
    }
}

fn rules(table: &Object) -> impl Iterator<Item = &Definition> {
    table.parts_of(PartKind::Constraint).chain(table.parts_of(PartKind::Index)).map(|(_, rule)| rule)
}

fn has_a_key_on(table: &Object, keys: &[Expression]) -> bool {
    let is_on_them = |index: &Index| index.keys.len() == keys.len() && keys.iter().all(|key| index.keys.contains(key));
    rules(table).filter_map(Rule::of).any(|rule| matches!(&rule, Rule::Unique(index) if is_on_them(index)))
}

/// Whether the table still enforces the rule in full, under another name or in another form. Only a primary key stands
/// in for one, since a query that groups by it may select any column.
fn is_kept_otherwise(lost: &Definition, table: &Object) -> bool {
    let rule = Rule::of(lost);
    let is_in_force = |other: &Definition| finished(other) == *other && !other.has(Attribute::TriggersDisabled);
    let is_required = |condition: &Expression| {
        let column = condition.required_column().and_then(|name| table.part(PartKind::Column, name));
        column.is_some_and(|column| any_value(column) == Known::NotNull)
    };
    let is_primary = |rule: &Definition| is_primary_key(rule.text(Attribute::Sql));
    rules(table).any(|other| is_in_force(other) && Rule::of(other) == rule && is_primary(other) >= is_primary(lost))
        || matches!(&rule, Some(Rule::Check(condition)) if condition.conjuncts().iter().all(is_required))
}

/// Whether the rule differs only as PostgreSQL rewrote it, when one of its columns was widened.
fn is_respelled(sides: Sides, old: &Definition, new: &Definition) -> bool {
    let was_widened = |(name, old): &(&String, &Definition)| {
        sides.new.part(PartKind::Column, name).is_some_and(|new| is_widened(old, new))
    };
    let widened: Vec<&str> =
        sides.old.parts_of(PartKind::Column).filter(was_widened).map(|(name, _)| name.as_str()).collect();
    differing(old, new).eq([Attribute::Sql])
        && is_same_but_for_casts(old.text(Attribute::Sql), new.text(Attribute::Sql), &widened)
}
