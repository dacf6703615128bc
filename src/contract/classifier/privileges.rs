//! Privileges that a role has gained, and those that it needs because of what a table has gained.

use crate::{
    contract::{
        model::Contract,
        sql::{Expression, Rule, schema_of, split_last},
    },
    model::{Attribute, Consequence, Definition, PartKind, SecurableKind, Target, identifier},
};

/// Something that whoever writes a row must be allowed to use.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// The sequence with this qualified name.
    Sequence(String),
    /// A routine with this qualified name, less its argument types.
    Routine(String),
}

/// What it takes to evaluate this column's default, or this constraint or index. An identity column takes nothing.
pub fn needs_of(kind: PartKind, part: &Definition) -> Vec<Need> {
    let calls = match kind {
        PartKind::Column => {
            [Attribute::Default, Attribute::Sql].iter().flat_map(|it| Expression::of(part.text(*it)).calls()).collect()
        }
        PartKind::Constraint | PartKind::Index => {
            Rule::of(part).iter().flat_map(Rule::expressions).flat_map(Expression::calls).collect()
        }
        PartKind::Trigger | PartKind::Policy | PartKind::Rule => Vec::new(),
    };
    let needs = calls.into_iter().filter_map(|call| match call.sequence {
        Some(sequence) => Some(Need::Sequence(sequence)),
        None => schema_of(&call.name).map(|_| Need::Routine(call.name)),
    });
    needs.collect()
}

/// The consequence of a privilege on `target` that the old build's profile lacks.
pub fn of_extra_privilege(old: &Contract, target: &Target) -> Consequence {
    let (object, part) = match split_last(&target.name) {
        Some((table, part)) if matches!(target.kind, SecurableKind::Column | SecurableKind::Policy) => {
            (table, Some(part))
        }
        _ => (target.name.clone(), None),
    };
    let is_object = !matches!(target.kind, SecurableKind::Schema | SecurableKind::Parameter);
    match old.named(&object) {
        None if is_object && old.owns_schema_of(&object) && !old.alternatives.concern(&object) => Consequence::Unused,
        _ if target.kind == SecurableKind::Policy => Consequence::ChangesRows,
        Some(table)
            if part.is_some_and(|it| table.parts_of(PartKind::Column).all(|(old, _)| identifier(old) != it)) =>
        {
            Consequence::Unused
        }
        _ => Consequence::ExtraRight,
    }
}
