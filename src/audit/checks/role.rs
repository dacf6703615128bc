//! Checks that each audited role has its profile's authority, and can log in and write; and that whatever runs as its
//! owner reaches the same rows.

use std::collections::HashMap;

use crate::{
    audit::{
        access::Lookup,
        effective::{Effective, Source},
        owners,
        policy::Ignored,
        privileges::{Comparison, Excess, Exemptions, Profiles, Shortfall},
        question::{AuditedRole, Question, Terms},
        reach::{DirectRights, Reach, ReachKey},
        remedies::Remedies,
        result::CheckResult,
        session::{GainedNeeds, RoleSession, gained_needs},
        settings::SessionSettings,
    },
    contract::{Contract, Exception},
    model::{
        Action, Attribute, Consequence, Contents, LoginObstacle, Oid, Power, Privilege, Problem, Reference, Role,
        RoleAttribute, SecurableKind, Setting, Target, identifier, verdict::FindingKind,
    },
};

/// Checks roles against one catalog, under one set of terms.
///
/// A fleet can have a role for each replica. Comparing privileges costs as much as the catalog is large, so it is done
/// once for all the roles that have the same reach.
#[derive(Debug)]
pub(in crate::audit) struct RoleChecker {
    exemptions: Exemptions,
    gained_needs: GainedNeeds,
    /// The problems that every audited role shares: those of owners, and of readygate's own login.
    shared: Vec<Problem>,
    /// By profile, by the role that it switches to if any, and by reach.
    comparisons: HashMap<(String, Option<String>, ReachKey), Comparison>,
}

/// A catalog's contents, with the indexes of it that all roles share.
#[derive(Clone, Copy)]
pub(in crate::audit) struct Indexed<'a> {
    pub(in crate::audit) contents: &'a Contents,
    pub(in crate::audit) lookup: Lookup<'a>,
    pub(in crate::audit) direct: &'a DirectRights,
}

impl RoleChecker {
    pub(in crate::audit) fn new(contents: &Contents, lookup: Lookup, terms: &Terms, passes_new_objects: bool) -> Self {
        let (catalog, contract) = (lookup.catalog, &terms.contract);
        let is_privileged = |login: &&Role| {
            let reach = Reach::of(login, &catalog.authority);
            let is_owner = || !Effective::of(&reach, &contract.schemas, &Ignored::default()).owned.is_empty();
            // Where the application itself may be the owner, its credentials in one more process add little risk.
            reach.is_superuser() || (contract.forbids_ownership() && is_owner())
        };
        let login = catalog.authority.roles.named(&contents.login).filter(|_| terms.unprivileged_login);
        let problem = |login: &Role| Problem::new(FindingKind::AuditorPrivileged, Reference::Role(login.name.clone()));
        Self {
            exemptions: Exemptions::of(catalog, terms, passes_new_objects),
            gained_needs: if contract.has_dependencies() {
                gained_needs(catalog, contract)
            } else {
                GainedNeeds::new()
            },
            shared: login.filter(is_privileged).map(problem).into_iter().chain(owners::check(lookup, terms)).collect(),
            comparisons: HashMap::new(),
        }
    }

    pub(in crate::audit) fn check(&mut self, indexed: Indexed, question: &Question) -> CheckResult {
        let mut problems = self.shared.clone();
        for audited in &question.roles {
            match Profiles::named(&question.terms, &audited.profile) {
                Some(profiles) => {
                    problems.extend(self.check_login(indexed, &question.terms.contract, &profiles, audited))
                }
                None => problems.push(unknown_profile(&question.terms.contract, &audited.profile)),
            }
        }
        let roles: Vec<String> =
            question.roles.iter().map(|role| format!("{} as {}", role.name, role.profile)).collect();
        CheckResult::new(if roles.is_empty() { "none in the contract".to_owned() } else { roles.join(", ") }, problems)
    }

    /// Checks the role that logs in, and each that it switches to.
    fn check_login(
        &mut self,
        indexed: Indexed,
        contract: &Contract,
        profiles: &Profiles,
        audited: &AuditedRole,
    ) -> Vec<Problem> {
        let Indexed { contents, lookup, direct } = indexed;
        let authority = &lookup.catalog.authority;
        let Some(role) = authority.roles.named(&audited.name) else { return vec![missing_role(&audited.name)] };
        let switches: Vec<Oid> =
            profiles.switched_roles().filter_map(|name| Some(authority.roles.named(name)?.oid)).collect();
        let login_reach = Reach::apart_from(role, authority, &switches);
        let session_settings = SessionSettings { contents, authority, role: role.oid };

        let mut problems = settings(session_settings, audited);
        let mut check = |profiles: &Profiles, reach: &Reach, problems: &mut Vec<Problem>| {
            let switch = (reach.role.oid != role.oid).then(|| reach.role.name.clone());
            let shared = self.comparisons.entry((audited.profile.clone(), switch, reach.key(direct)));
            let comparison = shared.or_insert_with(|| profiles.compare(reach, &self.exemptions, contents.major));
            let remedies = Remedies { reach, needed_groups: &comparison.needed_groups };
            problems.extend(powers(reach, profiles, contract, &remedies));
            problems.extend(privileges(reach, comparison, &remedies));
            if reach.role.oid == role.oid {
                problems.extend(login(reach, comparison));
            }
            if contract.has_dependencies() {
                let session =
                    RoleSession { contract, lookup, access: lookup.session(reach), settings: session_settings };
                problems.extend(session.check(profiles, &reach.role.name, &self.gained_needs));
            }
        };
        check(profiles, &login_reach, &mut problems);
        for switch in profiles.switches() {
            match authority.roles.named(&switch.own.role) {
                Some(group) if login_reach.can_switch_to(group.oid) => {
                    check(&switch, &Reach::of(group, authority), &mut problems)
                }
                Some(group) => problems.push(cannot_switch(role, group)),
                None => problems.push(missing_role(&switch.own.role)),
            }
        }
        problems
    }
}

fn missing_role(name: &str) -> Problem {
    Problem::classed(FindingKind::RoleMissing, Reference::Role(name.to_owned()), Consequence::MayBeInUse)
}

fn cannot_switch(role: &Role, group: &Role) -> Problem {
    let privilege = Privilege { action: Action::Set, grantable: false };
    let target = Target { kind: SecurableKind::Role, name: identifier(&group.name) };
    let about = Reference::Privilege { privilege, target, role: role.name.clone() };
    Problem::classed(FindingKind::PrivilegeMissing, about, Consequence::Revoked)
}

fn unknown_profile(contract: &Contract, name: &str) -> Problem {
    let known: Vec<&str> = contract.profiles.keys().map(|name| &**name).collect();
    let expected =
        if known.is_empty() { "no role: the contract has no profile".to_owned() } else { known.join(" or ") };
    Problem::new(FindingKind::ProfileUnknown, Reference::Profile(name.to_owned())).expected(expected)
}

fn powers(reach: &Reach, profiles: &Profiles, contract: &Contract, remedies: &Remedies) -> Vec<Problem> {
    let has_row_security = || contract.all_objects().any(|(_, table)| table.definition.has(Attribute::RowSecurity));
    let is_excepted =
        |power: &Power| *power == Power::Attribute(RoleAttribute::BypassRls) && profiles.except(Exception::Bypassrls);
    let problem = |(power, holder)| {
        let remedy = remedies.for_power(&power, holder);
        let consequence = match power {
            Power::Attribute(RoleAttribute::Superuser) => Consequence::Superuser,
            // An attribute is never inherited, so a group's counts only after SET ROLE.
            Power::Attribute(RoleAttribute::BypassRls) if holder == reach.starts_as.oid && has_row_security() => {
                Consequence::ChangesRows
            }
            _ => Consequence::ExtraRight,
        };
        let about = Reference::Power { power, role: reach.role.name.clone() };
        Problem {
            remedy,
            ..Problem::classed(FindingKind::RoleAttribute, about, consequence).found(reach.route([holder]))
        }
    };
    reach.powers().into_iter().filter(|(power, _)| !is_excepted(power)).map(problem).collect()
}

/// Words a comparison, which may have been made for another role, for this one.
fn privileges(reach: &Reach, comparison: &Comparison, remedies: &Remedies) -> Vec<Problem> {
    let role = || reach.role.name.clone();
    let own = |grantee: &Oid| if *grantee == comparison.made_for { reach.role.oid } else { *grantee };
    let about = |kind, privilege: &Privilege, target: &Target, consequence| {
        let about = Reference::Privilege { privilege: *privilege, target: target.clone(), role: role() };
        Problem::classed(kind, about, consequence)
    };
    let mut problems = Vec::new();
    for (property, owner) in &comparison.owned {
        let about = Reference::Ownership { property: property.clone(), role: role() };
        let problem =
            Problem::classed(FindingKind::RoleOwns, about, Consequence::Owns).found(reach.route([own(owner)]));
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
        let problem = Problem { remedy, ..about(FindingKind::PrivilegeExtra, privilege, target, excess.consequence) };
        problems.push(match &excess.root {
            None => problem.found(reach.route(excess.sources.iter().map(|source| source.grantee))),
            Some(root) => problem.expected(format!("no more than on {root}")),
        });
    }
    for (privilege, target, shortfall) in &comparison.missing {
        problems.push(about(FindingKind::PrivilegeMissing, privilege, target, Consequence::Revoked).found(
            match shortfall {
                Shortfall::NotHeld => "",
                Shortfall::OnlyAfterSetRole => "held only after SET ROLE",
                Shortfall::NoGrantOption => "no grant option",
            },
        ));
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
    // The role may log in by a certificate or a token, and then needs no password.
    let consequence = if obstacles == [LoginObstacle::PasswordExpired] {
        Consequence::PasswordExpired
    } else {
        Consequence::CannotLogIn
    };
    let about = Reference::Role(reach.role.name.clone());
    Some(Problem::classed(FindingKind::RoleCannotLogIn, about, consequence).found(found.join(", ")))
}

fn settings(session: SessionSettings, role: &AuditedRole) -> Vec<Problem> {
    let about = |setting| {
        let about = Reference::Setting { setting, role: role.name.clone() };
        Problem::classed(FindingKind::RoleSetting, about, Consequence::ChangesStatements)
    };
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
