//! The settings that a replica's new session would start with.

use super::{
    Audited,
    snapshot::{Authority, Oid, PUBLIC, Server, Setting},
};
use crate::contract::{Action, Contract, Profile};

/// The sessions of the audited roles that write. With no role to go by, anybody's.
pub(super) struct Settings<'a> {
    writers: Vec<Session<'a>>,
}

/// A new session of one role.
#[derive(Clone, Copy)]
pub(super) struct Session<'a> {
    pub(super) server: &'a Server,
    pub(super) authority: &'a Authority,
    pub(super) role: Oid,
}

/// What a commit waits for from the synchronous standbys.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CommitWait {
    Nothing,
    #[default]
    Receipt,
    Replay,
}

impl<'a> Settings<'a> {
    pub(super) fn new(server: &'a Server, authority: &'a Authority, contract: &Contract, audited: &[Audited]) -> Self {
        let writing = audited
            .iter()
            .filter(|audited| contract.profiles.get(audited.profile).is_none_or(|profile| writes(contract, profile)));
        let mut roles: Vec<Oid> = writing.filter_map(|audited| Some(authority.role(audited.role)?.oid)).collect();
        if roles.is_empty() {
            roles.push(PUBLIC);
        }
        Self { writers: roles.into_iter().map(|role| Session { server, authority, role }).collect() }
    }

    /// Whether the server or the database makes some writer read-only. A role's own setting is the role's fault.
    pub(super) fn read_only(&self) -> bool {
        self.writers.iter().any(|session| session.read_only() && !session.has_own(Setting::DefaultTransactionReadOnly))
    }

    /// The most that some writer's commits wait for.
    pub(super) fn commit_wait(&self) -> CommitWait {
        let wait = |session: &Session| match session.value(Setting::SynchronousCommit) {
            Some(value) if value.eq_ignore_ascii_case("local") || is_off(value) => CommitWait::Nothing,
            Some(value) if value.eq_ignore_ascii_case("remote_apply") => CommitWait::Replay,
            _ => CommitWait::Receipt,
        };
        self.writers.iter().map(wait).max().unwrap_or_default()
    }
}

impl<'a> Session<'a> {
    /// `None` means PostgreSQL's default.
    pub(super) fn value(self, setting: Setting) -> Option<&'a str> {
        let rule = self.authority.rule(self.role, setting).map(|rule| &rule.value);
        rule.or(self.server.settings.get(&setting)).map(String::as_str)
    }

    pub(super) fn has_own(self, setting: Setting) -> bool {
        self.authority.rule(self.role, setting).is_some_and(|rule| rule.role != PUBLIC)
    }

    pub(super) fn read_only(self) -> bool {
        self.value(Setting::DefaultTransactionReadOnly).is_some_and(|value| !is_off(value))
    }
}

/// Whether the profile can change rows, by itself or through a definer function.
pub(super) fn writes(contract: &Contract, profile: &Profile) -> bool {
    profile.privileges.values().flatten().any(|(name, held)| {
        held.iter().any(|privilege| match privilege.action {
            Action::Insert | Action::Update | Action::Delete | Action::Truncate => true,
            // One that is not in the contract is in the profile only because it is a definer.
            Action::Execute => contract.is_definer(name).unwrap_or(true),
            _ => false,
        })
    })
}

/// PostgreSQL keeps a Boolean as it was typed, and takes any unambiguous prefix.
fn is_off(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    value.starts_with(['f', 'n', '0']) || value.starts_with("of")
}
