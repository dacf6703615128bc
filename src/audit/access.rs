//! Whether one role can do one thing to one object, wherever that is, and which rows it then sees.

use std::collections::{BTreeSet, HashMap};

use super::reach::Reach;
use crate::{
    contract::sql::{schema_of, split_last, without_arguments},
    model::{
        Action, Attribute, Authority, Catalog, ObjectKind, Oid, PartKind, Role, RoleAttribute, Securable,
        SecurableKind, identifier,
    },
};

/// The place of each securable in an authority, by its kind and then its name. A column's name is qualified.
#[derive(Debug)]
pub(crate) struct SecurableIndex(HashMap<SecurableKind, HashMap<String, usize>>);

impl SecurableIndex {
    pub(crate) fn of(authority: &Authority) -> Self {
        let mut index = HashMap::<SecurableKind, HashMap<String, usize>>::new();
        for (at, Securable { kind, name, column, owner, grants, .. }) in authority.securables.iter().enumerate() {
            let Some(kind) = kind else { continue };
            let name = column.as_ref().map_or_else(|| name.clone(), |column| format!("{name}.{}", identifier(column)));
            // An object is listed once for each route, and only some of those give both its owner and its grants.
            let place = index.entry(*kind).or_default().entry(name).or_insert(at);
            if owner.is_some() && !grants.is_empty() {
                *place = at;
            }
        }
        Self(index)
    }
}

/// A catalog, in which securables can be looked up.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) index: &'a SecurableIndex,
}

/// What a statement can do that runs as one role.
pub(crate) struct Access<'a> {
    lookup: Lookup<'a>,
    role: &'a Role,
    /// The grantees whose privileges it has.
    grantees: BTreeSet<Oid>,
}

impl<'a> Lookup<'a> {
    fn securable(self, kind: SecurableKind, name: &str) -> Option<&'a Securable> {
        self.catalog.authority.securables.get(*self.index.0.get(&kind)?.get(name)?)
    }

    /// The access of a new session of the role.
    pub(crate) fn session(self, reach: &Reach<'a>) -> Access<'a> {
        Access { lookup: self, role: reach.starts_as, grantees: reach.at_hand.clone() }
    }

    /// The owner of a table, a view or a routine.
    pub(crate) fn owner(self, kind: ObjectKind, name: &str) -> Option<&'a Role> {
        let is_routine = matches!(kind, ObjectKind::Function | ObjectKind::Procedure);
        let securable = self.securable(if is_routine { SecurableKind::Routine } else { SecurableKind::Table }, name)?;
        self.catalog.authority.roles.get(securable.owner?)
    }

    /// The access of whatever runs as this owner, to whom no setting of the owner's applies.
    pub(crate) fn as_owner(self, owner: &'a Role) -> Access<'a> {
        Access { lookup: self, role: owner, grantees: Reach::of(owner, &self.catalog.authority).at_login }
    }

    /// The routines with this qualified name, whatever they take, on which there may be anything to lack.
    pub(super) fn routines_named(self, name: &str) -> impl Iterator<Item = &'a String> {
        let all = self.index.0.get(&SecurableKind::Routine).into_iter().flat_map(HashMap::keys);
        all.filter(move |routine| without_arguments(routine) == Some(name))
    }
}

impl Access<'_> {
    /// The name that `$user` stands for.
    pub(super) fn user(&self) -> &str {
        &self.role.name
    }

    /// Whether it may do this. An object that is not listed is no obstacle: a routine is then open to all, and anything
    /// else is gone, which is for the schema check to say.
    pub(crate) fn may(&self, action: Action, kind: SecurableKind, name: &str) -> bool {
        let is_granted = |securable: &Securable| {
            securable.grants.iter().any(|grant| grant.action == action && self.grantees.contains(&grant.grantee))
        };
        let securable = self.lookup.securable(kind, name);
        let is_allowed = match (kind == SecurableKind::Column).then(|| split_last(name)).flatten() {
            Some((table, _)) => securable.is_some_and(is_granted) || self.may(action, SecurableKind::Table, &table),
            None => securable.is_none_or(is_granted),
        };
        is_allowed || self.has(RoleAttribute::Superuser) || self.may_everywhere(action, kind)
    }

    /// Whether it may call `nextval` on the sequence.
    pub(super) fn may_draw_from(&self, sequence: &str) -> bool {
        [Action::Usage, Action::Update].into_iter().any(|action| self.may(action, SecurableKind::Sequence, sequence))
    }

    /// Whether the object is listed, so that [`Access::may`] says something of it.
    pub(crate) fn can_see(&self, kind: SecurableKind, name: &str) -> bool {
        self.lookup.securable(kind, name).is_some()
    }

    fn has(&self, attribute: RoleAttribute) -> bool {
        self.role.attributes.contains(&attribute)
    }

    fn may_everywhere(&self, action: Action, kind: SecurableKind) -> bool {
        let roles = &self.lookup.catalog.authority.roles;
        let is_in = |group| roles.named(group).is_some_and(|group| self.grantees.contains(&group.oid));
        match (kind, action) {
            (SecurableKind::Schema, Action::Usage) => is_in("pg_read_all_data") || is_in("pg_write_all_data"),
            (_, Action::Select) => is_in("pg_read_all_data"),
            (_, Action::Insert | Action::Update | Action::Delete) => is_in("pg_write_all_data"),
            _ => false,
        }
    }

    /// If the table's row security binds it, the policies that name one of its roles. Those for PUBLIC bind everyone.
    pub(crate) fn policies_on(&self, table: &str) -> Option<BTreeSet<String>> {
        let object = self.lookup.catalog.object(&schema_of(table)?, ObjectKind::Table, table)?;
        let is_owner = self.lookup.owner(ObjectKind::Table, table).is_some_and(|it| self.grantees.contains(&it.oid));
        let is_bound = object.definition.has(Attribute::RowSecurity)
            && !self.has(RoleAttribute::Superuser)
            && !self.has(RoleAttribute::BypassRls)
            && (!is_owner || object.definition.has(Attribute::ForceRowSecurity));
        let applies = |policy: &&String| {
            let listed = self.lookup.securable(SecurableKind::Policy, &format!("{table}.{}", identifier(policy)));
            listed.is_some_and(|policy| policy.grants.iter().any(|grant| self.grantees.contains(&grant.grantee)))
        };
        is_bound.then(|| object.parts_of(PartKind::Policy).map(|(name, _)| name).filter(applies).cloned().collect())
    }
}
