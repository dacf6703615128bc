//! The roles whose rights a role has or can get, and when two roles must have the same privileges.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use crate::model::{Action, Authority, Membership, Oid, PUBLIC, Power, Role, RoleAttribute, Roles, Setting};

/// Predefined roles that lead to superuser, which no profile may record.
const FORBIDDEN_GROUPS: [&str; 4] =
    ["pg_execute_server_program", "pg_read_server_files", "pg_write_server_files", "pg_create_subscription"];

/// The grantees whose privileges bear on one role. Each set includes [`PUBLIC`].
pub(crate) struct Reach<'a> {
    pub(super) authority: &'a Authority,
    pub(super) role: &'a Role,
    /// The role that a new session is, which `ALTER ROLE ... SET role` can make another.
    pub(super) starts_as: &'a Role,
    /// Every role whose rights it has or can get. Any INHERIT, SET or ADMIN link counts.
    pub(super) all: BTreeSet<Oid>,
    /// Those whose rights a new session has, with no SET ROLE.
    pub(super) at_hand: BTreeSet<Oid>,
    /// Those whose rights count while it logs in, before any `SET role` of its own applies.
    pub(super) at_login: BTreeSet<Oid>,
    /// Those that it can give to others, along with all that they hold.
    pub(super) administered: BTreeSet<Oid>,
}

/// Two roles with the same key have the same privileges by the same routes, each with itself in the other's place.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct ReachKey {
    /// Each set of the reach, with `None` for the role itself.
    grantees: [BTreeSet<Option<Oid>>; 4],
    own_grants: Vec<DirectGrant>,
    /// The role itself, if it owns something or is predefined, and so is like no other.
    unique: Option<Oid>,
}

/// A grant in the access list with this number: its action, whether it has the grant option, and its grantor.
type DirectGrant = (usize, Action, bool, Oid);

/// What each role holds or owns by name, and not through a group.
#[derive(Debug, Default)]
pub(super) struct DirectRights {
    grants: HashMap<Oid, Vec<DirectGrant>>,
    owners: HashSet<Oid>,
}

impl DirectRights {
    pub(super) fn of(authority: &Authority) -> Self {
        let (mut rights, mut seen) = (Self::default(), HashSet::new());
        for (list, securable) in authority.securables.iter().enumerate() {
            rights.owners.extend(securable.owner);
            // Thousands of tables can share one list of thousands of grants, which needs to be gone through only once.
            if seen.insert(Arc::as_ptr(&securable.grants)) {
                for grant in securable.grants.iter() {
                    rights.grants.entry(grant.grantee).or_default().push((
                        list,
                        grant.action,
                        grant.grantable,
                        grant.grantor,
                    ));
                }
            }
        }
        rights
    }
}

impl<'a> Reach<'a> {
    pub(crate) fn of(role: &'a Role, authority: &'a Authority) -> Self {
        Self::apart_from(role, authority, &[])
    }

    /// The reach of a role that switches to these groups, which are judged by themselves.
    pub(crate) fn apart_from(role: &'a Role, authority: &'a Authority, switches: &[Oid]) -> Self {
        let roles = &*authority.roles;
        let all = closure(roles, [role.oid], |link| link.inherit || link.admin || !switches.contains(&link.group));
        let set_role = authority.rule(role.oid, Setting::Role).and_then(|rule| roles.named(&rule.value));
        let starts_as = set_role.filter(|group| all.contains(&group.oid)).unwrap_or(role);
        let memberships = all.iter().filter_map(|oid| roles.get(*oid)).flat_map(|role| &role.memberships);
        let administered = closure(roles, memberships.filter(|link| link.admin).map(|link| link.group), |_| true);
        let at_hand = closure(roles, [starts_as.oid], |link| link.inherit);
        let at_login = closure(roles, [role.oid], |link| link.inherit);
        Self { authority, role, starts_as, all, at_hand, at_login, administered }
    }

    pub(super) fn key(&self, direct: &DirectRights) -> ReachKey {
        let own = self.role.oid;
        let anonymous = |oids: &BTreeSet<Oid>| oids.iter().map(|oid| Some(*oid).filter(|oid| *oid != own)).collect();
        ReachKey {
            grantees: [&self.all, &self.at_hand, &self.at_login, &self.administered].map(anonymous),
            own_grants: direct.grants.get(&own).cloned().unwrap_or_default(),
            unique: (direct.owners.contains(&own) || self.role.is_predefined()).then_some(own),
        }
    }

    /// The role itself, and every group in its reach.
    pub(super) fn groups(&self) -> impl Iterator<Item = &'a Role> {
        self.all.iter().filter_map(|oid| self.authority.roles.get(*oid))
    }

    /// The predefined roles in its reach that a profile may record, as a privilege of membership.
    pub(super) fn recordable_groups(&self) -> impl Iterator<Item = &'a Role> {
        let is_recordable = |name: &str| name != "pg_database_owner" && !FORBIDDEN_GROUPS.contains(&name);
        self.groups().filter(move |group| group.is_predefined() && is_recordable(&group.name))
    }

    /// Every power in its reach, each with the role that has it.
    pub(super) fn powers(&self) -> Vec<(Power, Oid)> {
        let mut powers = Vec::new();
        for group in self.groups() {
            powers.extend(group.attributes.iter().map(|attribute| (Power::Attribute(*attribute), group.oid)));
            if FORBIDDEN_GROUPS.contains(&group.name.as_str()) {
                powers.push((Power::Membership(group.name.clone()), group.oid));
            }
        }
        powers
    }

    pub(super) fn is_superuser(&self) -> bool {
        self.groups().any(|group| group.attributes.contains(&RoleAttribute::Superuser))
    }

    /// Whether SET ROLE to the group works.
    pub(super) fn can_switch_to(&self, group: Oid) -> bool {
        closure(&self.authority.roles, [self.role.oid], |link| link.set).contains(&group)
    }

    /// Whether `member` is `group`, or is in it by any chain of memberships.
    pub(super) fn leads(&self, member: Oid, group: Oid) -> bool {
        closure(&self.authority.roles, [member], |_| true).contains(&group)
    }

    /// The names of the groups through which the role is in this one.
    fn way_to(&self, group: Oid) -> Vec<&str> {
        let is_between = |other: &&Role| ![self.role.oid, group].contains(&other.oid) && self.leads(other.oid, group);
        self.groups().filter(is_between).map(|other| other.name.as_str()).collect()
    }

    /// How the role comes by what these grantees have, in words.
    pub(super) fn route(&self, grantees: impl IntoIterator<Item = Oid>) -> String {
        let one = |grantee: Oid| match self.authority.roles.get(grantee) {
            Some(group) if group.oid == self.role.oid => "held directly".to_owned(),
            Some(group) => match self.way_to(group.oid)[..] {
                [] => format!("held through the role {}", group.name),
                ref between => format!("held through the role {}, by way of {}", group.name, between.join(" and ")),
            },
            None => "held through PUBLIC".to_owned(),
        };
        BTreeSet::from_iter(grantees).into_iter().map(one).collect::<Vec<_>>().join(", ")
    }
}

/// PUBLIC, the starting roles, and every group that the chosen links lead to.
fn closure(roles: &Roles, start: impl IntoIterator<Item = Oid>, follow: impl Fn(&Membership) -> bool) -> BTreeSet<Oid> {
    let mut reached = BTreeSet::from([PUBLIC]);
    let mut queue: Vec<Oid> = start.into_iter().collect();
    while let Some(oid) = queue.pop() {
        if reached.insert(oid) {
            let memberships = roles.get(oid).into_iter().flat_map(|role| &role.memberships);
            queue.extend(memberships.filter(|link| follow(link)).map(|link| link.group));
        }
    }
    reached
}
