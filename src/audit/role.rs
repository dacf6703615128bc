//! Each audited role has exactly its profile's authority, and can log in and write.

use std::collections::HashSet;

use super::{
    Audited, Question,
    effective::{Effective, Target},
    report::Judgement,
    schema::objects,
    settings::{Session, writes},
    snapshot::{Catalog, PUBLIC, Role, Server, Setting},
};
use crate::{
    contract::{
        Action, Attribute, Contract, Exception, Item, ObjectKind, PartKind, Privilege, Profile, SecurableKind,
        sql::{identifier, split_last},
    },
    verdict::{Finding, FindingKind},
};

/// The first major that has MAINTAIN.
const MAINTAIN_SINCE: u32 = 17;

pub(super) fn judge(
    server: &Server,
    catalog: &Catalog,
    contract: &Contract,
    question: &Question,
    audited: &[Audited],
) -> Judgement {
    let authority = &catalog.authority;
    let ignored = ignored_names(
        catalog,
        std::iter::once(contract).chain(question.successors.iter().map(|successor| &**successor)),
    );
    let needless = needless_names(catalog, contract);
    let required = |name: &str| !ignored.contains(name) && !needless.contains(name);
    let mut findings = Vec::new();
    for Audited { role, profile: name } in audited {
        match (contract.profiles.get(*name), authority.role(role)) {
            (Some(own), Some(role)) => {
                let newer = question.successors.iter().filter_map(|successor| successor.profiles.get(*name));
                let effective = Effective::ignoring(role, authority, &contract.schemas, &ignored);
                let profiles = Profiles(std::iter::once(own).chain(newer).collect());
                findings.extend(effective.forbidden_powers(|exception| profiles.excepts(exception)));
                // A superuser's privileges would bury the finding that matters.
                if !effective.is_superuser() {
                    findings.extend(extra(&effective, &profiles, &role.name, |target| {
                        is_new_plain_routine(contract, question, target)
                    }));
                    findings.extend(missing(&effective, &profiles, &role.name, server.major, required));
                }
                findings.extend(session_faults(
                    Session { server, authority, role: role.oid },
                    role,
                    &effective,
                    writes(contract, own),
                ));
            }
            (Some(_), None) => findings.push(Finding::new(FindingKind::RoleMissing, format!("role {role}"))),
            (None, _) => {
                let known: Vec<&str> = contract.profiles.keys().map(|name| &**name).collect();
                let expected = if known.is_empty() {
                    "no role: the contract has no profile".to_owned()
                } else {
                    known.join(" or ")
                };
                findings.push(Finding::new(FindingKind::ProfileUnknown, format!("profile {name}")).expected(expected));
            }
        }
    }
    if question.unprivileged_login {
        let login = authority.role(&server.login).map(|login| Effective::of(login, authority, &contract.schemas));
        if login.is_some_and(|login| login.is_superuser() || !login.owned.is_empty()) {
            findings.push(Finding::new(FindingKind::AuditorPrivileged, format!("role {}", server.login)));
        }
    }
    let roles: Vec<String> = audited.iter().map(|Audited { role, profile }| format!("{role} as {profile}")).collect();
    Judgement::of(findings, if roles.is_empty() { "none in the contract".to_owned() } else { roles.join(", ") })
}

/// The objects that an `ignore` pattern covers. Privileges on them are not judged either.
pub(super) fn ignored_names<'a>(
    catalog: &'a Catalog,
    contracts: impl Iterator<Item = &'a Contract>,
) -> HashSet<&'a str> {
    let ignored_by = |contract: &'a Contract| {
        let all = objects(catalog, &contract.schemas).chain(Item::all(&contract.objects));
        all.filter(|(item, object)| contract.ignores(*item, Some(&object.definition))).map(|(item, _)| item.name)
    };
    contracts.filter(|contract| !contract.ignore.is_empty()).flat_map(ignored_by).collect()
}

/// What only another form of the database needs privileges on: an object that this one lacks by an
/// alternative, or the sequence of a column that is `serial` there and an identity here.
fn needless_names<'a>(catalog: &Catalog, contract: &'a Contract) -> HashSet<&'a str> {
    if contract.alternatives.is_empty() {
        return HashSet::new();
    }
    let (mut present, mut identities, mut owners) = (HashSet::new(), HashSet::new(), Vec::new());
    for (item, object) in objects(catalog, &contract.schemas) {
        present.insert(item.name);
        let columns = object.parts.get(&PartKind::Column).into_iter().flatten();
        identities.extend(
            columns
                .filter(|(_, column)| column.has(Attribute::Identity))
                .map(|(name, _)| format!("{}.{}", item.name, identifier(name))),
        );
        owners.extend(
            (item.kind == ObjectKind::Sequence).then(|| (item.name, object.definition.text(Attribute::OwnedBy))),
        );
    }
    let unused: HashSet<&str> = owners
        .into_iter()
        .filter(|(_, column)| identities.contains(*column) && contract.has_alternative_for(column))
        .map(|(name, _)| name)
        .collect();
    let granted =
        contract.profiles.values().flat_map(|profile| profile.privileges.values()).flat_map(|named| named.keys());
    granted
        .map(String::as_str)
        .filter(|name| unused.contains(name) || (!present.contains(name) && contract.has_alternative_for(name)))
        .collect()
}

fn session_faults(session: Session, role: &Role, effective: &Effective, writes: bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut obstacles = role.login_obstacles.clone();
    obstacles.extend((!session.authority.database_open).then(|| "a database that takes no connections".to_owned()));
    obstacles.extend((!effective.can_connect).then(|| "no CONNECT".to_owned()));
    if !obstacles.is_empty() {
        findings.push(
            Finding::new(FindingKind::RoleCannotLogIn, format!("role {}", role.name)).found(obstacles.join(", ")),
        );
    }
    let about = |setting: Setting| Finding::new(FindingKind::RoleSetting, format!("{setting} for {}", role.name));
    if writes && session.read_only() && session.has_own(Setting::DefaultTransactionReadOnly) {
        findings.push(about(Setting::DefaultTransactionReadOnly).expected("off").found("on"));
    }
    if session.value(Setting::SessionReplicationRole).is_some_and(|value| value.eq_ignore_ascii_case("replica")) {
        findings.push(
            about(Setting::SessionReplicationRole)
                .expected("origin")
                .found("replica, which skips triggers and foreign keys"),
        );
    }
    findings
}

/// The right to create in a contracted schema, which is part of ownership.
pub(super) fn is_creation(target: &Target, action: Action) -> bool {
    target.kind == SecurableKind::Schema && action == Action::Create
}

/// A build's profile, then the same profile of each newer build that serves it. The role may have
/// what any of them has, and must have what all of them have.
struct Profiles<'a>(Vec<&'a Profile>);

impl Profiles<'_> {
    fn excepts(&self, exception: Exception) -> bool {
        self.0.iter().any(|profile| profile.exceptions.contains(&exception))
    }

    fn allow(&self, target: &Target, table: Option<&str>, privilege: Privilege) -> bool {
        let may_create = !is_creation(target, privilege.action) || self.excepts(Exception::Ownership);
        may_create && self.0.iter().any(|profile| allows(profile, target, table, privilege))
    }
}

/// A routine is open to PUBLIC from its migration until the new grants are applied. Unless it is a
/// definer, that lends the old build nothing.
fn is_new_plain_routine(contract: &Contract, question: &Question, target: &Target) -> bool {
    target.kind == SecurableKind::Routine
        && contract.is_definer(&target.name).is_none()
        && question.successors.iter().any(|newer| newer.is_definer(&target.name) == Some(false))
}

fn extra(effective: &Effective, profiles: &Profiles, role: &str, is_excused: impl Fn(&Target) -> bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    // What it has on a thing that it owns would only repeat that finding.
    let is_owned = |target: &Target| {
        !effective.owned.is_empty()
            && effective.owned.contains_key(&target.label())
            && !profiles.excepts(Exception::Ownership)
    };
    for ((target, action), holding) in effective.holdings.iter().filter(|((target, _), _)| !is_owned(target)) {
        let privilege = Privilege { action: *action, grantable: holding.grantable };
        let is_the_default = !holding.grantable && holding.grantees.iter().all(|grantee| *grantee == PUBLIC);
        if !(profiles.allow(target, holding.table.as_deref(), privilege) || (is_the_default && is_excused(target))) {
            let finding = privilege_finding(FindingKind::PrivilegeExtra, target, privilege, role);
            findings.push(finding.found(effective.route(holding.grantees.iter().copied())));
        }
    }
    for grant in effective.on_partitions.iter().filter(|grant| !effective.owned.contains_key(&grant.target.label())) {
        let privilege = Privilege { action: grant.action, grantable: grant.grantable };
        if !profiles.allow(&grant.on_root, Some(&grant.root), privilege) {
            let finding = privilege_finding(FindingKind::PrivilegeExtra, &grant.target, privilege, role);
            findings.push(finding.expected(format!("no more than on {}", grant.root)));
        }
    }
    findings
}

/// Whether the profile has the privilege on the target, or on `table` as a whole.
fn allows(profile: &Profile, target: &Target, table: Option<&str>, Privilege { action, grantable }: Privilege) -> bool {
    let has = |kind, name: &str, action| {
        profile.held(kind, name).any(|privilege| privilege.action == action && privilege.grantable >= grantable)
    };
    // A contract captured on 16 cannot say whether its GRANT ALL is to include MAINTAIN.
    let granted_all =
        action == Action::Maintain && Action::ON_TABLES.iter().all(|other| has(target.kind, &target.name, *other));
    granted_all
        || has(target.kind, &target.name, action)
        || table.is_some_and(|table| has(SecurableKind::Table, table, action))
}

fn missing(
    effective: &Effective,
    profiles: &Profiles,
    role: &str,
    major: u32,
    is_required: impl Fn(&str) -> bool,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (kind, named) in &profiles.0[0].privileges {
        for (name, held) in named {
            let target = Target { kind: *kind, name: name.clone() };
            let table = (*kind == SecurableKind::Column).then(|| split_last(name)).flatten().map(|(table, _)| table);
            let whole = table.clone().map(|name| Target { kind: SecurableKind::Table, name });
            let applies = |privilege: &&Privilege| {
                (privilege.action != Action::Maintain || major >= MAINTAIN_SINCE)
                    && is_required(table.as_ref().unwrap_or(name))
                    && profiles.0[1..].iter().all(|newer| allows(newer, &target, table.as_deref(), **privilege))
            };
            for privilege in held.iter().filter(applies) {
                let on = |target: &Target| effective.holdings.get(&(target.clone(), privilege.action));
                let found = match on(&target).or_else(|| on(whole.as_ref()?)) {
                    Some(holding) if !holding.at_hand => "held only after SET ROLE",
                    Some(holding) if privilege.grantable && !holding.grantable => "no grant option",
                    Some(_) => continue,
                    None => "",
                };
                findings.push(privilege_finding(FindingKind::PrivilegeMissing, &target, *privilege, role).found(found));
            }
        }
    }
    findings
}

fn privilege_finding(kind: FindingKind, target: &Target, privilege: Privilege, role: &str) -> Finding {
    Finding::new(kind, format!("{privilege} on {} for {role}", target.label()))
}
