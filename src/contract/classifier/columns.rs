//! Columns that are new or changed, and what a new one holds when the build leaves it out.

use super::states::{Classifier, ObjectIndex, Sides};
use crate::{
    contract::{
        difference::differing,
        sql::{Call, Expression, Known, Rule, TypeName},
    },
    model::{Attribute, Consequence, Definition, Item, Object, ObjectKind, Objects, PartKind},
};

/// A file that was edited by hand could have a domain based on itself.
const MAX_DOMAIN_DEPTH: usize = 32;

/// What comes of an insert that leaves a column out.
enum Filling {
    /// The column holds this.
    Holds(Known),
    /// Its default or expression may raise an error.
    MayFail,
    /// The insert fails, or cannot be shown not to.
    Fails(Consequence),
}

impl Classifier<'_> {
    pub(super) fn of_new_column(&self, sides: Sides, name: &str) -> Consequence {
        let Some(column) = sides.new.part(PartKind::Column, name) else { return Consequence::MayBeInUse };
        match sides.kind {
            ObjectKind::Type => Consequence::NewField,
            // The view's own difference says whether its query is still the same.
            ObjectKind::View | ObjectKind::MaterializedView => Consequence::Unused,
            _ => match filling(column, sides, &self.new) {
                Filling::Fails(consequence) => consequence,
                Filling::MayFail => Consequence::ExpressionMayFail,
                Filling::Holds(_) if column.has(Attribute::NotNullUnvalidated) => Consequence::OldRowsMayFail,
                // With no profile, nothing shows that the build may draw from its sequence.
                Filling::Holds(_) if self.old.profiles.is_empty() && draws_from_a_sequence(column) => {
                    Consequence::ExpressionMayFail
                }
                Filling::Holds(_) => Consequence::OptionalColumn,
            },
        }
    }
}

/// Whether an insert that leaves out this column fails. `objects` has its domain and its sequence.
pub fn must_be_filled(column: &Definition, [old, new]: [&Object; 2], objects: &Objects) -> bool {
    let index = Item::all(objects).map(|(item, object)| ((item.kind, item.name), object)).collect();
    matches!(
        filling(column, Sides { kind: ObjectKind::Table, old, new }, &index),
        Filling::Fails(Consequence::RequiredColumn)
    )
}

/// The domain of a column, then that of the domain, and so on, as far as `find` knows them by name.
pub(super) fn domains<'a>(column: &Definition, find: impl Fn(&str) -> Option<&'a Object>) -> Vec<&'a Object> {
    let outermost = find(column.text(Attribute::Type));
    std::iter::successors(outermost, |outer| find(outer.definition.text(Attribute::Type)))
        .take(MAX_DOMAIN_DEPTH)
        .collect()
}

/// Whether the build decides the column's value: the column is an old one, or is computed from such.
pub(super) fn is_the_builds(sides: Sides, name: &str) -> bool {
    let is_old = |name: &str| sides.old.part(PartKind::Column, name).is_some();
    let computed = || sides.new.part(PartKind::Column, name).filter(|column| column.has(Attribute::Generated));
    is_old(name) || computed().is_some_and(|it| Expression::of(it.text(Attribute::Sql)).names().into_iter().any(is_old))
}

/// What is known of the column with this name, in a row that the build inserts.
pub(super) fn value_of(name: &str, sides: Sides, objects: &ObjectIndex) -> Option<Known> {
    let column = sides.new.part(PartKind::Column, name)?;
    match (!is_the_builds(sides, name)).then(|| filling(column, sides, objects)) {
        Some(Filling::Holds(value)) => Some(value),
        _ => Some(any_value(column)),
    }
}

/// What is known of a column in a row that the build writes, if the build may give it any value.
pub(super) fn any_value(column: &Definition) -> Known {
    let is_required = column.has(Attribute::NotNull) && !column.has(Attribute::NotNullUnvalidated);
    if is_required { Known::NotNull } else { Known::Anything }
}

fn filling(column: &Definition, sides: Sides, objects: &ObjectIndex) -> Filling {
    let domains = domains(column, |name| objects.get(&(ObjectKind::Domain, name)).copied());
    // The column's own rules come first, then those of its domain, and of that domain's.
    let layers = || std::iter::once(column).chain(domains.iter().map(|domain| &domain.definition));
    let innermost = layers().last().unwrap_or(column);
    let source = if column.has(Attribute::Generated) { Attribute::Sql } else { Attribute::Default };
    let expression = layers().find(|layer| layer.has(source)).map(|layer| Expression::of(layer.text(source)));
    let calls: Vec<Call> = expression.iter().flat_map(Expression::calls).collect();
    let is_unseen = |sequence: &str| !objects.contains_key(&(ObjectKind::Sequence, sequence));
    if innermost.has(Attribute::OfDomain) || calls.iter().any(|call| call.sequence.as_deref().is_some_and(is_unseen)) {
        return Filling::Fails(Consequence::Unseen);
    }
    let is_required = layers().any(|layer| layer.has(Attribute::NotNull));
    if calls.iter().any(|call| call.reads_a_setting() && (call.arguments == 1 || is_required)) {
        return Filling::Fails(Consequence::RequiredColumn);
    }

    // A generated column cannot use another, but a file that was edited by hand could have it use itself.
    let operand = |name: &str| match sides.new.part(PartKind::Column, name)? {
        other if other.has(Attribute::Generated) || !column.has(Attribute::Generated) => None,
        _ => value_of(name, sides, objects),
    };
    let value = match expression {
        _ if column.has(Attribute::Identity) => Some(Known::Fresh),
        None => Some(Known::Null),
        Some(expression) => {
            expression.evaluate(&operand).and_then(|value| TypeName::of(innermost.text(Attribute::Type))?.store(value))
        }
    };
    let Some(value) = value else { return Filling::MayFail };
    let accepts = |(_, check): (_, &Definition)| match Rule::of(check) {
        Some(Rule::Check(condition)) => {
            condition.evaluate(&|name| (name == "VALUE").then(|| value.clone())).is_some_and(|it| it.passes_a_check())
        }
        _ => false,
    };
    let is_accepted = (value.is_not_null() || !is_required)
        && domains.iter().flat_map(|domain| domain.parts_of(PartKind::Constraint)).all(accepts);
    match value {
        _ if is_accepted => Filling::Holds(value),
        // What is computed from the build's own columns is refused for some rows, as by any rule on those.
        Known::Anything | Known::NotNull if column.has(Attribute::Generated) => Filling::MayFail,
        _ => Filling::Fails(Consequence::RequiredColumn),
    }
}

fn draws_from_a_sequence(column: &Definition) -> bool {
    Expression::of(column.text(Attribute::Default)).calls().iter().any(|call| call.sequence.is_some())
}

pub(super) fn of_changed(old: &Definition, new: &Definition) -> Consequence {
    let default = |of: &Definition| Expression::of(of.text(Attribute::Default)).evaluate(&|_| None);
    let one = |attribute| match attribute {
        Attribute::Type if is_widened(old, new) => Consequence::Wider,
        // The same words have another cast once their column is text.
        Attribute::Default if matches!(default(old), Some(Known::Text(_))) && default(old) == default(new) => {
            Consequence::SameResults
        }
        Attribute::NotNull if new.has(attribute) => Consequence::ConstrainsOldColumns,
        Attribute::NotNullUnvalidated if !old.has(Attribute::NotNull) => Consequence::ConstrainsOldColumns,
        Attribute::NotNullUnvalidated if old.has(attribute) => Consequence::Finished,
        Attribute::NotNull | Attribute::NotNullUnvalidated => Consequence::Weakened,
        _ => Consequence::Redefined,
    };
    Consequence::gravest(differing(old, new).map(one)).unwrap_or(Consequence::SameResults)
}

pub(super) fn is_widened(old: &Definition, new: &Definition) -> bool {
    let [old, new] = [old, new].map(|column| TypeName::of(column.text(Attribute::Type)));
    old.zip(new).is_some_and(|(old, new)| old != new && new.is_wider_than(&old))
}
