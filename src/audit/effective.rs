//! What a role can really do in some schemas, by every route.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::snapshot::{Authority, Membership, Oid, PUBLIC, Role, Route, Securable, Setting};
use crate::{
    contract::{Action, Exception, SecurableKind, sql::identifier},
    verdict::{Finding, FindingKind},
};

/// Predefined roles that lead to superuser, which no profile may record.
const FORBIDDEN_GROUPS: [&str; 4] =
    ["pg_execute_server_program", "pg_read_server_files", "pg_write_server_files", "pg_create_subscription"];

/// What a privilege is on.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Target {
    pub(super) kind: SecurableKind,
    pub(super) name: String,
}

/// How a role has one action on one target.
#[derive(Debug, Clone, Default)]
pub(super) struct Holding {
    /// It can pass it on.
    pub(super) grantable: bool,
    /// It works in a new session, with no SET ROLE.
    pub(super) at_hand: bool,
    /// To whom it was granted.
    pub(super) grantees: BTreeSet<Oid>,
    /// For a column, its table, where a grant on the whole would cover it.
    pub(super) table: Option<String>,
}

/// A grant on a partition, which the same grant on its root would excuse.
pub(super) struct PartitionGrant {
    pub(super) target: Target,
    pub(super) on_root: Target,
    pub(super) root: String,
    pub(super) action: Action,
    pub(super) grantable: bool,
}

/// A role's authority over some schemas.
pub(super) struct Effective<'a> {
    roles: HashMap<Oid, &'a Role>,
    role: &'a Role,
    /// Every role whose powers it has or can get. Any INHERIT, SET or ADMIN link counts.
    reach: HashSet<Oid>,
    pub(super) holdings: BTreeMap<(Target, Action), Holding>,
    pub(super) on_partitions: Vec<PartitionGrant>,
    /// The labels of what it owns, each with the role through which it does.
    pub(super) owned: BTreeMap<String, Oid>,
    pub(super) can_connect: bool,
}

impl<'a> Effective<'a> {
    pub(super) fn of(role: &'a Role, authority: &'a Authority, schemas: &BTreeSet<String>) -> Self {
        Self::ignoring(role, authority, schemas, &HashSet::new())
    }

    /// Leaves out the objects of these names, except where they lead to others.
    pub(super) fn ignoring(
        role: &'a Role,
        authority: &'a Authority,
        schemas: &BTreeSet<String>,
        ignored: &HashSet<&str>,
    ) -> Self {
        let roles: HashMap<Oid, &Role> = authority.roles.iter().map(|role| (role.oid, role)).collect();
        let reach = closure(&roles, [role.oid], |_| true);
        // With `ALTER ROLE ... SET role`, a session starts as that role.
        let starts_as = authority.rule(role.oid, Setting::Role).and_then(|rule| authority.role(&rule.value));
        let current = starts_as.filter(|group| reach.contains(&group.oid)).unwrap_or(role);
        let at_hand = closure(&roles, [current.oid], |membership| membership.inherit);
        let at_login = closure(&roles, [role.oid], |membership| membership.inherit);
        // Whoever can give a group away can give away all that it holds.
        let memberships = reach.iter().filter_map(|oid| roles.get(oid)).flat_map(|role| &role.memberships);
        let administered = closure(&roles, memberships.filter(|link| link.admin).map(|link| link.group), |_| true);

        let (holdings, on_partitions, owned) = Default::default();
        let mut effective = Self { roles, role, reach, holdings, on_partitions, owned, can_connect: false };
        let usable = effective.usable_schemas(authority);
        let standing =
            |grantee: Oid| (at_hand.contains(&grantee), grantee != PUBLIC && administered.contains(&grantee));
        for securable in &authority.securables {
            let connects = |grantee| at_login.contains(&grantee);
            effective.can_connect |=
                securable.grants.iter().any(|grant| grant.action == Action::Connect && connects(grant.grantee));
            let is_ignored = match &securable.route {
                Route::Direct => {
                    securable.kind != Some(SecurableKind::Schema) && ignored.contains(securable.name.as_str())
                }
                Route::Partition { root, .. } => ignored.contains(root.as_str()),
                Route::Door { .. } | Route::Cascade { .. } | Route::Definer | Route::ServerWide => false,
            };
            if !is_ignored {
                effective.add(securable, schemas, &usable, standing);
            }
        }
        for group in effective.groups().filter(|group| is_recordable_power(&group.name)).collect::<Vec<_>>() {
            let (at_hand, grantable) = standing(group.oid);
            let target = Target { kind: SecurableKind::Role, name: identifier(&group.name) };
            effective.holdings.insert((target, Action::Member), Holding { grantable, at_hand, ..Holding::default() });
        }
        effective.drop_covered_columns();
        effective
    }

    /// The role itself, and every group in its reach.
    fn groups(&self) -> impl Iterator<Item = &'a Role> {
        self.reach.iter().filter_map(|oid| self.roles.get(oid).copied())
    }

    /// A thing in a schema that the role cannot use cannot be named, and so is no way in.
    fn usable_schemas(&self, authority: &'a Authority) -> HashSet<&'a str> {
        let uses_all = self.groups().any(|group| matches!(&*group.name, "pg_read_all_data" | "pg_write_all_data"));
        let usable = |schema: &&Securable| {
            uses_all
                || schema
                    .grants
                    .iter()
                    .any(|grant| grant.action == Action::Usage && self.reach.contains(&grant.grantee))
        };
        let schemas = authority.securables.iter().filter(|securable| securable.kind == Some(SecurableKind::Schema));
        schemas.filter(usable).filter_map(|schema| schema.schema.as_deref()).collect()
    }

    fn add(
        &mut self,
        securable: &Securable,
        schemas: &BTreeSet<String>,
        usable: &HashSet<&str>,
        standing: impl Fn(Oid) -> (bool, bool),
    ) {
        let schema = securable.schema.as_deref().unwrap_or_default();
        let owner = securable.owner.filter(|owner| self.reach.contains(owner));
        // What the role owns elsewhere runs with the role's own rights.
        let is_way_in = usable.contains(schema) && owner.is_none();
        let (matters, root) = match &securable.route {
            Route::Partition { root, root_schema } if schemas.contains(root_schema) => (true, Some(root)),
            Route::Direct | Route::Partition { .. } => (schemas.contains(schema), None),
            Route::Door { reaches } | Route::Cascade { reaches } => (is_way_in && schemas.contains(reaches), None),
            Route::Definer => (is_way_in, None),
            Route::ServerWide => (true, None),
        };
        if !matters {
            return;
        }
        let target = |name: &str| {
            let column = securable.column.as_ref().map(|column| format!(".{}", identifier(column)));
            Some(Target { kind: securable.kind?, name: format!("{name}{}", column.unwrap_or_default()) })
        };
        let counts = |action| match securable.route {
            Route::Cascade { .. } => matches!(action, Action::Delete | Action::Update),
            _ => action != Action::Connect,
        };
        if let Some(owner) = owner {
            self.owned.insert(target(&securable.name).map_or(securable.name.clone(), |target| target.label()), owner);
        }
        for grant in securable.grants.iter().filter(|grant| counts(grant.action) && self.reach.contains(&grant.grantee))
        {
            let Some(on) = target(&securable.name) else { continue };
            let (at_hand, administered) = standing(grant.grantee);
            let grantable = grant.action != Action::Applies && (grant.grantable || administered);
            if let Some((root, on_root)) = root.and_then(|root| Some((root.clone(), target(root)?))) {
                self.on_partitions.push(PartitionGrant { target: on, on_root, root, action: grant.action, grantable });
                continue;
            }
            let holding = self.holdings.entry((on, grant.action)).or_default();
            holding.grantable |= grantable;
            holding.at_hand |= at_hand;
            holding.grantees.insert(grant.grantee);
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

    pub(super) fn is_superuser(&self) -> bool {
        self.groups().any(|group| group.attributes.iter().any(|attribute| attribute == "SUPERUSER"))
    }

    /// Special attributes and ownership, less what is excepted.
    pub(super) fn forbidden_powers(&self, excepted: impl Fn(Exception) -> bool) -> Vec<Finding> {
        let name = &self.role.name;
        let mut findings = Vec::new();
        for group in self.groups() {
            let membership = FORBIDDEN_GROUPS.contains(&&*group.name).then_some(&group.name);
            let attributes = group
                .attributes
                .iter()
                .filter(|attribute| *attribute != "BYPASSRLS" || !excepted(Exception::Bypassrls));
            findings.extend(attributes.chain(membership).map(|power| {
                Finding::new(FindingKind::RoleAttribute, format!("{power} for {name}")).found(self.route([group.oid]))
            }));
        }
        let owned = self.owned.iter().filter(|_| !excepted(Exception::Ownership));
        findings.extend(owned.map(|(label, owner)| {
            Finding::new(FindingKind::RoleOwns, format!("{label} for {name}")).found(self.route([*owner]))
        }));
        findings
    }

    /// How the role comes by what these grantees have, in words.
    pub(super) fn route(&self, grantees: impl IntoIterator<Item = Oid>) -> String {
        let one = |grantee: Oid| match self.roles.get(&grantee) {
            Some(group) if group.oid == self.role.oid => "held directly".to_owned(),
            Some(group) => format!("held through the role {}", group.name),
            None => "held through PUBLIC".to_owned(),
        };
        grantees.into_iter().map(one).collect::<Vec<_>>().join(", ")
    }
}

impl Target {
    pub(super) fn label(&self) -> String {
        match self.kind {
            SecurableKind::Database => "the database".to_owned(),
            kind => format!("{} {}", kind.to_string().replace('_', " "), self.name),
        }
    }
}

fn is_recordable_power(group: &str) -> bool {
    group.starts_with("pg_") && group != "pg_database_owner" && !FORBIDDEN_GROUPS.contains(&group)
}

/// PUBLIC, the starting roles, and every group that the chosen links lead to.
fn closure(
    roles: &HashMap<Oid, &Role>,
    start: impl IntoIterator<Item = Oid>,
    follow: impl Fn(&Membership) -> bool,
) -> HashSet<Oid> {
    let mut reached = HashSet::from([PUBLIC]);
    let mut queue: Vec<Oid> = start.into_iter().collect();
    while let Some(oid) = queue.pop() {
        if reached.insert(oid) {
            let memberships = roles.get(&oid).into_iter().flat_map(|role| &role.memberships);
            queue.extend(memberships.filter(|membership| follow(membership)).map(|membership| membership.group));
        }
    }
    reached
}
