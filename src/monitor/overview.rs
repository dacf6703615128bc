//! Everything that the monitor knows at one moment, for the status page and the metrics.

use std::time::Duration;

use serde::Serialize;

use super::status::Status;
use crate::model::{
    Host,
    verdict::{FindingKind, Subject},
};

/// The hosts and the subjects.
pub struct Overview {
    /// The hosts, in the order of the URL. This is empty until each has been tried once.
    pub hosts: Vec<HostSummary>,
    /// The loaded contracts with their recorded roles, and whatever else has subscribers.
    pub subjects: Vec<SubjectSummary>,
    /// How many subjects are being audited, with or without subscribers.
    pub audited: usize,
}

/// A host, as last seen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct HostSummary {
    /// Its address, such as `db1:5432`.
    pub name: String,
    /// Why it did not answer, if it did not.
    pub trouble: Option<FindingKind>,
    /// Whether it calls itself the primary.
    pub primary: bool,
    /// PostgreSQL's major version.
    pub major: Option<u32>,
    /// Its timeline, which only a primary has.
    pub timeline: Option<u32>,
    /// On a target that vouches for reading, at most how far behind a standby is. It changes too often for the page.
    #[serde(skip)]
    pub lag: Option<Duration>,
}

/// A subject that has a verdict.
pub struct SubjectSummary {
    /// What was asked.
    pub subject: Subject,
    /// Whether it is a loaded contract with its recorded roles.
    pub is_default: bool,
    /// How many streams follow it.
    pub subscribers: usize,
    /// The answer.
    pub status: Status,
}

impl From<&Host> for HostSummary {
    fn from(host: &Host) -> Self {
        let server = host.server.as_ref().ok();
        Self {
            name: host.name.to_string(),
            trouble: host.server.as_ref().err().map(|error| error.kind.finding()),
            primary: server.is_some_and(|server| !server.in_recovery),
            major: server.map(|server| server.major),
            lag: None,
            timeline: server.and_then(|server| server.epoch.timeline),
        }
    }
}
