//! The settings that a replica's new session would start with.

use super::question::Question;
use crate::model::{Authority, Contents, Oid, PUBLIC, Setting, Snapshot};

/// The settings of a new session of one role.
#[derive(Clone, Copy)]
pub(crate) struct SessionSettings<'a> {
    pub(crate) contents: &'a Contents,
    pub(crate) authority: &'a Authority,
    pub(crate) role: Oid,
}

/// The sessions of the audited roles that write. With no such role, it is the session of a role with no settings.
pub(super) struct Writers<'a>(Vec<SessionSettings<'a>>);

/// What a commit waits for from the synchronous standbys.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CommitWait {
    Nothing,
    #[default]
    Receipt,
    Replay,
}

impl<'a> Writers<'a> {
    /// `None` if the catalog, which holds the roles' settings, could not be read.
    pub(super) fn of(snapshot: &'a Snapshot, question: &Question) -> Option<Self> {
        let (contents, authority) = (snapshot.contents.as_deref()?, &snapshot.catalog()?.authority);
        let writing = question.roles.iter().filter(|role| role.writes);
        let mut roles: Vec<Oid> = writing.filter_map(|role| Some(authority.roles.named(&role.name)?.oid)).collect();
        if roles.is_empty() {
            roles.push(PUBLIC);
        }
        Some(Self(roles.into_iter().map(|role| SessionSettings { contents, authority, role }).collect()))
    }

    /// Whether the server or the database makes some writer read-only. A role's own setting is left to the role check.
    pub(super) fn are_read_only(&self) -> bool {
        self.0.iter().any(|session| session.is_read_only() && !session.has_own(Setting::DefaultTransactionReadOnly))
    }

    /// The most that some writer's commits wait for.
    pub(super) fn commit_wait(&self) -> CommitWait {
        let wait = |session: &SessionSettings| match session.value(Setting::SynchronousCommit) {
            Some(value) if value.eq_ignore_ascii_case("local") || is_off(value) => CommitWait::Nothing,
            Some(value) if value.eq_ignore_ascii_case("remote_apply") => CommitWait::Replay,
            _ => CommitWait::Receipt,
        };
        self.0.iter().map(wait).max().unwrap_or_default()
    }
}

impl<'a> SessionSettings<'a> {
    /// The setting's value, or `None` for PostgreSQL's default.
    pub(super) fn value(self, setting: Setting) -> Option<&'a str> {
        let rule = self.authority.rule(self.role, setting).map(|rule| &rule.value);
        let installed = || self.contents.installation.as_ref()?.settings.get(&setting);
        rule.or(self.contents.settings.get(&setting)).or_else(installed).map(String::as_str)
    }

    /// Whether a Boolean setting that is on by default has been turned off.
    pub(super) fn is_off(self, setting: Setting) -> bool {
        self.value(setting).is_some_and(is_off)
    }

    pub(super) fn has_own(self, setting: Setting) -> bool {
        self.authority.rule(self.role, setting).is_some_and(|rule| rule.role != PUBLIC)
    }

    pub(super) fn is_read_only(self) -> bool {
        self.value(Setting::DefaultTransactionReadOnly).is_some_and(|value| !is_off(value))
    }
}

/// PostgreSQL keeps a Boolean as it was typed, and takes any unambiguous prefix.
fn is_off(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    value.starts_with(['f', 'n', '0']) || value.starts_with("of")
}
