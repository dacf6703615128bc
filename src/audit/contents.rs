//! Runs the four costly checks, which look at nothing but a primary's contents, and shares their work among subjects.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, OnceLock},
};

use super::{
    access::{Lookup, SecurableIndex},
    behind::{history_is_behind, is_only_behind},
    checks::{
        capability, history,
        role::{Indexed, RoleChecker},
        schema,
    },
    policy::{Ruling, Strictness, rule, unmatched_waivers},
    question::{AuditedRole, Question, Terms},
    reach::DirectRights,
};
use crate::{
    contract::{Exactness, Waiver},
    model::{
        Contents, PolicyRole,
        lock::locked,
        verdict::{Check, Finding, Outcome},
    },
};

/// Audits one version of a primary's contents, under one set of waivers, for any number of questions.
#[derive(Debug)]
pub struct ContentsAuditor {
    contents: Arc<Contents>,
    waivers: Vec<Waiver>,
    /// These three are indexes of the catalog, made when they are first needed.
    policy_roles: OnceLock<BTreeSet<String>>,
    direct_rights: OnceLock<DirectRights>,
    securables: OnceLock<SecurableIndex>,
    caches: Mutex<Vec<(Arc<Terms>, AuditCache)>>,
}

/// What the questions with the same terms have in common.
#[derive(Debug, Default)]
struct AuditCache {
    history: Option<Arc<Ruling>>,
    /// It is set with `history`.
    history_is_behind: bool,
    capability: Option<Arc<Ruling>>,
    /// By the audited roles that some policy names, since no other role bears on the schema.
    schema: HashMap<Vec<AuditedRole>, Arc<Ruling>>,
    roles: Option<RoleChecker>,
}

/// How the history, capability, schema and role checks came out for one question.
#[derive(Debug)]
pub struct ContentsAudit {
    pub(super) rulings: Vec<Arc<Ruling>>,
    /// The waivers that were probably meant to excuse something here, and do not.
    pub(super) unmatched_waivers: Vec<Finding>,
    /// Whether some check failed, and only because the build's migrations have yet to run.
    pub(super) is_only_behind: bool,
}

impl ContentsAuditor {
    /// It does no work until it is asked.
    pub fn new(contents: Arc<Contents>, waivers: Vec<Waiver>) -> Self {
        Self {
            contents,
            waivers,
            policy_roles: OnceLock::new(),
            direct_rights: OnceLock::new(),
            securables: OnceLock::new(),
            caches: Mutex::default(),
        }
    }

    /// What it audits.
    pub fn contents(&self) -> &Arc<Contents> {
        &self.contents
    }

    /// The waivers that it applies.
    pub fn waivers(&self) -> &[Waiver] {
        &self.waivers
    }

    /// Runs the checks, and calls `on_checked` after each, for a caller that has a clock.
    pub fn audit(&self, question: &Question, mut on_checked: impl FnMut(Check)) -> ContentsAudit {
        let (contents, terms) = (&*self.contents, &question.terms);
        let mut caches = locked(&self.caches);
        // Drop the caches of terms that no question holds any more, as after a reload.
        caches.retain(|(terms, _)| Arc::strong_count(terms) > 1);
        let at = caches.iter().position(|(cached, _)| Arc::ptr_eq(cached, terms)).unwrap_or(caches.len());
        if at == caches.len() {
            caches.push((terms.clone(), AuditCache::default()));
        }
        let cache = &mut caches[at].1;

        let underway = history::underway(&contents.ledgers, terms);
        let strictness = |check| Strictness::of(&terms.contract, check, !underway.is_empty());
        let ruled = |check, result| rule(check, result, strictness(check), &self.waivers);
        let mut rulings = Vec::new();
        let mut add = |ruling: &Arc<Ruling>| {
            on_checked(ruling.report.gate);
            rulings.push(ruling.clone());
        };
        add(cache.history.get_or_insert_with(|| {
            let result = history::check(&contents.ledgers, terms);
            cache.history_is_behind = history_is_behind(&contents.ledgers, terms, &result.failed);
            ruled(Check::History, result)
        }));
        add(cache
            .capability
            .get_or_insert_with(|| ruled(Check::Capability, capability::check(&contents.ledgers, terms, &underway))));
        if let Ok(catalog) = &contents.catalog {
            let named = self.policy_roles.get_or_init(|| schema::policy_roles(catalog));
            // Callers can invent profiles, and those must not each cost a check of the schema.
            let is_named = |role: &&AuditedRole| {
                terms.contract.profiles.contains_key(&*role.profile)
                    && named.contains(&PolicyRole::Role(&role.name).to_string())
            };
            let roles: Vec<AuditedRole> = question.roles.iter().filter(is_named).cloned().collect();
            add(cache
                .schema
                .entry(roles)
                .or_insert_with_key(|roles| ruled(Check::Schema, schema::check(contents, catalog, terms, roles))));

            let lookup =
                Lookup { catalog, index: self.securables.get_or_init(|| SecurableIndex::of(&catalog.authority)) };
            let direct = self.direct_rights.get_or_init(|| DirectRights::of(&catalog.authority));
            // An object that passes midway through a release would otherwise close the gate by what PUBLIC has on it.
            let passes_new_objects = !terms.contract.is_exact(Exactness::Role) || !underway.is_empty();
            let checker =
                cache.roles.get_or_insert_with(|| RoleChecker::new(contents, lookup, terms, passes_new_objects));
            add(&ruled(Check::Role, checker.check(Indexed { contents, lookup, direct }, question)));
        }
        let has_failed = rulings.iter().any(|ruling| ruling.report.outcome == Outcome::Failed);
        ContentsAudit {
            unmatched_waivers: unmatched_waivers(&self.waivers, &rulings),
            is_only_behind: has_failed && is_only_behind(contents, terms, &rulings, cache.history_is_behind),
            rulings,
        }
    }
}
