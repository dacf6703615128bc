//! The classifier: what a difference does to the build that expects things as its contract has them. The audit, `diff`
//! and `capture --serves` all ask it.
//!
//! It calls a form milder than breaking only where it can show that. What it assumes is listed in docs/contracts.md.

mod columns;
mod objects;
mod privileges;
mod rules;
mod states;
#[cfg(test)]
mod tests;

use self::states::Sides;
pub use self::{
    columns::must_be_filled,
    privileges::{Need, needs_of, of_extra_privilege},
    rules::{of_lost_rule, of_new_trigger},
    states::Classifier,
};
use super::difference::Difference;
use crate::model::{Attribute, Consequence, Definition, Item, Object, ObjectKind, PartKind, PolicyRole};

impl Classifier<'_> {
    /// The consequence of one difference. That of a new object covers all that is on it.
    pub fn of(&self, difference: &Difference) -> Consequence {
        let Difference { item, expected, found, objects } = *difference;
        let sides = match objects {
            [Some(old), Some(new)] => Sides { kind: item.kind, old, new },
            [None, Some(new)] if item.part.is_none() => return self.of_new_object(item, new),
            [None, _] => return found.map_or(Consequence::Unused, |part| self.of_part_of_new_object(part)),
            [Some(_), None] if item.kind == ObjectKind::Statistics => return Consequence::Slower,
            [Some(_), None] => return Consequence::MayBeInUse,
        };
        match (item.part, expected, found) {
            (None, ..) => self.of_changed_object(item.name, sides),
            (Some((PartKind::Column, name)), None, Some(_)) => self.of_new_column(sides, name),
            (Some((PartKind::Column, _)), Some(old), Some(new)) if self.leads_to_another_overload(old, new) => {
                Consequence::Overload
            }
            (Some((PartKind::Column, _)), Some(old), Some(new)) => columns::of_changed(old, new),
            (Some((PartKind::Constraint | PartKind::Index, _)), ..) => self.of_rule(sides, expected, found),
            (Some((PartKind::Trigger | PartKind::Rule, _)), None, Some(new)) => of_new_trigger(new),
            (Some((PartKind::Policy, _)), None, Some(new)) => self.of_new_policy(new),
            (Some((PartKind::Policy, _)), ..) => Consequence::ChangesRows,
            (_, Some(_), Some(_)) => Consequence::Redefined,
            _ => Consequence::MayBeInUse,
        }
    }

    /// Whether a named role is the build's, or owns a view or definer routine, is not in the policy's definition. If it
    /// is, the role check or the owners' rights show a breaking difference of their own.
    fn of_new_policy(&self, policy: &Definition) -> Consequence {
        let runs_as_owner = |(item, object): (Item, &Object)| {
            item.kind == ObjectKind::View
                || object.definition.has(Attribute::SecurityDefiner)
                || object.parts.contains_key(&PartKind::Rule)
        };
        let may_apply = self.old.profiles.is_empty()
            || policy.list(Attribute::Roles).iter().any(|role| PolicyRole::covers_the_build(role))
            || (!self.knows_owners && self.old.all_objects().any(runs_as_owner));
        if may_apply { Consequence::ChangesRows } else { Consequence::OthersPolicy }
    }
}
