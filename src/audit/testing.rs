//! Small contracts and databases for the tests of the pure core.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    contents::ContentsAuditor,
    question::{Question, Terms},
};
use crate::{
    contract::Contract,
    model::{
        Authority, Catalog, Contents, Grant, Host, HostName, Item, Ledgers, Membership, Object, Oid, PUBLIC, Privilege,
        Role, Roles, Route, Schema, Securable, SecurableKind, Server, Setting, SettingRule,
        verdict::{Check, CheckReport, Finding},
    },
};

/// The contract `a@1` of the schema `s`, with this TOML after its first lines.
pub(crate) fn contract(rest: &str) -> Contract {
    let head = "format = 1\nname = 'a'\nversion = '1'\npostgresql = { min = 16, max = 18 }\nschemas = ['s']";
    format!("{head}\n{rest}").parse().unwrap()
}

/// The terms of the first contract, which the others serve.
pub(crate) fn terms(contracts: &[&str]) -> Arc<Terms> {
    let successors = contracts[1..].iter().map(|rest| contract(rest).into()).collect();
    Terms { successors, ..Terms::of(contract(contracts[0])) }.into()
}

pub(crate) fn host(name: &str, server: Server) -> Host {
    Host { name: HostName { host: name.to_owned(), port: 5432 }, server: Ok(server), login_error: None }
}

/// A database with the schema `s`, which anyone may connect to. Roles and securables are made when first named.
pub(crate) struct TestDatabase {
    pub(crate) major: u32,
    pub(crate) schema: Schema,
    roles: Vec<Role>,
    authority: Authority,
}

impl TestDatabase {
    pub(crate) fn new() -> Self {
        let authority = Authority { database_open: true, ..Authority::default() };
        let mut database = Self { major: 18, schema: Schema::default(), roles: Vec::new(), authority };
        database.grant("CONNECT", "database current", "PUBLIC").route = Route::ServerWide;
        database.role("app");
        database
    }

    /// With the objects of a contract that has this TOML.
    pub(crate) fn with_objects(rest: &str) -> Self {
        let (mut database, objects) = (Self::new(), contract(rest).objects);
        let entry = |(item, object): (Item, &Object)| (item.kind, item.name.to_owned(), Arc::new(object.clone()));
        database.schema.objects = Item::all(&objects).map(entry).collect();
        database
    }

    pub(crate) fn role(&mut self, name: &str) -> &mut Role {
        let at = self.roles.iter().position(|role| role.name == name).unwrap_or(self.roles.len());
        if at == self.roles.len() {
            let (attributes, login_obstacles, memberships) = Default::default();
            let oid = 1 + Oid::try_from(at).unwrap();
            self.roles.push(Role { oid, name: name.to_owned(), attributes, login_obstacles, memberships });
        }
        &mut self.roles[at]
    }

    /// Makes `member` an inheriting member of `group`.
    pub(crate) fn join(&mut self, member: &str, group: &str) -> &mut Membership {
        let group = self.role(group).oid;
        self.role(member).memberships.push_mut(Membership {
            group,
            inherit: true,
            set: true,
            admin: false,
            grantor: Some(group),
        })
    }

    pub(crate) fn set(&mut self, role: &str, setting: Setting, value: &str) {
        let role = self.role(role).oid;
        self.authority.settings.push(SettingRule { role, setting, value: value.to_owned() });
    }

    /// The securable that `on` names, such as `table s.t` or `column s.t.c`.
    pub(crate) fn securable(&mut self, on: &str) -> &mut Securable {
        let (kind, name) = on.split_once(' ').unwrap();
        let kind: SecurableKind = kind.parse().unwrap();
        let (name, column) = match name.rsplit_once('.') {
            Some((table, column)) if kind == SecurableKind::Column => (table.to_owned(), Some(column.to_owned())),
            _ => (name.to_owned(), None),
        };
        let all = &mut self.authority.securables;
        let known = all.iter().position(|it| (it.kind, &it.name, &it.column) == (Some(kind), &name, &column));
        let at = known.unwrap_or(all.len());
        if at == all.len() {
            let schema = name.split('.').next().map(str::to_owned);
            all.push(Securable {
                name,
                route: Route::Direct,
                kind: Some(kind),
                column,
                schema,
                owner: None,
                grants: [].into(),
            });
        }
        &mut all[at]
    }

    pub(crate) fn grant(&mut self, privilege: &str, on: &str, to: &str) -> &mut Securable {
        let Privilege { action, grantable } = privilege.to_owned().try_into().unwrap();
        let grantee = if to == "PUBLIC" { PUBLIC } else { self.role(to).oid };
        let securable = self.securable(on);
        securable.grants =
            securable.grants.iter().cloned().chain([Grant { grantee, grantor: Oid::MAX, action, grantable }]).collect();
        securable
    }

    pub(crate) fn give(&mut self, on: &str, to: &str) {
        self.securable(on).owner = Some(self.role(to).oid);
    }

    pub(crate) fn authority(&self) -> Authority {
        Authority { roles: Roles::from(self.roles.clone()).into(), ..self.authority.clone() }
    }

    pub(crate) fn contents(&self) -> Contents {
        let catalog = Catalog {
            schemas: [("s".to_owned(), self.schema.clone())].into(),
            authority: self.authority(),
            ..Catalog::default()
        };
        Contents {
            scope: Arc::default(),
            major: self.major,
            login: "auditor".to_owned(),
            settings: BTreeMap::new(),
            installation: None,
            ledgers: Ledgers::default(),
            catalog: Ok(catalog.into()),
        }
    }

    pub(crate) fn auditor(&self) -> ContentsAuditor {
        ContentsAuditor::new(self.contents().into(), Vec::new())
    }
}

/// One check's report for this role, or for the recorded ones.
pub(crate) fn report(auditor: &ContentsAuditor, terms: &Arc<Terms>, role: Option<&str>, check: Check) -> CheckReport {
    let audit = auditor.audit(&Question::new(terms.clone(), role, None), drop);
    audit.rulings.iter().find(|ruling| ruling.report.gate == check).unwrap().report.clone()
}

/// Each finding's name, with what was found if it says.
pub(crate) fn described(report: &CheckReport) -> Vec<String> {
    let one = |it: &Finding| if it.found.is_empty() { it.to_string() } else { format!("{it}: {}", it.found) };
    report.findings.iter().map(one).collect()
}
