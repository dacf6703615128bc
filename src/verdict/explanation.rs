//! Why a verdict is what it is.

use serde::Serialize;

use super::{Finding, Gate, Verdict};

/// A verdict, with the audit behind it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Explanation {
    /// The verdict in force, which may lag the gates: a lease outlasts doubt, and reopening takes time.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The latest audit, in order.
    pub gates: Vec<GateReport>,
    /// The verdict's warnings, with their remedies.
    #[serde(rename = "warning_details")]
    pub warnings: Vec<Finding>,
    /// What "ready" does not prove.
    pub not_audited: Vec<String>,
    /// Recent changes, oldest first.
    pub transitions: Vec<Transition>,
}

/// The result of one gate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct GateReport {
    /// Which.
    #[serde(rename = "name")]
    pub gate: Gate,
    /// How it came out.
    pub outcome: Outcome,
    /// What was seen, in a few words.
    pub summary: String,
    /// Sorted.
    pub findings: Vec<Finding>,
    /// How many more there were.
    pub findings_omitted: u32,
}

/// How a gate came out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// Looked, and found it right.
    Passed,
    /// Looked, and found it wrong or gone.
    Failed,
    /// Could not tell.
    Undecided,
    /// An earlier gate left nothing to look at.
    NotReached,
}

/// A change of verdict.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Transition {
    /// When, on the readygate server's wall clock.
    pub unix_micros: i64,
    /// What it became.
    pub verdict: Verdict,
}
