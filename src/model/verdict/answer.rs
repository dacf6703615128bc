//! The question that a replica asks, and the answer that it gets.

use serde::{Serialize, Serializer};

use super::{class::Drift, code::Code, finding::Finding};

/// Most findings in a verdict. Every subscriber receives them, so they are kept few.
pub const MAX_FINDINGS: usize = 32;

/// Whom a verdict is for: a build, and the role that it logs in as.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Subject {
    /// Which of the server's databases. It may be left out if only one has the contract.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The contract that the build expects, as `NAME@VERSION`.
    pub contract: String,
    /// With none, the recorded role of every profile must pass.
    pub role: Option<String>,
    /// The profile to hold the role to, if not its default.
    pub profile: Option<String>,
    /// The digest that the loaded contract must have.
    pub digest: Option<String>,
}

impl Subject {
    /// A contract with its recorded roles.
    pub fn new(contract: impl Into<String>) -> Self {
        Self { contract: contract.into(), ..Self::default() }
    }

    /// The same contract, for a replica that logs in as `role`.
    pub fn role(self, role: impl Into<String>) -> Self {
        Self { role: Some(role.into()), ..self }
    }

    /// The same, on this one of the server's databases.
    pub fn target(self, target: impl Into<String>) -> Self {
        Self { target: Some(target.into()), ..self }
    }
}

/// One run of one primary. Connections must not be carried from one epoch into another.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Epoch {
    /// The cluster's identity, in decimal, where the server reveals it.
    pub system_identifier: Option<String>,
    /// Grows with each promotion. Unknown where the WAL functions are closed.
    pub timeline: Option<u32>,
    /// When the server started, on its own clock.
    pub started_unix_micros: i64,
}

/// One run of one standby.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Standby {
    /// Its `HOST:PORT` in the server's database URL.
    pub address: String,
    /// When it started, on its own clock.
    pub started_unix_micros: i64,
}

/// An operator's word that a backup was restored on purpose.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct AcceptedTimeline {
    /// Each id takes effect once, so that one left in place excuses no later return to the past.
    pub id: String,
    /// Later timelines than this are forgotten.
    pub timeline: u32,
}

/// The root span of a transition's trace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Cause {
    /// 32 hexadecimal digits.
    pub trace_id: String,
    /// 16 hexadecimal digits.
    pub span_id: String,
}

/// What a replica may want to know of the contract that it was judged by.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct ContractSummary {
    /// The part before the `@`.
    pub name: String,
    /// The part after it.
    pub version: String,
    /// SHA-256 of the parsed content.
    pub digest: String,
    /// The migrations that it requires, in order.
    pub migration_ids: Vec<String>,
    /// How many older ones a server had no room to list.
    #[serde(skip)]
    pub migration_ids_omitted: u32,
}

/// The answer for one [`Subject`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Verdict {
    /// Why not, or `None` when ready.
    #[serde(flatten, serialize_with = "ready_and_code")]
    pub code: Option<Code>,
    /// The target that it is for, if the server's targets have names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The contract asked for.
    pub contract: String,
    /// The roles that were audited.
    pub roles: Vec<String>,
    /// What the first failing check found: the gravest first, and at most [`MAX_FINDINGS`].
    pub findings: Vec<Finding>,
    /// How many more it found.
    pub findings_omitted: u32,
    /// Whether all that is wrong is that the build's migrations have yet to run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub behind: bool,
    /// At most [`MAX_FINDINGS`] findings that do not close the gate: trouble, which has no class, and then drift.
    pub warnings: Vec<Finding>,
    /// How much drift there is in all.
    #[serde(skip_serializing_if = "Drift::is_none")]
    pub drift: Drift,
    /// The database's name. Empty if no host answered.
    pub database: String,
    /// PostgreSQL's major version, or 0 if no host answered.
    pub server_major: u32,
    /// Absent if no primary answered.
    pub epoch: Option<Epoch>,
    /// On a target that vouches for reading, the standbys that may be read from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub standbys: Vec<Standby>,
    /// Grows with each change, within one run of one server.
    pub revision: u64,
    /// How often this subject has gone from ready to not ready, or to other standbys.
    pub closings: u64,
    /// Present while the server's overrides accept an older timeline of this cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted_timeline: Option<AcceptedTimeline>,
    /// The trace of the transition that led to it, if the server recorded one.
    #[serde(flatten)]
    pub cause: Option<Cause>,
}

impl Verdict {
    /// A refusal that rests on no observation.
    pub fn refusal(contract: &str, code: Code, findings: Vec<Finding>) -> Self {
        Self {
            code: Some(code),
            target: None,
            contract: contract.to_owned(),
            roles: Vec::new(),
            findings,
            findings_omitted: 0,
            behind: false,
            warnings: Vec::new(),
            drift: Drift::default(),
            database: String::new(),
            server_major: 0,
            epoch: None,
            standbys: Vec::new(),
            revision: 0,
            closings: 0,
            accepted_timeline: None,
            cause: None,
        }
    }

    /// Whether the subject may serve.
    pub fn is_ready(&self) -> bool {
        self.code.is_none()
    }

    /// The code as text: empty when ready.
    pub fn code_text(&self) -> &str {
        self.code.as_ref().map_or("", Code::as_ref)
    }

    /// The code, or `ready`.
    pub fn standing(&self) -> &str {
        self.code.as_ref().map_or("ready", Code::as_ref)
    }
}

fn ready_and_code<S: Serializer>(code: &Option<Code>, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Fields<'a> {
        ready: bool,
        code: &'a str,
    }
    Fields { ready: code.is_none(), code: code.as_ref().map_or("", Code::as_ref) }.serialize(serializer)
}
