//! The install record: how far one installation of a package has come.

#![allow(missing_docs, reason = "the fields and variants are QingLong's own keys and values")]

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

use super::{
    error::{Flaw, require},
    payload::{exactly, verify_sorted},
    values::{Bounded, Digest, Identifier, Millis, PackageName, PackageVersion},
};

/// What a positive `integer` column holds.
type Counter = Bounded<1, { i32::MAX as u64 }>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    schema: Schema,
    pub installation_id: Identifier,
    pub project_id: Identifier,
    pub package_name: PackageName,
    pub package_version: PackageVersion,
    pub operation: Operation,
    pub lock_digest: Digest,
    pub target_generation: Counter,
    pub previous_active_lock_digest: Option<Digest>,
    pub active_lock_digest: Option<Digest>,
    pub state: State,
    pub version: Counter,
    pub last_mutation_id: Identifier,
    pub last_mutation_digest: Digest,
    pub stage_receipt: Option<StageReceipt>,
    pub activation_receipt: Option<ActivationReceipt>,
    pub failure: Option<Failure>,
    pub created_at_ms: Millis,
    pub updated_at_ms: Millis,
    pub record_digest: Digest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Schema {
    #[serde(rename = "qinglong/plugin-package-install@v1")]
    V1,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operation {
    Install,
    Reinstall,
    Upgrade,
    Rollback,
}

/// Quarantine is not a state: a quarantined package's record may still say `active`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Queued,
    Staged,
    Activating,
    Active,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StageReceipt {
    pub stage_ref: Identifier,
    pub artifact_digest: Digest,
    pub manifest_digest: Digest,
    pub content_digest: Digest,
    pub evidence_digest: Digest,
    pub staged_at_ms: Millis,
    pub receipt_digest: Digest,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ActivationReceipt {
    pub activation_ref: Identifier,
    pub intent_digest: Digest,
    pub generation: Counter,
    pub content_digest: Digest,
    pub activated_at_ms: Millis,
    pub receipt_digest: Digest,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    pub reason: FailureReason,
    pub failed_from: State,
    pub failed_at_ms: Millis,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureReason {
    SourceUnavailable,
    SourceMismatch,
    StageFailed,
    ActivationFailed,
    ActivationFactConflict,
    ApprovalExpired,
    PolicyFenceChanged,
    ResourceExhausted,
}

impl Record {
    pub(super) fn verified(json: &Value) -> Result<Self, Flaw> {
        let record: Self = exactly("record", json)?;
        verify_sorted("record", json, "recordDigest")?;
        for (name, key) in [("stage receipt", "stageReceipt"), ("activation receipt", "activationReceipt")] {
            if !json[key].is_null() {
                verify_sorted(name, &json[key], "receiptDigest")?;
            }
        }
        record.check_invariants()?;
        Ok(record)
    }

    fn check_invariants(&self) -> Result<(), Flaw> {
        require(self.updated_at_ms >= self.created_at_ms, "a record cannot be updated before it is created")?;

        let is_first = self.operation == Operation::Install;
        require(is_first == (self.target_generation.get() == 1), "an install, and nothing else, has generation 1")?;
        require(
            is_first == self.previous_active_lock_digest.is_none(),
            "an install, and nothing else, has no previous lock",
        )?;

        let is_active = self.state == State::Active;
        let in_force = if is_active { Some(&self.lock_digest) } else { self.previous_active_lock_digest.as_ref() };
        require(
            self.active_lock_digest.as_ref() == in_force,
            "the active lock must be the one that the state implies",
        )?;
        require(is_active == self.activation_receipt.is_some(), "an activation receipt goes with the state active")?;

        require((self.state == State::Failed) == self.failure.is_some(), "a failure goes with the state failed")?;
        let failed_from = self.failure.as_ref().map(|failure| failure.failed_from);
        require(!matches!(failed_from, Some(State::Active | State::Failed)), "only an unfinished install can fail")?;
        let was_staged = failed_from.unwrap_or(self.state) != State::Queued;
        require(was_staged == self.stage_receipt.is_some(), "a stage receipt goes with having left the queue")
    }
}
