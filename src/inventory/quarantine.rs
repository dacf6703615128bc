//! A quarantine: the event that ordered it, and the receipt for what was withdrawn.
//!
//! The order of the fields in the payloads is the order in which they are hashed.

#![allow(missing_docs, reason = "the fields and variants are QingLong's own keys and values")]

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

use super::{
    error::{Flaw, require},
    payload::Ordered,
    record::{Record, State},
    values::{Bounded, Digest, Identifier, MAX_SAFE_INTEGER, Millis, PackageName, SubjectId},
};

const MAX_TASKS: usize = 128;

type Revision = Bounded<1, MAX_SAFE_INTEGER>;

/// What is reported of a verified event and its receipt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Quarantine {
    pub event_digest: Digest,
    pub reason_code: ReasonCode,
    pub authorization_mode: AuthorizationMode,
    pub occurred_at_ms: Millis,
    pub capability_status: CapabilityStatus,
    pub receipt_digest: Digest,
    pub committed_at_ms: Millis,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReasonCode {
    SuspectedKeyCompromise,
    ConfirmedKeyCompromise,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuthorizationMode {
    DualControl,
    BreakGlass,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CapabilityStatus {
    NotActive,
    Withdrawn,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    schema: EventSchema,
    mutation_id: Identifier,
    revocation_receipt_digest: Digest,
    impact_digest: Digest,
    target: Target,
    proposer: Subject,
    confirmer: Subject,
    authorization_mode: AuthorizationMode,
    reason_code: ReasonCode,
    occurred_at_ms: Millis,
}

#[derive(Serialize, Deserialize)]
enum EventSchema {
    #[serde(rename = "qinglong/plugin-package-quarantine-event@v1")]
    V1,
}

impl Ordered for Event {
    const NAME: &str = "quarantine event";
    const DIGEST_KEY: &str = "eventDigest";
    const DIGEST_PREFIX: &str = "qinglong/plugin-package-quarantine-event-digest@v1\0";
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Target {
    project_id: Identifier,
    package_name: PackageName,
    installation_id: Identifier,
    lock_digest: Digest,
    install_state: State,
    install_version: Revision,
    install_record_digest: Digest,
    active_lock_digest: Option<Digest>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Subject {
    r#type: SubjectType,
    id: SubjectId,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SubjectType {
    User,
    ApiApp,
    McpClient,
    Agent,
    System,
    Worker,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Receipt {
    schema: ReceiptSchema,
    event_digest: Digest,
    target: Target,
    capability: Capability,
    committed_at_ms: Millis,
}

#[derive(Serialize, Deserialize)]
enum ReceiptSchema {
    #[serde(rename = "qinglong/plugin-package-withdrawal-receipt@v1")]
    V1,
}

impl Ordered for Receipt {
    const NAME: &str = "withdrawal receipt";
    const DIGEST_KEY: &str = "receiptDigest";
    const DIGEST_PREFIX: &str = "qinglong/plugin-package-withdrawal-receipt-digest@v1\0";
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Capability {
    status: CapabilityStatus,
    task_withdrawals: Vec<TaskWithdrawal>,
    previous_active_vector_digest: Option<Digest>,
    current_active_vector_digest: Option<Digest>,
    current_tool_snapshot_digest: Option<Digest>,
    retained_source_count: Bounded<0, 128>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct TaskWithdrawal {
    task_id: Identifier,
    previous_revision: Revision,
    disabled_revision: Revision,
    previous_content_digest: Digest,
    disabled_content_digest: Digest,
}

impl Quarantine {
    pub(super) fn verified(record: &Record, event: &Value, receipt: &Value) -> Result<Self, Flaw> {
        let (event, event_digest) = Event::verified(event)?;
        event.target.check_invariants()?;
        require(
            event.authorization_mode != AuthorizationMode::DualControl || event.proposer != event.confirmer,
            "dual control takes two different subjects",
        )?;
        require(event.target.is_of(record), "the quarantine event must be about this record")?;

        require(!receipt.is_null(), "a quarantine event must have a withdrawal receipt")?;
        let (receipt, receipt_digest) = Receipt::verified(receipt)?;
        receipt.target.check_invariants()?;
        receipt.capability.check_invariants(&receipt.target)?;
        require(receipt.event_digest == event_digest, "the withdrawal receipt must be for this event")?;
        require(
            receipt.target.install_record_digest == record.record_digest,
            "the withdrawal receipt must be about this record",
        )?;

        Ok(Self {
            event_digest,
            reason_code: event.reason_code,
            authorization_mode: event.authorization_mode,
            occurred_at_ms: event.occurred_at_ms,
            capability_status: receipt.capability.status,
            receipt_digest,
            committed_at_ms: receipt.committed_at_ms,
        })
    }
}

impl Target {
    fn is_active(&self) -> bool {
        self.install_state == State::Active
    }

    fn is_of(&self, record: &Record) -> bool {
        self.project_id == record.project_id
            && self.package_name == record.package_name
            && self.installation_id == record.installation_id
            && self.lock_digest == record.lock_digest
            && self.install_record_digest == record.record_digest
    }

    fn check_invariants(&self) -> Result<(), Flaw> {
        require(self.install_state != State::Failed, "a failed install cannot be quarantined")?;
        require(
            self.is_active() == (self.active_lock_digest.as_ref() == Some(&self.lock_digest)),
            "a target's lock is the active one exactly when it is active",
        )
    }
}

impl Capability {
    fn check_invariants(&self, target: &Target) -> Result<(), Flaw> {
        let is_withdrawn = self.status == CapabilityStatus::Withdrawn;
        require(is_withdrawn == target.is_active(), "an active target, and no other, is withdrawn")?;

        let (previous, current) = (&self.previous_active_vector_digest, &self.current_active_vector_digest);
        let digests = [previous, current, &self.current_tool_snapshot_digest];
        require(
            digests.iter().all(|digest| digest.is_some() == is_withdrawn),
            "the vector and snapshot digests go with a withdrawal",
        )?;

        let tasks = &self.task_withdrawals;
        if !is_withdrawn {
            let is_empty = tasks.is_empty() && self.retained_source_count.get() == 0;
            return require(is_empty, "a target that is not active has no tasks or sources");
        }
        require(previous != current, "a withdrawal must change the active vector")?;
        require(tasks.len() <= MAX_TASKS, "a withdrawal has at most 128 tasks")?;
        require(tasks.is_sorted_by(|one, next| one.task_id < next.task_id), "tasks must be in strict order of id")?;
        require(
            tasks.iter().all(|task| task.disabled_revision.get() == task.previous_revision.get() + 1),
            "a task must be disabled in its next revision",
        )
    }
}
