//! Records the rights of whatever runs as its owner.

use super::dependencies::{Dependencies, holds_rows};
use crate::{
    audit::{Access, Lookup, policies},
    contract::{Contract, OwnerRights, Owners, Privileges, Profile, sql::schema_of},
    model::{Action, Attribute, Item, Object, ObjectKind, PartKind, Privilege, Purpose, SecurableKind, identifier},
};

/// `contract` must have its objects and profiles.
pub(super) fn owners(lookup: Lookup, contract: &Contract, dependencies: &Dependencies) -> Owners {
    let mut owners = Owners::new();
    for (item, object) in contract.all_objects() {
        let is_definer = object.definition.has(Attribute::SecurityDefiner);
        let has_rules = object.parts.contains_key(&PartKind::Rule);
        let runs_as_owner = is_definer || has_rules || (item.kind == ObjectKind::View && !is_invoker_view(object));
        let Some(owner) = runs_as_owner.then(|| lookup.owner(item.kind, item.name)).flatten() else { continue };
        let recorder = Recorder { lookup, owner: lookup.as_owner(owner) };
        let mut rights = if is_definer { recorder.of_definer(contract) } else { OwnerRights::default() };
        let is_wanted = |action: &Action| {
            let mut profiles = contract.profiles.values().flat_map(Profile::with_switches);
            *action == Action::Select || is_definer || has_rules || profiles.any(|it| it.may(*action, item.name))
        };
        let actions: Vec<Action> = Action::ON_ROWS.into_iter().filter(is_wanted).collect();
        for usage in dependencies.of_object(item).iter().filter(|it| is_definer || it.purpose == Purpose::Rewriting) {
            if let Some((kind, name)) =
                usage.used.as_ref().filter(|(kind, _)| holds_rows(*kind) || *kind == ObjectKind::View)
            {
                recorder.add_held(&mut rights.privileges, Item::object(*kind, name), &actions);
            }
        }
        rights.policies = policies(&recorder.owner, &rights, contract);
        if rights != OwnerRights::default() {
            owners.entry(item.kind).or_default().insert(item.name.to_owned(), rights);
        }
    }
    owners
}

pub(super) fn is_invoker_view(view: &Object) -> bool {
    view.definition.list(Attribute::Properties).iter().any(|property| property == "security_invoker")
}

pub(super) fn add(privileges: &mut Privileges, action: Action, kind: SecurableKind, name: &str) {
    let held = privileges.entry(kind).or_default().entry(name.to_owned()).or_default();
    held.insert(Privilege { action, grantable: false });
}

struct Recorder<'a> {
    lookup: Lookup<'a>,
    owner: Access<'a>,
}

impl Recorder<'_> {
    fn of_definer(&self, contract: &Contract) -> OwnerRights {
        let tables =
            || Item::all(&contract.objects).map(|(item, _)| item).filter(|item| item.kind == ObjectKind::Table);
        let may_do_all =
            |table: Item| Action::ON_ROWS.iter().all(|it| self.owner.may(*it, SecurableKind::Table, table.name));
        let mut rights = OwnerRights { every_table: tables().all(may_do_all), ..OwnerRights::default() };
        if !rights.every_table {
            tables().for_each(|table| self.add_held(&mut rights.privileges, table, &Action::ON_ROWS));
        }
        // A body's names are looked up each time that it runs, as a view's are not.
        for schema in contract.schemas.iter().map(|schema| identifier(schema)) {
            if self.owner.may(Action::Usage, SecurableKind::Schema, &schema) {
                add(&mut rights.privileges, Action::Usage, SecurableKind::Schema, &schema);
            }
        }
        rights
    }

    /// Adds those of the actions that the owner has on the table, or else on each of its columns.
    fn add_held(&self, privileges: &mut Privileges, table: Item, actions: &[Action]) {
        let object =
            schema_of(table.name).and_then(|schema| self.lookup.catalog.object(&schema, table.kind, table.name));
        let Some(object) = object else { return };
        for action in actions {
            if self.owner.may(*action, SecurableKind::Table, table.name) {
                add(privileges, *action, SecurableKind::Table, table.name);
                continue;
            }
            let columns =
                object.parts_of(PartKind::Column).map(|(name, _)| format!("{}.{}", table.name, identifier(name)));
            for column in columns.filter(|column| self.owner.may(*action, SecurableKind::Column, column)) {
                add(privileges, *action, SecurableKind::Column, &column);
            }
        }
    }
}
