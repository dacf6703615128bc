//! One rehearsal, from the empty scratch database to the report.

use std::{collections::BTreeSet, slice};

use tokio_util::sync::CancellationToken;

use super::{
    builds::{Auditor, Build, has_fit_contents, is_complete},
    copy::{Copy, copy},
    environment::Environment,
    error::Error,
    production::Production,
    relay::{Commit, Relay, Turns},
    report::{BuildReport, CommitReport, Ending, Failure, Report},
    roles,
    scratch::Scratch,
};
use crate::{
    audit::Audit,
    contract::RoleBindings,
    model::{TableName, verdict::Verdict},
    postgres::Address,
};

/// What to rehearse, and where.
pub struct Plan {
    /// Production's hosts, with the login that migrates.
    pub from: Vec<Address>,
    /// The scratch database.
    pub into: Vec<Address>,
    /// The builds, of which there is at least one.
    pub builds: Vec<Build>,
    /// Which role plays each profile in production.
    pub bindings: RoleBindings,
    /// The tables whose rows are copied, beside the builds' ledgers.
    pub with_rows: Vec<TableName>,
}

/// A copy that is ready for the migration command.
pub struct Rehearsal {
    /// What the command's environment must be.
    pub environment: Environment,
    /// The scratch server's roles before the command ran.
    roles_before: Vec<String>,
    plan: Plan,
    scratch: Scratch,
    relay: Relay,
    turns: Turns,
    auditor: Auditor,
    at_the_start: Vec<Verdict>,
    /// Each build's verdict at the last commit that could be audited for it.
    latest: Vec<Verdict>,
    commits: Vec<CommitReport>,
    has_committed_in_copy: bool,
}

impl Plan {
    fn auditor(&self, addresses: &[Address]) -> Auditor {
        Auditor::new(addresses, &self.builds, &self.bindings)
    }

    fn audited_roles(&self) -> Vec<&str> {
        let contracts = self.builds.iter().map(|build| &*build.contract);
        let switched = contracts.clone().flat_map(|it| it.profiles.values()).flat_map(|profile| &profile.switches_to);
        let bound = contracts.flat_map(|contract| contract.bound_roles(&self.bindings)).map(|(_, role)| role);
        bound.chain(switched.map(|switch| switch.role.as_str())).collect()
    }

    /// A ledger that production lacks is one that the migration will make.
    async fn tables_to_copy(&self, production: &Production) -> Result<Vec<TableName>, Error> {
        let ledgers = self.builds.iter().flat_map(|build| build.contract.ledgers());
        let mut present = Vec::new();
        for table in ledgers.chain(&self.with_rows).collect::<BTreeSet<_>>() {
            if production.has_table(table).await? {
                present.push(table.clone());
            } else if self.with_rows.contains(table) {
                return Err(Error::NoTable(table.clone()));
            }
        }
        Ok(present)
    }

    /// A build that is closed on the copy from the start could never be seen to close, so production must have it closed too.
    async fn require_faithful(&self, on_the_copy: &[Audit]) -> Result<(), Error> {
        if let Some(unread) = on_the_copy.iter().find(|audit| !is_complete(audit)) {
            return Err(Error::Unreadable(unread.verdict.clone().into()));
        }
        if on_the_copy.iter().all(|audit| audit.verdict.is_ready()) {
            return Ok(());
        }
        let in_production = self.auditor(&self.from).audit().await;
        for ((build, copy), original) in self.builds.iter().zip(on_the_copy).zip(&in_production) {
            if !copy.verdict.is_ready() && build.counts() && (build.is_vouched_for || has_fit_contents(original)) {
                return Err(Error::Unfaithful(copy.verdict.clone().into()));
            }
        }
        let can_fail =
            self.builds.iter().zip(on_the_copy).any(|(build, copy)| build.is_next || copy.verdict.is_ready());
        match on_the_copy.first() {
            Some(first) if !can_fail => Err(Error::NothingToJudge(first.verdict.clone().into())),
            _ => Ok(()),
        }
    }
}

impl Rehearsal {
    /// Makes the copy, audits it, and starts the relay. `warn` is told of each way in which the copy falls short.
    pub async fn prepare(plan: Plan, warn: impl Fn(&str)) -> Result<Self, Error> {
        let production = Production::open(&plan.from).await?;
        let scratch = Scratch::open(&plan.into, &production).await?;
        let Copy { login, omissions } =
            copy(&production, &scratch, &plan.audited_roles(), &plan.tables_to_copy(&production).await?).await?;

        if production.0.server().major != scratch.major {
            warn(&format!(
                "production runs PostgreSQL {}, but the copy runs {}",
                production.0.server().major,
                scratch.major
            ));
        }
        if let Some(omissions) = omissions {
            warn(&format!("not everything could be copied: {omissions}"));
        }

        let mut auditor = plan.auditor(slice::from_ref(&scratch.address));
        let audits = auditor.audit().await;
        plan.require_faithful(&audits).await?;
        let at_the_start: Vec<Verdict> = audits.into_iter().map(|audit| audit.verdict).collect();

        let (relay, turns) = Relay::start(scratch.address.clone()).await?;
        Ok(Self {
            environment: Environment::new(&plan.from, &login, relay.address)?,
            roles_before: roles::names(&scratch).await?,
            has_committed_in_copy: false,
            latest: at_the_start.clone(),
            commits: Vec::new(),
            plan,
            scratch,
            relay,
            turns,
            auditor,
            at_the_start,
        })
    }

    /// Cancel this when the command has ended.
    pub fn command_ended(&self) -> CancellationToken {
        self.relay.closing.clone()
    }

    /// Audits after each commit, until the command and all its sessions have ended.
    pub async fn follow(&mut self) -> Result<(), Error> {
        while let Some(commit) = self.turns.next_commit(&self.scratch).await? {
            let audits = self.auditor.audit().await;
            let is_audited = audits.iter().all(is_complete) && !self.turns.was_overtaken(&self.scratch).await?;
            self.record(Commit { unaudited: commit.unaudited + u64::from(!is_audited), ..commit }, audits);
        }
        Ok(())
    }

    fn record(&mut self, Commit { statements, unaudited, is_in_copy }: Commit, audits: Vec<Audit>) {
        self.has_committed_in_copy |= is_in_copy;
        let mut changes = Vec::new();
        for (latest, audit) in self.latest.iter_mut().zip(audits).filter(|(_, audit)| is_complete(audit)) {
            if latest.is_ready() != audit.verdict.is_ready() {
                changes.push(audit.verdict.clone());
            }
            *latest = audit.verdict;
        }
        self.commits.push(CommitReport { number: self.commits.len() + 1, statements, unaudited, changes });
    }

    /// Ends what the command has left running on the server, takes a last look, and sums up.
    pub async fn finish(mut self, ending: Ending) -> Result<Report, Error> {
        self.scratch.terminate(self.turns.running()).await?;
        roles::mark_new(&self.scratch, &self.roles_before).await?;
        let mut needs_memory = vec![false; self.latest.len()];
        if matches!(ending, Ending::Exited(_)) {
            let audits = self.auditor.audit().await;
            // Only a session that went around the relay can have changed anything since the last commit.
            let is_as_last_seen = |(audit, latest): (&Audit, &Verdict)| {
                is_complete(audit) && audit.verdict.is_ready() == latest.is_ready()
            };
            if !audits.iter().zip(&self.latest).all(is_as_last_seen) {
                self.record(Commit { statements: Vec::new(), unaudited: 1, is_in_copy: true }, audits);
            }
            let afresh = self.plan.auditor(slice::from_ref(&self.scratch.address)).audit().await;
            needs_memory =
                afresh.iter().zip(&self.latest).map(|(new, old)| old.is_ready() && !new.verdict.is_ready()).collect();
        }

        let failures = self.failures(ending);
        let mut builds = Vec::new();
        for (at, build) in self.plan.builds.iter().enumerate() {
            builds.push(BuildReport {
                contract: build.contract.id(),
                audience: build.audience,
                counts: build.counts(),
                at_the_start: self.at_the_start[at].clone(),
                at_the_end: self.latest[at].clone(),
                needs_memory: needs_memory[at],
            });
        }
        Ok(Report { passed: failures.is_empty(), failures, builds, commits: self.commits })
    }

    fn failures(&self, ending: Ending) -> Vec<Failure> {
        let of_command = match ending {
            Ending::TimedOut => Some(Failure::TimedOut),
            Ending::Interrupted => Some(Failure::Interrupted),
            Ending::Exited(0) if !self.turns.has_used_copy => Some(Failure::NeverConnected),
            Ending::Exited(0) if !self.has_committed_in_copy => Some(Failure::NothingCommitted),
            Ending::Exited(0) => None,
            Ending::Exited(status) => Some(Failure::CommandFailed { status }),
        };
        let mut failures = Vec::from_iter(of_command.clone());
        for (build, latest) in self.plan.builds.iter().zip(&self.latest) {
            let contract = build.contract.id();
            let mut changes = self.commits.iter().flat_map(|commit| &commit.changes);
            if build.counts() && changes.any(|verdict| verdict.contract == contract && !verdict.is_ready()) {
                failures.push(Failure::WouldClose { contract });
            } else if build.is_next && !latest.is_ready() && of_command.is_none() {
                failures.push(Failure::NextNotReady { contract });
            }
        }
        let commits = self.commits.iter().map(|commit| commit.unaudited).sum();
        if commits > 0 {
            failures.push(Failure::Unaudited { commits });
        }
        failures
    }
}
