//! Privileges that a role has gained, and those that it needs because of what a table has gained.

use super::columns::domains;
use crate::{
    contract::{
        model::Contract,
        sql::{Call, Expression, Rule, schema_of, split_last},
    },
    model::{Action, Attribute, Consequence, Definition, Object, PartKind, SecurableKind, Target, identifier},
};

/// Something that whoever writes a row must be allowed to use.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// The sequence with this qualified name.
    Sequence(String),
    /// A routine with this qualified name, less its argument types.
    Routine(String),
}

/// What it takes to evaluate this column's default or domain, or this constraint or index, each with a statement that
/// does so. An identity column takes nothing. `domain` finds a domain by its name.
pub fn needs_of<'a>(
    kind: PartKind,
    part: &Definition,
    domain: impl Fn(&str) -> Option<&'a Object>,
) -> Vec<(Action, Need)> {
    let of_rule = |rule: &Definition| -> Vec<Call> {
        Rule::of(rule).iter().flat_map(Rule::expressions).flat_map(Expression::calls).collect()
    };
    let (mut on_insert, mut on_any_write) = (Vec::new(), Vec::new());
    match kind {
        PartKind::Column => {
            let domains = domains(part, domain);
            let mut layers = std::iter::once(part).chain(domains.iter().map(|domain| &domain.definition));
            let default = layers.find(|layer| layer.has(Attribute::Default));
            on_insert.extend(default.into_iter().flat_map(|it| Expression::of(it.text(Attribute::Default)).calls()));
            on_insert.extend(
                domains.iter().flat_map(|it| it.parts_of(PartKind::Constraint)).flat_map(|(_, it)| of_rule(it)),
            );
            on_any_write = Expression::of(part.text(Attribute::Sql)).calls();
        }
        PartKind::Constraint | PartKind::Index => on_any_write = of_rule(part),
        PartKind::Trigger | PartKind::Policy | PartKind::Rule => {}
    }
    let need = |(action, call): (Action, &Call)| match &call.sequence {
        Some(sequence) => Some((action, Need::Sequence(sequence.clone()))),
        None => schema_of(&call.name).map(|_| (action, Need::Routine(call.name.clone()))),
    };
    let inserts = on_insert.iter().chain(&on_any_write).map(|call| (Action::Insert, call));
    inserts.chain(on_any_write.iter().map(|call| (Action::Update, call))).filter_map(need).collect()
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
        _ if !is_object || !old.owns_schema_of(&object) => Consequence::ExtraRight,
        None if !old.alternatives.concern(&object) => Consequence::Unused,
        _ if target.kind == SecurableKind::Policy => Consequence::ChangesRows,
        Some(table)
            if part.is_some_and(|it| table.parts_of(PartKind::Column).all(|(old, _)| identifier(old) != it)) =>
        {
            Consequence::Unused
        }
        _ => Consequence::ExtraRight,
    }
}
