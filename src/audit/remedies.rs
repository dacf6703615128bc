//! The SQL that takes from a role what it should not have, and leaves what its profile needs.

use std::collections::BTreeSet;

use super::{
    effective::Source,
    privileges::{Excess, is_creation},
    reach::Reach,
};
use crate::{
    contract::{grant_sql, revoke_sql},
    model::{Membership, Oid, PUBLIC, Power, Privilege, Role, SecurableKind, Target, identifier, verdict::FindingKind},
};

/// Words the remedies for one role.
pub(super) struct Remedies<'a> {
    pub(super) reach: &'a Reach<'a>,
    /// The groups that the role must stay in.
    pub(super) needed_groups: &'a BTreeSet<Oid>,
}

impl Remedies<'_> {
    /// The role leaves a group that it has no need of. Otherwise the privilege is revoked from whoever was granted it.
    pub(super) fn for_privilege(&self, privilege: Privilege, target: &Target, excess: &Excess) -> Option<String> {
        let mut statements = Vec::new();
        for source in &excess.sources {
            if excess.is_only_the_option {
                statements.extend(self.stop_administering(source.grantee));
                if source.grantable {
                    statements.push(self.revoke(privilege, target, source)?);
                }
            } else if let Some(leave) = self.leave(source.grantee) {
                statements.extend(leave);
            } else {
                let privilege = Privilege { grantable: false, ..privilege };
                let mut line = vec![self.revoke(privilege, target, source)?];
                let keeper = self.reach.authority.roles.get(source.grantee).unwrap_or(self.reach.role);
                for column in &excess.needed_columns {
                    line.extend(grant_sql(SecurableKind::Column, column, &[privilege].into(), &keeper.name));
                }
                statements.push(line.join(" "));
            }
        }
        // A capture would refuse the right to create, as it does all of ownership.
        let if_meant = if is_creation(target, privilege.action) { " with --allow PROFILE=ownership" } else { "" };
        remedy(&format!("If it is meant, capture a new contract{if_meant}. If not, run as a superuser:"), statements)
    }

    /// `holder` is the role that has the attribute, or the predefined role itself.
    pub(super) fn for_power(&self, power: &Power, holder: Oid) -> Option<String> {
        let statements = match (self.leave(holder), power) {
            (Some(leave), _) => leave,
            (None, Power::Attribute(attribute)) => vec![format!("ALTER ROLE {} NO{attribute};", self.name(holder)?)],
            (None, Power::Membership(_)) => return None,
        };
        // The replica may simply have been given an administrator's login, which must keep what it has.
        let opening =
            "Run as a plain role: `readygate grants` prints one. If this role is the right one, run as a superuser:";
        remedy(opening, statements)
    }

    /// `None` if the role is itself the owner, since only an operator can say who should be.
    pub(super) fn for_ownership(&self, owner: Oid) -> Option<String> {
        let opening = format!("{} Or take it out of the owner's role:", FindingKind::RoleOwns.remedy());
        remedy(&opening, self.leave(owner)?)
    }

    /// Revokes each membership that leads from what the role needs towards `group`. `None` if it needs that group too.
    fn leave(&self, group: Oid) -> Option<Vec<String>> {
        let is_needed = |oid: Oid| {
            [PUBLIC, self.reach.role.oid].contains(&oid)
                || self.needed_groups.iter().any(|it| self.reach.leads(oid, *it))
        };
        if is_needed(group) {
            return None;
        }
        let to_cut = self.links_towards(group).filter(|(member, link)| is_needed(member.oid) && !is_needed(link.group));
        to_cut.map(|(member, link)| self.revoke_membership("", member, link)).collect()
    }

    /// Whoever can give a group away can give away all that it holds.
    fn stop_administering(&self, group: Oid) -> impl Iterator<Item = String> {
        let administered = self.links_towards(group).filter(move |(_, link)| link.admin && group != PUBLIC);
        administered.filter_map(|(member, link)| self.revoke_membership("ADMIN OPTION FOR ", member, link))
    }

    fn links_towards(&self, group: Oid) -> impl Iterator<Item = (&Role, &Membership)> {
        let links = self.reach.groups().flat_map(|member| member.memberships.iter().map(move |link| (member, link)));
        links.filter(move |(_, link)| self.reach.leads(link.group, group))
    }

    /// Even a superuser revokes only the membership of the grantor that it names.
    fn revoke_membership(&self, what: &str, member: &Role, link: &Membership) -> Option<String> {
        let (group, grantor) = (self.name(link.group)?, self.name(link.grantor?)?);
        let member = identifier(&member.name);
        Some(format!("/* in every database */ REVOKE {what}{group} FROM {member} GRANTED BY {grantor} CASCADE;"))
    }

    fn revoke(&self, privilege: Privilege, target: &Target, source: &Source) -> Option<String> {
        let grantee = if source.grantee == PUBLIC { "PUBLIC".to_owned() } else { self.name(source.grantee)? };
        let revoke = revoke_sql(privilege, target, &grantee)?;
        match source.passed_on_by {
            Some(grantor) => Some(format!("SET ROLE {}; {revoke} RESET ROLE;", self.name(grantor)?)),
            None => Some(revoke),
        }
    }

    fn name(&self, role: Oid) -> Option<String> {
        self.reach.authority.roles.get(role).map(|role| identifier(&role.name))
    }
}

/// Each statement must be one line, since lines are what people copy. So there is no SQL for a name with a line break.
fn remedy(opening: &str, statements: Vec<String>) -> Option<String> {
    let statements = BTreeSet::from_iter(statements);
    let can_be_shown = !statements.is_empty() && !statements.iter().any(|sql| sql.contains(char::is_control));
    can_be_shown.then(|| statements.iter().fold(opening.to_owned(), |text, sql| text + "\n" + sql))
}
