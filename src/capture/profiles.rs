//! Records what a role can do, and what its sessions depend on.

use std::collections::BTreeSet;

use super::{
    dependencies::{Dependencies, holds_rows},
    owners::add,
};
use crate::{
    audit::{Access, Effective, Ignored, Lookup, Reach, RoleSession, SessionSettings, is_creation},
    contract::{Contract, Exception, Privileges, Profile, sql::schema_of},
    model::{
        Action, Attribute, Catalog, Contents, Item, LoginObstacle, ObjectKind, Oid, Privilege, Purpose, Role,
        SecurableKind, Usage, identifier,
    },
};

pub(super) struct Recorder<'a> {
    pub(super) contents: &'a Contents,
    pub(super) lookup: Lookup<'a>,
    /// It must have its objects.
    pub(super) contract: &'a Contract,
    pub(super) dependencies: &'a Dependencies,
}

impl Recorder<'_> {
    /// The profile of the role with this name. If there is no such role, it is empty, and the audit says why.
    pub(super) fn profile(&self, name: &str, exceptions: &BTreeSet<Exception>) -> Profile {
        let authority = &self.lookup.catalog.authority;
        let Some(role) = authority.roles.named(name) else {
            return Profile { role: name.to_owned(), ..Profile::default() };
        };
        let settings = SessionSettings { contents: self.contents, authority, role: role.oid };
        let switches = self.switches(role);
        let oids: Vec<Oid> = switches.iter().map(|group| group.oid).collect();
        let record = |role: &Role, reach: &Reach| {
            let session = RoleSession {
                contract: self.contract,
                lookup: self.lookup,
                access: self.lookup.session(reach),
                settings,
            };
            let privileges = privileges(self.lookup.catalog, self.contract, reach, exceptions);
            self.completed(
                Profile { role: role.name.clone(), exceptions: exceptions.clone(), privileges, ..Profile::default() },
                &session,
            )
        };
        let switches_to = switches.into_iter().map(|group| record(group, &Reach::of(group, authority))).collect();
        Profile { switches_to, ..record(role, &Reach::apart_from(role, authority, &oids)) }
    }

    /// The NOLOGIN roles that it can switch to, by name, if it can do nothing to a table until it has. A role that works
    /// as itself has no need of them, so what it could do as one is too much.
    fn switches(&self, role: &Role) -> Vec<&Role> {
        let catalog = self.lookup.catalog;
        let ignored = Ignored::of(catalog, [self.contract]);
        let holdings = Effective::of(&Reach::of(role, &catalog.authority), &self.contract.schemas, &ignored).holdings;
        let works_as_itself = holdings.iter().any(|((target, _), holding)| {
            matches!(target.kind, SecurableKind::Table | SecurableKind::Column)
                && holding.at_hand
                && !holding.is_from_public()
        });
        let links = role.memberships.iter().filter(|link| link.set && !link.inherit && !works_as_itself);
        let groups = links.filter_map(|link| catalog.authority.roles.get(link.group));
        let mut groups: Vec<&Role> =
            groups.filter(|it| it.login_obstacles.contains(&LoginObstacle::NoLogin) && !it.is_predefined()).collect();
        groups.sort_by_key(|group| &group.name);
        groups.dedup();
        groups
    }

    /// Adds what follows from the profile's privileges.
    fn completed(&self, profile: Profile, session: &RoleSession) -> Profile {
        let path = session.path().unwrap_or_default();
        let passed = session.secured_tables(&profile).filter(|(_, passes)| *passes && !profile.exceptions.is_empty());
        let needs = self.needs(&profile, &session.access);
        let is_needed = |schema: &&String| {
            self.contract.schemas.contains(*schema)
                || needs.get(&SecurableKind::Schema).is_some_and(|it| it.contains_key(&identifier(schema)))
        };
        Profile {
            namesakes: session.namesakes(&path).map(|namesake| namesake.name.clone()).collect(),
            search_path: path.iter().filter(is_needed).cloned().collect(),
            needs,
            bypasses: passed.map(|(table, _)| table.clone()).collect(),
            unpublishable: session.unpublishable(&profile).map(|write| write.table.clone()).collect(),
            ..profile
        }
    }

    /// The privileges outside the contracted schemas that the role has, and that its use of the objects calls on.
    fn needs(&self, profile: &Profile, access: &Access) -> Privileges {
        let (mut needs, mut seen) = (Privileges::new(), BTreeSet::new());
        let mut queue = Vec::new();
        for (item, _) in Item::all(&self.contract.objects) {
            let writes = profile.may(Action::Insert, item.name) || profile.may(Action::Update, item.name);
            let is_used = Action::ON_ROWS.iter().any(|action| profile.may(*action, item.name))
                || profile.held(SecurableKind::Routine, item.name).next().is_some();
            queue.extend(is_used.then_some((item, writes)));
        }
        while let Some((user, writes)) = queue.pop() {
            let object = self.contract.object(user.kind, user.name);
            let is_definer = object.is_some_and(|it| it.definition.has(Attribute::SecurityDefiner));
            if is_definer || user.kind == ObjectKind::MaterializedView || !seen.insert((user.kind, user.name, writes)) {
                continue;
            }
            let reads_tables =
                |purpose| purpose == Purpose::Running || object.is_some_and(|it| it.definition.runs_as_invoker());
            for Usage { purpose, used, extension, .. } in self.dependencies.of_object(user) {
                let Some((kind, name)) = used else { continue };
                // An extension's type has its operators in its schema. Without them, a comparison may fall back on text's.
                let schema = schema_of(name).filter(|_| *kind == ObjectKind::Type && extension.is_some());
                if let Some(schema) = schema.filter(|it| !self.contract.schemas.contains(it)).map(|it| identifier(&it))
                    && access.may(Action::Usage, SecurableKind::Schema, &schema)
                {
                    add(&mut needs, Action::Usage, SecurableKind::Schema, &schema);
                }
                let is_evaluated = match purpose {
                    Purpose::Structure => writes && *kind == ObjectKind::Domain,
                    Purpose::Writing => writes,
                    Purpose::Running | Purpose::Rewriting => true,
                    Purpose::Naming => false,
                };
                if !is_evaluated {
                    continue;
                }
                queue.push((Item::object(*kind, name), writes));
                let (action, securable) = match kind {
                    _ if extension.is_none() && self.contract.owns_schema_of(name) => continue,
                    ObjectKind::Function | ObjectKind::Aggregate => (Action::Execute, SecurableKind::Routine),
                    ObjectKind::Sequence => (Action::Usage, SecurableKind::Sequence),
                    _ if (holds_rows(*kind) || *kind == ObjectKind::View) && reads_tables(*purpose) => {
                        (Action::Select, SecurableKind::Table)
                    }
                    _ => continue,
                };
                let is_known = securable == SecurableKind::Routine || access.can_see(securable, name);
                if is_known && access.may(action, securable, name) {
                    add(&mut needs, action, securable, name);
                }
            }
        }
        needs
    }
}

/// What a role with this reach holds. What a profile cannot allow is left out, so that the audit reports it.
pub(super) fn privileges(
    catalog: &Catalog,
    contract: &Contract,
    reach: &Reach,
    exceptions: &BTreeSet<Exception>,
) -> Privileges {
    let mut privileges = Privileges::new();
    for ((target, action), holding) in
        Effective::of(reach, &contract.schemas, &Ignored::of(catalog, [contract])).holdings
    {
        if holding.at_hand && (!is_creation(&target, action) || exceptions.contains(&Exception::Ownership)) {
            let held = privileges.entry(target.kind).or_default().entry(target.name).or_default();
            held.insert(Privilege { action, grantable: holding.grantable });
        }
    }
    privileges
}
