//! Everything that the monitor knows at one moment, for the status page and the metrics.

use serde::Serialize;

use super::Status;
use crate::{
    audit::snapshot::Host,
    verdict::{FindingKind, Subject},
};

/// The hosts and the subjects.
pub struct Overview {
    /// In the order of the URL. Empty until each has been tried once.
    pub hosts: Vec<HostState>,
    /// The loaded contracts with their recorded roles, and whatever else has subscribers.
    pub subjects: Vec<SubjectState>,
    /// How many subjects are being audited, with or without subscribers.
    pub audited: usize,
}

/// A host, as last seen.
#[derive(Debug, Clone, Serialize)]
pub struct HostState {
    /// Such as `db1:5432`.
    pub name: String,
    /// Why it did not answer, if it did not.
    pub trouble: Option<FindingKind>,
    /// Whether it calls itself the primary.
    pub primary: bool,
    /// PostgreSQL's major version.
    pub major: Option<u32>,
    /// Only a primary has one.
    pub timeline: Option<u32>,
}

/// A subject that has a verdict.
pub struct SubjectState {
    /// What was asked.
    pub subject: Subject,
    /// Whether it is a loaded contract with its recorded roles.
    pub standing: bool,
    /// How many streams follow it.
    pub subscribers: usize,
    /// The answer.
    pub status: Status,
}

impl From<&Host> for HostState {
    fn from(host: &Host) -> Self {
        let server = host.sighting.as_ref().ok().map(|sighting| &sighting.server);
        Self {
            name: host.name.clone(),
            trouble: host.sighting.as_ref().err().map(|trouble| trouble.kind.clone()),
            primary: server.is_some_and(|server| !server.in_recovery),
            major: server.map(|server| server.major),
            timeline: server.and_then(|server| server.epoch.timeline),
        }
    }
}
