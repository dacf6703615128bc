//! What a role's statements depend on besides its privileges in the contracted schemas: where their names lead, what
//! they use elsewhere, row security and publications. Only a contract of format 2 records any of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    ptr,
};

use super::{
    access::{Access, Lookup},
    privileges::Profiles,
    settings::SessionSettings,
};
use crate::{
    contract::{
        Contract, Need, Profile, needs_of,
        sql::{path_schemas, schema_of, without_arguments},
    },
    model::{
        Action, Attribute, Catalog, Consequence, Namesake, ObjectKind, Privilege, Problem, Reference, SecurableKind,
        Setting, Target, UnpublishableWrite, identifier, verdict::FindingKind,
    },
};

const BUILT_IN: &str = "pg_catalog";

/// One role's session, in a database that is held to one contract.
pub(crate) struct RoleSession<'a> {
    pub(crate) contract: &'a Contract,
    pub(crate) lookup: Lookup<'a>,
    pub(crate) access: Access<'a>,
    /// Those of the role that logs in, which stay in force after SET ROLE.
    pub(crate) settings: SessionSettings<'a>,
}

impl<'a> RoleSession<'a> {
    /// The schemas in which its names are looked up, in order. `None` if readygate's own setting hides the server's.
    pub(crate) fn path(&self) -> Option<Vec<String>> {
        let named = path_schemas(self.settings.value(Setting::SearchPath)?).into_iter();
        let named = named.map(|name| if name == "$user" { self.access.user().to_owned() } else { name });
        Some(named.filter(|name| self.access.may(Action::Usage, SecurableKind::Schema, &identifier(name))).collect())
    }

    /// The objects on the path that compete for a name of the contract's, or of a built-in routine.
    pub(crate) fn namesakes(&self, path: &[String]) -> impl Iterator<Item = &'a Namesake> {
        let place = |schema: &String| path.iter().position(|other| other == schema);
        self.lookup.catalog.namesakes.iter().filter(move |namesake| {
            let Namesake { name, schema, of, of_schema, is_routine } = namesake;
            let is_built_in = of_schema == BUILT_IN;
            let (Some(theirs), ours) = (place(schema), place(of_schema)) else { return false };
            let is_ours = is_built_in || (ours.is_some() && self.has_one_named(of, *is_routine));
            // A routine with the same arguments as ours is hidden by it. An overload in a contracted schema is a new
            // object, which the schema check classes.
            let is_overload = without_arguments(name).is_some_and(|stem| {
                !self.contract.schemas.contains(schema) && self.contract.named(&name.replacen(stem, of, 1)).is_none()
            });
            let label = format!("{} {name}", if *is_routine { SecurableKind::Routine } else { SecurableKind::Table });
            is_ours && (Some(theirs) < ours || is_overload) && !self.contract.ignores_label(&label)
        })
    }

    fn has_one_named(&self, name: &str, is_routine: bool) -> bool {
        let start = if is_routine { format!("{name}(") } else { name.to_owned() };
        let mut next = self.contract.objects.values().filter_map(|named| named.range(start.clone()..).next());
        next.any(|(found, _)| *found == start || (is_routine && found.starts_with(&start)))
    }

    /// Each table with row security that the profile uses, and whether the role passes it.
    pub(crate) fn secured_tables(&self, profile: &Profile) -> impl Iterator<Item = (&'a String, bool)> {
        let tables = self.contract.objects.get(&ObjectKind::Table).into_iter().flatten();
        let secured = tables.filter(|(_, table)| table.definition.has(Attribute::RowSecurity)).map(|(name, _)| name);
        let used = secured.filter(|name| Action::ON_ROWS.iter().any(|action| profile.may(*action, name)));
        used.map(|name| (name, self.access.policies_on(name).is_none()))
    }

    /// The profile's writes that a publication makes PostgreSQL refuse.
    pub(crate) fn unpublishable(&self, profile: &Profile) -> impl Iterator<Item = &'a UnpublishableWrite> {
        self.lookup.catalog.unpublishable.iter().filter(|write| profile.may(write.action, &write.table))
    }

    /// What is wrong with it. `role` is the name to report, and `gained` is from [`gained_needs`].
    pub(super) fn check(&self, profiles: &Profiles, role: &str, gained: &GainedNeeds) -> Vec<Problem> {
        let mut problems = self.check_names(profiles, role);
        problems.extend(self.check_needs(profiles, role, gained));
        problems.extend(self.check_row_security(profiles, role));
        for UnpublishableWrite { table, action, publication } in self.unpublishable(profiles.own) {
            if !profiles.any(|profile| profile.unpublishable.contains(table)) {
                let about = Reference::TableForRole { table: table.clone(), role: role.to_owned() };
                let problem = Problem::classed(FindingKind::WriteUnpublishable, about, Consequence::NoReplicaIdentity);
                problems.push(problem.found(format!("the publication {publication} makes {action} fail")));
            }
        }
        problems
    }

    fn check_names(&self, profiles: &Profiles, role: &str) -> Vec<Problem> {
        let wanted = &profiles.own.search_path;
        let Some(path) = self.path().filter(|_| !wanted.is_empty()) else { return Vec::new() };
        let problem = |kind, about| Problem::classed(kind, about, Consequence::NameLeadsElsewhere);
        let mut problems = Vec::new();
        // A schema that the role may not use is reported as a missing privilege.
        let is_lost = |schema: &&String| {
            !path.contains(schema)
                && self.access.may(Action::Usage, SecurableKind::Schema, &identifier(schema))
                && profiles.all(|profile| profile.search_path.contains(*schema))
        };
        if let Some(lost) = wanted.iter().find(is_lost) {
            let about = Reference::Setting { setting: Setting::SearchPath, role: role.to_owned() };
            let restored: Vec<String> = path.iter().chain([lost]).map(|schema| identifier(schema)).collect();
            let sql = format!("ALTER ROLE {} SET search_path = {};", identifier(role), restored.join(", "));
            let remedy = format!(
                "Put the schema back on the path, wherever the role gets that from. For the role itself:\n{sql}"
            );
            let problem =
                problem(FindingKind::RoleSetting, about).expected(format!("a path that has {}", identifier(lost)));
            problems.push(Problem { remedy: Some(remedy).filter(|_| !sql.contains(char::is_control)), ..problem });
        }
        for Namesake { name, of, .. } in
            self.namesakes(&path).filter(|it| wanted.contains(&it.of_schema) || it.of_schema == BUILT_IN)
        {
            if !profiles.any(|profile| profile.namesakes.contains(name)) {
                let about = Reference::Name { name: name.clone(), role: role.to_owned() };
                problems.push(problem(FindingKind::NameShadowed, about).expected(format!("the name to lead to {of}")));
            }
        }
        problems
    }

    fn check_needs(&self, profiles: &Profiles, role: &str, gained: &GainedNeeds) -> Vec<Problem> {
        let missing = |action, kind, name: &String, consequence| {
            let (privilege, target) = (Privilege { action, grantable: false }, Target { kind, name: name.clone() });
            let about = Reference::Privilege { privilege, target, role: role.to_owned() };
            Problem::classed(FindingKind::PrivilegeMissing, about, consequence)
        };
        let mut problems = Vec::new();
        for (kind, named) in &profiles.own.needs {
            for (name, action) in named.iter().flat_map(|(name, held)| held.iter().map(move |it| (name, it.action))) {
                let is_held = self.access.may(action, *kind, name)
                    || (action == Action::Usage && *kind == SecurableKind::Sequence && self.access.may_draw_from(name));
                if !is_held && profiles.all(|it| it.needs.get(kind).is_some_and(|named| named.contains_key(name))) {
                    problems.push(missing(action, *kind, name, Consequence::Revoked));
                }
            }
        }
        for ((table, _), needs) in
            gained.iter().filter(|((table, action), _)| self.contract.lets(profiles.own, *action, table))
        {
            let mut lacking = Vec::new();
            for need in needs {
                match need {
                    Need::Sequence(name) if self.access.may_draw_from(name) => {}
                    Need::Sequence(name) => lacking.push((Action::Usage, SecurableKind::Sequence, name)),
                    Need::Routine(name) => {
                        let closed =
                            self.lookup.routines_named(name).map(|it| (Action::Execute, SecurableKind::Routine, it));
                        lacking.extend(closed.filter(|(action, kind, name)| !self.access.may(*action, *kind, name)));
                    }
                }
            }
            for (action, kind, name) in lacking {
                let remedy =
                    format!("Grant it in the migration's own transaction, since writing to {table} now needs it.");
                problems.push(Problem { remedy: Some(remedy), ..missing(action, kind, name, Consequence::NotGranted) });
            }
        }
        problems
    }

    fn check_row_security(&self, profiles: &Profiles, role: &str) -> Vec<Problem> {
        let mut problems = Vec::new();
        let is_off = self.settings.is_off(Setting::RowSecurity);
        // With no exception, whatever lets the role pass row security is reported by itself.
        let has_exceptions = !profiles.own.exceptions.is_empty();
        if !is_off && !has_exceptions {
            return problems;
        }
        let mut is_bound = self.contract.owners.values().flat_map(BTreeMap::values).any(|it| !it.policies.is_empty());
        for (table, passes) in self.secured_tables(profiles.own) {
            is_bound |= !passes;
            if has_exceptions && !profiles.any(|profile| profile.bypasses.contains(table) == passes) {
                let about = Reference::TableForRole { table: table.clone(), role: role.to_owned() };
                let found = if passes { "the role passes its row security" } else { "its row security binds the role" };
                problems.push(
                    Problem::classed(FindingKind::RowSecurityChanged, about, Consequence::ChangesRows).found(found),
                );
            }
        }
        if is_off && is_bound {
            let about = Reference::Setting { setting: Setting::RowSecurity, role: role.to_owned() };
            let problem = Problem::classed(FindingKind::RoleSetting, about, Consequence::ChangesStatements);
            problems.push(
                problem.expected("on").found("off, which makes an error of every query that a policy would filter"),
            );
        }
        problems
    }
}

/// By table and kind of write, what a role must be able to use because of parts that the contract lacks.
pub(super) type GainedNeeds = BTreeMap<(String, Action), BTreeSet<Need>>;

pub(super) fn gained_needs(catalog: &Catalog, contract: &Contract) -> GainedNeeds {
    let domain = |name: &str| catalog.object(&schema_of(name)?, ObjectKind::Domain, name);
    let mut gained = GainedNeeds::new();
    for (item, table) in catalog.objects(&contract.schemas).filter(|(item, _)| item.kind == ObjectKind::Table) {
        let Some(old) = contract.object(item.kind, item.name).filter(|old| !ptr::eq(*old, table)) else { continue };
        for (kind, named) in &table.parts {
            if old.parts.get(kind).is_some_and(|old| old.keys().eq(named.keys())) {
                continue;
            }
            let new = named.iter().filter(|(name, _)| old.part(*kind, name).is_none());
            for (action, need) in new.flat_map(|(_, part)| needs_of(*kind, part, domain)) {
                gained.entry((item.name.to_owned(), action)).or_default().insert(need);
            }
        }
    }
    gained
}
