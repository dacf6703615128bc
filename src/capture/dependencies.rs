//! Follows what the contracted objects use, into other schemas and extensions.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    contract::{Contract, sql::schema_of},
    model::{Item, ObjectKind, ObjectName, Purpose, Usage, identifier},
};

/// What a contract's objects use, directly or not.
#[derive(Debug, Default)]
pub(super) struct Dependencies {
    /// The usages of each contracted object, and of each object in `elsewhere`.
    by_user: BTreeMap<ObjectName, Vec<Usage>>,
    /// The objects of other schemas whose definitions are recorded.
    pub(super) elsewhere: BTreeSet<ObjectName>,
    /// The extensions that have a member in use, by unquoted name.
    pub(super) extensions: BTreeSet<String>,
    /// The other schemas that must be read.
    pub(super) schemas: BTreeSet<String>,
}

/// Whether objects of this kind hold rows. Another team's table changes in many ways that matter to nobody else, so only
/// its row security and the privileges on it are recorded. A column that is in use cannot be dropped or retyped without its user.
pub(super) fn holds_rows(kind: ObjectKind) -> bool {
    matches!(kind, ObjectKind::Table | ObjectKind::ForeignTable | ObjectKind::MaterializedView)
}

impl Dependencies {
    /// Only the schemas and patterns of `contract` count.
    pub(super) fn of(usages: Vec<Usage>, contract: &Contract) -> Self {
        let is_ignored = |(kind, name): &ObjectName| contract.ignores(Item::object(*kind, name), None);
        let mut all = BTreeMap::<ObjectName, Vec<Usage>>::new();
        for usage in usages {
            let part = usage.part.as_ref().map(|(kind, name)| (*kind, name.as_str()));
            let user = Item { part, ..Item::object(usage.user.0, &usage.user.1) };
            let is_of_ignored_extension =
                usage.extension.as_ref().is_some_and(|name| is_ignored(&(ObjectKind::Extension, identifier(name))));
            let is_a_guess = usage.purpose == Purpose::Naming
                && !usage.used.as_ref().is_some_and(|(_, name)| contract.owns_schema_of(name));
            if !is_a_guess
                && !contract.ignores(user, None)
                && !usage.used.as_ref().is_some_and(is_ignored)
                && !is_of_ignored_extension
            {
                all.entry(usage.user.clone()).or_default().push(usage);
            }
        }

        let mut found = Self::default();
        let mut queue: Vec<ObjectName> =
            all.keys().filter(|(_, name)| contract.owns_schema_of(name)).cloned().collect();
        while let Some((user, usages)) = queue.pop().map(|user| all.remove_entry(&user).unwrap_or((user, Vec::new()))) {
            for Usage { used, extension, purpose, .. } in &usages {
                found.extensions.extend(extension.clone());
                let outside = used.as_ref().filter(|(_, name)| extension.is_none() && !contract.owns_schema_of(name));
                let Some(used @ (kind, name)) = outside else { continue };
                if holds_rows(*kind) && *purpose == Purpose::Structure {
                    continue;
                }
                found.schemas.extend(schema_of(name));
                if !holds_rows(*kind) && found.elsewhere.insert(used.clone()) {
                    queue.push(used.clone());
                } else if *kind == ObjectKind::Table {
                    found.elsewhere.insert(used.clone());
                }
            }
            found.by_user.insert(user, usages);
        }
        found
    }

    /// What this object uses directly.
    pub(super) fn of_object(&self, Item { kind, name, .. }: Item) -> &[Usage] {
        self.by_user.get(&(kind, name.to_owned())).map_or(&[], Vec::as_slice)
    }
}
