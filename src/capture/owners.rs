//! Records the rights of whatever runs as its owner.

use std::collections::HashMap;

use super::dependencies::{Dependencies, holds_rows};
use crate::{
    audit::{Lookup, Owner},
    contract::{Contract, Need, OwnerRights, Owners, Privileges, Profile, needs_of, sql::schema_of},
    model::{
        Action, Attribute, Item, Object, ObjectKind, Oid, PartKind, Privilege, Purpose, SecurableKind, identifier,
    },
};

/// `contract` must have its objects and profiles.
pub(super) fn owners(lookup: Lookup, contract: &Contract, dependencies: &Dependencies) -> Owners {
    let (mut owners, mut recorders) = (Owners::new(), HashMap::<Oid, Recorder>::new());
    for (item, object) in contract.all_objects() {
        let is_definer = object.definition.has(Attribute::SecurityDefiner);
        let has_rules = object.parts.contains_key(&PartKind::Rule);
        let runs_as_owner =
            is_definer || has_rules || (item.kind == ObjectKind::View && !object.definition.runs_as_invoker());
        let Some(role) = runs_as_owner.then(|| lookup.owner(item.kind, item.name)).flatten() else { continue };
        let recorder = recorders.entry(role.oid).or_insert_with(|| Recorder {
            lookup,
            contract,
            owner: Owner::new(lookup, role, contract),
        });

        let usages = dependencies.of_object(item).iter().filter(|it| is_definer || it.purpose == Purpose::Rewriting);
        let used = usages.filter_map(|usage| usage.used.as_ref()).map(|(kind, name)| Item::object(*kind, name));
        let mut tables: Vec<Item> = used.filter(|it| holds_rows(it.kind) || it.kind == ObjectKind::View).collect();
        tables.sort_by_key(|table| table.name);
        tables.dedup();
        let mut rights =
            if is_definer { recorder.of_definer(&tables) } else { recorder.of_rules(item, has_rules, &tables) };
        rights.policies = recorder.owner.policies(&rights);
        if rights != OwnerRights::default() {
            owners.entry(item.kind).or_default().insert(item.name.to_owned(), rights);
        }
    }
    owners
}

pub(super) fn add(privileges: &mut Privileges, action: Action, kind: SecurableKind, name: &str) {
    let held = privileges.entry(kind).or_default().entry(name.to_owned()).or_default();
    held.insert(Privilege { action, grantable: false });
}

/// A capture is often made where one superuser owns everything, so it records no more than the object can need.
struct Recorder<'a> {
    lookup: Lookup<'a>,
    contract: &'a Contract,
    owner: Owner<'a>,
}

impl Recorder<'_> {
    /// The rights of a view, or of a table with rules, that uses these tables.
    fn of_rules(&self, item: Item, has_rules: bool, tables: &[Item]) -> OwnerRights {
        // Without a rule, only a view of one table can be written to.
        let is_wanted = |action: &Action| {
            let mut profiles = self.contract.profiles.values().flat_map(Profile::with_switches);
            *action == Action::Select
                || has_rules
                || (tables.len() == 1 && profiles.any(|it| it.may(*action, item.name)))
        };
        let actions: Vec<Action> = Action::ON_ROWS.into_iter().filter(is_wanted).collect();
        let mut rights = OwnerRights::default();
        tables.iter().for_each(|table| self.add_held(&mut rights.privileges, *table, &actions));
        rights
    }

    /// The rights of a routine whose body names these tables.
    fn of_definer(&self, named: &[Item]) -> OwnerRights {
        let mut rights = OwnerRights { every_table: self.owner.first_lack().is_none(), ..OwnerRights::default() };
        for table in named {
            let is_contracted = self.contract.owns_schema_of(table.name);
            self.add_held(
                &mut rights.privileges,
                *table,
                if is_contracted { &Action::ON_ROWS } else { &[Action::Select] },
            );
            self.add_sequences(&mut rights.privileges, *table);
        }
        // An owner that was made for the purpose has only what its routines need.
        if !rights.every_table {
            for (table, _) in Item::all(&self.contract.objects).filter(|(item, _)| item.kind == ObjectKind::Table) {
                self.add_held(&mut rights.privileges, table, &Action::ON_ROWS);
            }
        }
        // A body's names are looked up each time that it runs, as a view's are not.
        for schema in self.contract.schemas.iter().map(|schema| identifier(schema)) {
            self.add_if_held(&mut rights.privileges, Action::Usage, SecurableKind::Schema, &schema);
        }
        rights
    }

    fn object(&self, Item { kind, name, .. }: Item) -> Option<&Object> {
        self.lookup.catalog.object(&schema_of(name)?, kind, name)
    }

    /// Adds those of the actions that the owner has on the table, or else on each of its columns.
    fn add_held(&self, privileges: &mut Privileges, table: Item, actions: &[Action]) {
        let Some(object) = self.object(table) else { return };
        for action in actions {
            if !self.add_if_held(privileges, *action, SecurableKind::Table, table.name) {
                for (column, _) in object.parts_of(PartKind::Column) {
                    let column = format!("{}.{}", table.name, identifier(column));
                    self.add_if_held(privileges, *action, SecurableKind::Column, &column);
                }
            }
        }
    }

    /// Adds the sequences that an insert into a contracted table draws from.
    fn add_sequences(&self, privileges: &mut Privileges, table: Item) {
        let columns = table
            .find_in(&self.contract.objects)
            .and(self.object(table))
            .into_iter()
            .flat_map(|it| it.parts_of(PartKind::Column));
        for (_, need) in columns.flat_map(|(_, column)| needs_of(PartKind::Column, column, |_| None)) {
            if let Need::Sequence(sequence) = need {
                self.add_if_held(privileges, Action::Usage, SecurableKind::Sequence, &sequence);
            }
        }
    }

    fn add_if_held(&self, privileges: &mut Privileges, action: Action, kind: SecurableKind, name: &str) -> bool {
        let is_held = self.owner.access.may(action, kind, name);
        if is_held {
            add(privileges, action, kind, name);
        }
        is_held
    }
}
