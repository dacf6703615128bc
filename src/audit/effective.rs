//! What a role can really do in some schemas, by every route.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{policy::Ignored, reach::Reach};
use crate::model::{
    Action, Grant, Oid, PUBLIC, Privilege, Property, Route, Securable, SecurableKind, Target, identifier,
};

/// How a role has one action on one target.
#[derive(Debug, Clone, Default)]
pub(crate) struct Holding {
    /// Whether the role can pass it on.
    pub(crate) grantable: bool,
    /// Whether it works in a new session, with no SET ROLE.
    pub(crate) at_hand: bool,
    /// The grants that it comes from.
    pub(super) sources: BTreeSet<Source>,
    /// For a column, its table, where a grant on the whole would cover it.
    pub(super) table: Option<String>,
}

/// One grant by which a role has a privilege, with all that it takes to revoke it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Source {
    pub(super) grantee: Oid,
    /// Whether it was made with the grant option.
    pub(super) grantable: bool,
    /// The role that made it, if that may not be the owner. Only that role can revoke it.
    pub(super) passed_on_by: Option<Oid>,
}

impl Holding {
    /// Whether the role has it only as every role does.
    pub(crate) fn is_from_public(&self) -> bool {
        self.sources.iter().all(|source| source.grantee == PUBLIC)
    }
}

/// A grant on a partition, which the same grant on its root would excuse.
pub(super) struct PartitionGrant {
    pub(super) target: Target,
    /// The same target, on the root in place of the partition.
    pub(super) on_root: Target,
    pub(super) root: String,
    pub(super) privilege: Privilege,
    pub(super) source: Source,
}

/// A role's effective privileges in some schemas.
#[derive(Default)]
pub(crate) struct Effective {
    pub(crate) holdings: BTreeMap<(Target, Action), Holding>,
    pub(super) on_partitions: Vec<PartitionGrant>,
    /// What it owns, each with the role through which it does.
    pub(crate) owned: BTreeMap<Property, Oid>,
    /// The grantees through which it may connect.
    pub(super) connects_as: BTreeSet<Oid>,
}

impl Effective {
    /// It leaves out the `ignored` objects, except where they lead to others, and the ignored routes.
    pub(crate) fn of(reach: &Reach, schemas: &BTreeSet<String>, ignored: &Ignored) -> Self {
        let (mut effective, usable) = (Self::default(), usable_schemas(reach));
        for securable in &reach.authority.securables {
            if securable.kind == Some(SecurableKind::Database) {
                let connects =
                    |grant: &&Grant| grant.action == Action::Connect && reach.at_login.contains(&grant.grantee);
                effective.connects_as.extend(securable.grants.iter().filter(connects).map(|grant| grant.grantee));
            }
            let owner = securable.owner.filter(|owner| reach.all.contains(owner));
            let schema = securable.schema.as_deref().unwrap_or_default();
            // What the role owns elsewhere runs with the role's own rights, and so lends it nothing.
            let is_way_in = usable.contains(schema) && owner.is_none() && !ignored.routes.contains(&securable.name);
            let is_ignored = |name: &String| ignored.objects.contains(name);
            let (matters, root) = match &securable.route {
                Route::Partition { root, .. } if is_ignored(root) => (false, None),
                Route::Partition { root, root_schema } if schemas.contains(root_schema) => (true, Some(root)),
                Route::Direct if securable.kind != Some(SecurableKind::Schema) && is_ignored(&securable.name) => {
                    (false, None)
                }
                Route::Direct | Route::Partition { .. } => (schemas.contains(schema), None),
                Route::Indirect { reaches } | Route::Cascade { reaches } => {
                    (is_way_in && schemas.contains(reaches), None)
                }
                Route::Definer => (is_way_in, None),
                Route::Closed => (false, None),
                Route::ServerWide => (true, None),
            };
            if matters {
                effective.add(reach, securable, owner, root);
            }
        }
        for group in reach.recordable_groups() {
            let (at_hand, grantable) = (reach.at_hand.contains(&group.oid), reach.administered.contains(&group.oid));
            let target = Target { kind: SecurableKind::Role, name: identifier(&group.name) };
            let sources = [Source { grantee: group.oid, grantable: false, passed_on_by: None }].into();
            effective.holdings.insert((target, Action::Member), Holding { grantable, at_hand, sources, table: None });
        }
        effective.drop_covered_columns();
        effective
    }

    /// Adds what the role has on one securable. `owner` is its owner if that is in reach, and `root` is its table if it
    /// is a partition.
    fn add(&mut self, reach: &Reach, securable: &Securable, owner: Option<Oid>, root: Option<&String>) {
        let Some(kind) = securable.kind else {
            self.owned.extend(owner.map(|owner| (Property::Other(securable.name.clone()), owner)));
            return;
        };
        let target_on = |name: &str| match &securable.column {
            Some(column) => Target { kind, name: format!("{name}.{}", identifier(column)) },
            None => Target { kind, name: name.to_owned() },
        };
        if let Some(owner) = owner {
            self.owned.insert(Property::Securable(target_on(&securable.name)), owner);
        }
        let counts = |action| match securable.route {
            Route::Cascade { .. } => matches!(action, Action::Delete | Action::Update),
            _ => action != Action::Connect,
        };
        for &Grant { grantee, grantor, action, grantable } in securable.grants.iter() {
            if !counts(action) || !reach.all.contains(&grantee) {
                continue;
            }
            let has_option = |grant: &Grant| grant.grantee == grantor && grant.grantable;
            // A column's own list does not show who has the option on its table.
            let is_passed_on = securable.column.is_some()
                || (securable.owner != Some(grantor) && securable.grants.iter().any(has_option));
            let source = Source { grantee, grantable, passed_on_by: is_passed_on.then_some(grantor) };
            // Whoever can give a group away can give away all that it holds.
            let is_administered = grantee != PUBLIC && reach.administered.contains(&grantee);
            let grantable = action != Action::Applies && (grantable || is_administered);
            let target = target_on(&securable.name);
            if let Some(root) = root {
                let privilege = Privilege { action, grantable };
                self.on_partitions.push(PartitionGrant {
                    target,
                    on_root: target_on(root),
                    root: root.clone(),
                    privilege,
                    source,
                });
                continue;
            }
            let holding = self.holdings.entry((target, action)).or_default();
            holding.grantable |= grantable;
            holding.at_hand |= reach.at_hand.contains(&grantee);
            holding.sources.insert(source);
            holding.table = securable.column.as_ref().map(|_| securable.name.clone());
        }
    }

    /// A column's grant adds nothing to the same grant on its table.
    fn drop_covered_columns(&mut self) {
        let covered = |action: Action, column: &Holding| {
            let table = column.table.clone().map(|name| Target { kind: SecurableKind::Table, name });
            let whole = table.and_then(|table| self.holdings.get(&(table, action)));
            whole.is_some_and(|whole| whole.grantable >= column.grantable && whole.at_hand >= column.at_hand)
        };
        let redundant = self.holdings.iter().filter(|((_, action), holding)| covered(*action, holding));
        for key in redundant.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.holdings.remove(&key);
        }
    }

    pub(super) fn owns(&self, target: &Target) -> bool {
        !self.owned.is_empty() && self.owned.contains_key(&Property::Securable(target.clone()))
    }
}

/// The schemas that the role can use. An object in any other cannot be named, and so is no way in.
fn usable_schemas<'a>(reach: &Reach<'a>) -> HashSet<&'a str> {
    let uses_all = reach.groups().any(|group| matches!(&*group.name, "pg_read_all_data" | "pg_write_all_data"));
    let gives_usage = |grant: &Grant| grant.action == Action::Usage && reach.all.contains(&grant.grantee);
    let schemas = reach.authority.securables.iter().filter(|securable| securable.kind == Some(SecurableKind::Schema));
    let usable = schemas.filter(|schema| uses_all || schema.grants.iter().any(gives_usage));
    usable.filter_map(|schema| schema.schema.as_deref()).collect()
}

#[cfg(test)]
mod tests;
