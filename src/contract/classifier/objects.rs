//! Whole objects that are new or changed.

use super::states::{Classifier, Sides};
use crate::{
    contract::{
        profile::{Privileges, Profile},
        sql::{
            Known, Rule, TypeName, appended_columns, argument_types, is_primary_key, without_arguments, without_schema,
        },
    },
    model::{Attribute, Consequence, Definition, Item, Object, ObjectKind, PartKind, SecurableKind},
};

impl Classifier<'_> {
    pub(super) fn of_new_object(&self, item: Item, object: &Object) -> Consequence {
        match item.kind {
            _ if self.is_overload(item, object) => {
                // No old call has a value of a new type, but PostgreSQL can take an untyped constant for one.
                if self.takes_a_new_type(item.name) { Consequence::AmbiguousCall } else { Consequence::Overload }
            }
            // PostgreSQL takes a call that fits no function exactly for a cast to the type of that name.
            ObjectKind::Type | ObjectKind::Domain
                if object.definition.has(Attribute::OverloadsBuiltIn) || self.is_an_old_routine(item.name) =>
            {
                // A cast to an enum fails for all but its labels, where one to a domain can pass in silence.
                if item.kind == ObjectKind::Domain { Consequence::Overload } else { Consequence::AmbiguousCall }
            }
            // A default conversion is applied to a session's text unasked.
            ObjectKind::Conversion => Consequence::ChangesStatements,
            _ => {
                let keys = object.parts_of(PartKind::Constraint).map(|(_, key)| self.of_part_of_new_object(key));
                Consequence::gravest(keys).unwrap_or(Consequence::Unused)
            }
        }
    }

    fn is_overload(&self, item: Item, object: &Object) -> bool {
        without_arguments(item.name).is_some_and(|name| {
            item.kind == ObjectKind::Operator
                || object.definition.has(Attribute::OverloadsBuiltIn)
                || self.is_an_old_routine(name)
        })
    }

    /// Whether some old routine has this name, in whatever schema and with whatever arguments.
    fn is_an_old_routine(&self, name: &str) -> bool {
        let old_names =
            || self.old.all_objects().filter_map(|(old, _)| without_schema(without_arguments(old.name)?)).collect();
        without_schema(name).is_some_and(|name| self.routine_names.get_or_init(old_names).contains(&name))
    }

    /// Whether a call with this column may now reach another routine. Of the types that count as wider, only text and
    /// varchar are two to PostgreSQL, and it prefers text unless some overload takes varchar.
    pub(super) fn leads_to_another_overload(&self, old: &Definition, new: &Definition) -> bool {
        let [was, is] = [old, new].map(|column| TypeName::of(column.text(Attribute::Type)));
        let bare_name = |item: Item| without_schema(without_arguments(item.name)?);
        let takes_varchar = |item: Item| argument_types(item.name).iter().any(|it| it.base() == "character varying");
        let has_a_rival = |(item, object): (Item, &Object)| {
            item.kind == ObjectKind::Operator
                || object.definition.has(Attribute::OverloadsBuiltIn)
                || self.old.all_objects().any(|(other, _)| other != item && bare_name(other) == bare_name(item))
        };
        let overloads_varchar = || self.old.all_objects().filter(|(item, _)| takes_varchar(*item)).any(has_a_rival);
        was.zip(is).is_some_and(|(was, is)| is.is_wider_than(&was) && is.base() != was.base())
            && *self.overloads_varchar.get_or_init(overloads_varchar)
    }

    /// A domain does not count, since the values of the type under it fit it too.
    fn takes_a_new_type(&self, routine: &str) -> bool {
        let is_new = |name: &str| {
            let kinds = [ObjectKind::Type, ObjectKind::Table, ObjectKind::View];
            self.old.owns_schema_of(name)
                && self.old.named(name).is_none()
                && kinds.into_iter().any(|kind| self.new.contains_key(&(kind, name)))
        };
        argument_types(routine).iter().any(|argument| is_new(argument.base()))
    }

    pub(super) fn of_changed_object(&self, name: &str, sides: Sides) -> Consequence {
        let (kind, old, new) = (sides.kind, &sides.old.definition, &sides.new.definition);
        let one = |attribute| match attribute {
            Attribute::Cache => Consequence::SameResults,
            Attribute::ReplicaIdentity if has_wider_identity(sides) => Consequence::SameResults,
            Attribute::Unpopulated if old.has(attribute) => Consequence::Finished,
            Attribute::InheritedBy => self.of_children(old, new),
            Attribute::Labels if keeps_in_order(old.list(attribute), new.list(attribute)) => Consequence::NewLabel,
            Attribute::NotNull if new.has(attribute) => Consequence::ConstrainsOldColumns,
            Attribute::NotNull => Consequence::Weakened,
            Attribute::RowSecurity | Attribute::ForceRowSecurity => Consequence::ChangesRows,
            Attribute::Sql if kind == ObjectKind::Statistics => Consequence::Slower,
            Attribute::Sql if kind == ObjectKind::View && self.reads_by_column(name, old) => Consequence::Redefined,
            Attribute::Sql if matches!(kind, ObjectKind::View | ObjectKind::MaterializedView) => of_view(old, new),
            _ => Consequence::Redefined,
        };
        Consequence::gravest(self.old.unmet(old, new).map(one)).unwrap_or(Consequence::SameResults)
    }

    /// Whether the view may run with grants on only some columns. With one more column, every query of it could fail.
    fn reads_by_column(&self, name: &str, view: &Definition) -> bool {
        let is_by_column = |privileges: &Privileges| privileges.contains_key(&SecurableKind::Column);
        let owner = self.old.owners.get(&ObjectKind::View).and_then(|views| views.get(name));
        let mut profiles = self.old.profiles.values().flat_map(Profile::with_switches);
        owner.is_some_and(|owner| is_by_column(&owner.privileges))
            || (view.runs_as_invoker() && profiles.any(|profile| is_by_column(&profile.privileges)))
    }

    fn of_children(&self, old: &Definition, new: &Definition) -> Consequence {
        let is_new =
            |child: &String| !old.list(Attribute::InheritedBy).contains(child) && !self.old.ignores_table(child);
        if new.list(Attribute::ChildrenWithoutKeys).iter().any(is_new) {
            Consequence::ChildLacksKeys
        } else {
            Consequence::Children
        }
    }
}

fn has_wider_identity(Sides { old, new, .. }: Sides) -> bool {
    let keys = |table: &Object| {
        let identity = table.definition.text(Attribute::ReplicaIdentity);
        let mut rules = table.parts_of(PartKind::Constraint).chain(table.parts_of(PartKind::Index));
        let key = rules.find(|(name, rule)| match identity.split_once(' ') {
            Some((_, index)) => index == *name,
            None => identity.is_empty() && is_primary_key(rule.text(Attribute::Sql)),
        });
        if let Some(Rule::Unique(index)) = key.and_then(|(_, key)| Rule::of(key)) { index.keys } else { Vec::new() }
    };
    let is_full = |table: &Object| table.definition.text(Attribute::ReplicaIdentity) == "full";
    is_full(new) || (!is_full(old) && keys(old).iter().all(|key| keys(new).contains(key)))
}

fn keeps_in_order(old: &[String], new: &[String]) -> bool {
    let mut rest = new.iter();
    old.iter().all(|label| rest.any(|other| other == label))
}

fn of_view(old: &Definition, new: &Definition) -> Consequence {
    match appended_columns(old.text(Attribute::Sql), new.text(Attribute::Sql)) {
        None => Consequence::Redefined,
        Some(columns) if columns.iter().all(|column| column.evaluate(&|_| Some(Known::Anything)).is_some()) => {
            Consequence::MoreViewColumns
        }
        Some(_) => Consequence::ExpressionMayFail,
    }
}
