//! Checks that each audited role has exactly its profile's authority, and can log in and write.

use std::collections::{HashMap, HashSet};

use crate::{
    audit::{
        effective::{Effective, Source},
        privileges::{Comparison, Excess, Exemptions, Profiles, Shortfall},
        question::{AuditedRole, Question, Terms},
        reach::{DirectRights, Reach, ReachKey},
        remedies::Remedies,
        result::CheckResult,
        settings::SessionSettings,
    },
    contract::{Contract, Exception},
    model::{
        Authority, Catalog, Contents, LoginObstacle, Oid, Power, Privilege, Problem, Reference, Role, RoleAttribute,
        Setting, Target, verdict::FindingKind,
    },
};

/// Checks roles against one catalog, under one set of terms.
///
/// A fleet can have a role for each replica. Comparing privileges costs as much as the catalog is large, so it is done
/// once for all the roles that have the same reach.
#[derive(Debug)]
pub(in crate::audit) struct RoleChecker {
    exemptions: Exemptions,
    /// The problem with readygate's own login, if it has one.
    privileged_login: Option<Problem>,
    /// By profile and reach.
    comparisons: HashMap<(String, ReachKey), Comparison>,
}

impl RoleChecker {
    pub(in crate::audit) fn new(contents: &Contents, catalog: &Catalog, terms: &Terms) -> Self {
        let is_privileged = |login: &&Role| {
            let reach = Reach::of(login, &catalog.authority);
            reach.is_superuser() || !Effective::of(&reach, &terms.contract.schemas, &HashSet::new()).owned.is_empty()
        };
        let login = catalog.authority.roles.named(&contents.login).filter(|_| terms.unprivileged_login);
        let problem = |login: &Role| Problem::new(FindingKind::AuditorPrivileged, Reference::Role(login.name.clone()));
        Self {
            exemptions: Exemptions::of(catalog, terms),
            privileged_login: login.filter(is_privileged).map(problem),
            comparisons: HashMap::new(),
        }
    }

    pub(in crate::audit) fn check(
        &mut self,
        contents: &Contents,
        authority: &Authority,
        direct: &DirectRights,
        question: &Question,
    ) -> CheckResult {
        let mut problems = Vec::from_iter(self.privileged_login.clone());
        for audited in &question.roles {
            let Some(profiles) = Profiles::named(&question.terms, &audited.profile) else {
                problems.push(unknown_profile(&question.terms.contract, &audited.profile));
                continue;
            };
            let Some(role) = authority.roles.named(&audited.name) else {
                problems.push(Problem::new(FindingKind::RoleMissing, Reference::Role(audited.name.clone())));
                continue;
            };
            let reach = Reach::of(role, authority);
            let shared = self.comparisons.entry((audited.profile.clone(), reach.key(direct)));
            let comparison = shared.or_insert_with(|| profiles.compare(&reach, &self.exemptions, contents.major));
            let remedies = Remedies { reach: &reach, needed_groups: &comparison.needed_groups };
            problems.extend(powers(&reach, &profiles, &remedies));
            problems.extend(privileges(&reach, comparison, &remedies));
            problems.extend(login(&reach, comparison));
            problems.extend(settings(SessionSettings { contents, authority, role: role.oid }, audited));
        }
        let roles: Vec<String> =
            question.roles.iter().map(|role| format!("{} as {}", role.name, role.profile)).collect();
        CheckResult::new(if roles.is_empty() { "none in the contract".to_owned() } else { roles.join(", ") }, problems)
    }
}

fn unknown_profile(contract: &Contract, name: &str) -> Problem {
    let known: Vec<&str> = contract.profiles.keys().map(|name| &**name).collect();
    let expected =
        if known.is_empty() { "no role: the contract has no profile".to_owned() } else { known.join(" or ") };
    Problem::new(FindingKind::ProfileUnknown, Reference::Profile(name.to_owned())).expected(expected)
}

fn powers(reach: &Reach, profiles: &Profiles, remedies: &Remedies) -> Vec<Problem> {
    let is_excepted =
        |power: &Power| *power == Power::Attribute(RoleAttribute::BypassRls) && profiles.except(Exception::Bypassrls);
    let problem = |(power, holder)| {
        let remedy = remedies.for_power(&power, holder);
        let about = Reference::Power { power, role: reach.role.name.clone() };
        Problem { remedy, ..Problem::new(FindingKind::RoleAttribute, about).found(reach.route([holder])) }
    };
    reach.powers().into_iter().filter(|(power, _)| !is_excepted(power)).map(problem).collect()
}

/// Words a comparison, which may have been made for another role, for this one.
fn privileges(reach: &Reach, comparison: &Comparison, remedies: &Remedies) -> Vec<Problem> {
    let role = || reach.role.name.clone();
    let own = |grantee: &Oid| if *grantee == comparison.made_for { reach.role.oid } else { *grantee };
    let about = |kind, privilege: &Privilege, target: &Target| {
        Problem::new(kind, Reference::Privilege { privilege: *privilege, target: target.clone(), role: role() })
    };
    let mut problems = Vec::new();
    for (property, owner) in &comparison.owned {
        let about = Reference::Ownership { property: property.clone(), role: role() };
        let problem = Problem::new(FindingKind::RoleOwns, about).found(reach.route([own(owner)]));
        problems.push(Problem { remedy: remedies.for_ownership(own(owner)), ..problem });
    }
    // A superuser's privileges would bury the problem that matters.
    if reach.is_superuser() {
        return problems;
    }
    for (privilege, target, excess) in &comparison.extra {
        let sources = excess.sources.iter().map(|source| Source { grantee: own(&source.grantee), ..*source }).collect();
        let excess = Excess { sources, ..excess.clone() };
        let remedy = remedies.for_privilege(*privilege, target, &excess);
        let problem = Problem { remedy, ..about(FindingKind::PrivilegeExtra, privilege, target) };
        problems.push(match &excess.root {
            None => problem.found(reach.route(excess.sources.iter().map(|source| source.grantee))),
            Some(root) => problem.expected(format!("no more than on {root}")),
        });
    }
    for (privilege, target, shortfall) in &comparison.missing {
        problems.push(about(FindingKind::PrivilegeMissing, privilege, target).found(match shortfall {
            Shortfall::NotHeld => "",
            Shortfall::OnlyAfterSetRole => "held only after SET ROLE",
            Shortfall::NoGrantOption => "no grant option",
        }));
    }
    problems
}

fn login(reach: &Reach, comparison: &Comparison) -> Option<Problem> {
    let mut obstacles = reach.role.login_obstacles.clone();
    if !reach.authority.database_open {
        obstacles.push(LoginObstacle::DatabaseClosed);
    }
    if !comparison.can_connect {
        obstacles.push(LoginObstacle::NoConnectPrivilege);
    }
    if obstacles.is_empty() {
        return None;
    }
    let found: Vec<String> = obstacles.iter().map(ToString::to_string).collect();
    Some(Problem::new(FindingKind::RoleCannotLogIn, Reference::Role(reach.role.name.clone())).found(found.join(", ")))
}

fn settings(session: SessionSettings, role: &AuditedRole) -> Vec<Problem> {
    let about =
        |setting| Problem::new(FindingKind::RoleSetting, Reference::Setting { setting, role: role.name.clone() });
    let mut problems = Vec::new();
    if role.writes && session.is_read_only() && session.has_own(Setting::DefaultTransactionReadOnly) {
        problems.push(about(Setting::DefaultTransactionReadOnly).expected("off").found("on"));
    }
    if session.value(Setting::SessionReplicationRole).is_some_and(|value| value.eq_ignore_ascii_case("replica")) {
        let found = "replica, which skips triggers and foreign keys";
        problems.push(about(Setting::SessionReplicationRole).expected("origin").found(found));
    }
    problems
}

#[cfg(test)]
mod tests;
