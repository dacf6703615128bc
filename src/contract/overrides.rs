//! The overrides file: an operator's word, outside any contract and any digest.

use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use sha2::{Digest, Sha256};

use super::ParseError;
use crate::verdict::{AcceptedTimeline, Finding, FindingKind};

/// What an operator has overruled.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Overrides {
    /// There is one at most, since a server watches one cluster.
    pub accepted_timeline: Option<Acceptance>,
    /// Findings that are to close no gate for a while.
    #[serde(default, rename = "waiver", skip_serializing_if = "Vec::is_empty")]
    pub waivers: Vec<Waiver>,
}

/// Excuses one finding, for every contract, until a set time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    /// The finding's kind, a space, and its object.
    #[serde(deserialize_with = "waivable")]
    pub finding: String,
    /// Why, for whoever sees it waived.
    #[serde(deserialize_with = "not_blank")]
    pub reason: String,
    /// When it stops applying.
    #[serde(deserialize_with = "instant")]
    pub expires: Timestamp,
}

impl Waiver {
    /// How a waiver names the finding, if one can. Availability, the primary, topology and superusers are beyond any.
    pub fn name_of(finding: &Finding) -> Option<String> {
        Some(format!("{} {}", finding.kind, finding.object)).filter(|name| can_be_waived(name))
    }
}

fn can_be_waived(finding: &str) -> bool {
    use FindingKind::*;
    let Some((kind, object)) = finding.split_once(' ') else { return false };
    match kind.into() {
        MigrationBehind | MigrationGap | MigrationAhead | MigrationUnknown | MigrationDuplicate | MigrationEdited => {
            true
        }
        MigrationFailed | MigrationMalformed | CapabilityMissing | CapabilityDiffers => true,
        ObjectMissing | ObjectExtra | ObjectChanged | PartitionLacks => true,
        PrivilegeExtra | PrivilegeMissing | RoleOwns | RoleSetting | RoleCannotLogIn => true,
        RoleAttribute => !object.starts_with("SUPERUSER "),
        _ => false,
    }
}

fn waivable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let message = "not a finding that can be waived; `readygate explain` prints those that can";
    Some(String::deserialize(deserializer)?)
        .filter(|finding| can_be_waived(finding))
        .ok_or_else(|| D::Error::custom(message))
}

fn not_blank<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Some(String::deserialize(deserializer)?)
        .filter(|text| !text.trim().is_empty())
        .ok_or_else(|| D::Error::custom("give a reason"))
}

/// With or without quotes. A time with no offset would mean different things on different servers.
fn instant<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timestamp, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    text.parse().map_err(|_| D::Error::custom("expected a date and time with an offset, such as 2030-01-31T09:00:00Z"))
}

/// A backup was restored on purpose, so its older timeline is the true one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    /// The cluster.
    pub system_identifier: String,
    /// The timeline that it is now on.
    pub timeline: u32,
    /// For whoever reads the file. Changing it makes the acceptance a new one.
    pub reason: String,
}

impl Acceptance {
    /// As it travels in a verdict. Every server gives the same words the same id.
    pub fn accepted(&self) -> AcceptedTimeline {
        let digest = Sha256::digest(format!("{} {} {}", self.system_identifier, self.timeline, self.reason));
        AcceptedTimeline { id: hex::encode(&digest[..8]), timeline: self.timeline }
    }
}

impl FromStr for Overrides {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        toml::from_str(text).map_err(|error| ParseError::of(text, &error))
    }
}
