//! The overrides file: an operator's word, outside any contract and any digest.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use sha2::{Digest, Sha256};

use super::parse::{ParseError, limit_sections};
use crate::model::{
    Item,
    verdict::{AcceptedTimeline, Finding, FindingKind},
};

/// What an operator has overruled.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Overrides {
    /// The timeline of a restored backup. There is one at most, since a server watches one cluster.
    pub accepted_timeline: Option<Acceptance>,
    /// Findings that are to close no gate for a while.
    #[serde(default, rename = "waiver", skip_serializing_if = "Vec::is_empty")]
    pub waivers: Vec<Waiver>,
}

/// Excuses one finding, for every contract, until a set time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    /// The finding that it excuses.
    pub finding: FindingName,
    /// Why, for whoever sees it waived.
    #[serde(deserialize_with = "not_blank")]
    pub reason: String,
    /// When it stops applying.
    #[serde(deserialize_with = "instant")]
    pub expires: Timestamp,
}

/// How a waiver names a finding: its kind, a space, and its object.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct FindingName {
    /// The finding's kind.
    pub kind: FindingKind,
    /// The finding's object.
    pub object: String,
}

impl FindingName {
    /// Whether its object is worded as those of its kind are. One that is not can match nothing.
    pub fn is_well_formed(&self) -> bool {
        use FindingKind::*;
        let object = &self.object;
        match self.kind {
            ObjectMissing | ObjectExtra | ObjectChanged | PartitionLacks | PartitionMissing | OwnerRightsChanged => {
                starts_with_a_kind(object) || object.starts_with("schema ")
            }
            PrivilegeExtra | PrivilegeMissing => object.contains(" on ") && object.contains(" for "),
            RoleAttribute | RoleOwns | RoleSetting | NameShadowed | RowSecurityChanged | WriteUnpublishable => {
                object.contains(" for ")
            }
            MigrationBehind | MigrationGap | MigrationAhead | MigrationUnknown | MigrationCloses
            | MigrationDuplicate | MigrationEdited | MigrationFailed | MigrationMalformed => {
                object.starts_with("migration ")
            }
            _ => object.contains(' '),
        }
    }
}

fn starts_with_a_kind(label: &str) -> bool {
    Item::kinds().any(|kind| label.strip_prefix(&kind).is_some_and(|name| name.starts_with(' ')))
}

impl From<&Finding> for FindingName {
    fn from(finding: &Finding) -> Self {
        Self { kind: finding.kind.clone(), object: finding.object.clone() }
    }
}

impl From<String> for FindingName {
    fn from(text: String) -> Self {
        let (kind, object) = text.split_once(' ').unwrap_or(("", &text));
        Self { kind: kind.into(), object: object.to_owned() }
    }
}

impl From<FindingName> for String {
    fn from(FindingName { kind, object }: FindingName) -> Self {
        format!("{kind} {object}")
    }
}

fn not_blank<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Some(String::deserialize(deserializer)?)
        .filter(|text| !text.trim().is_empty())
        .ok_or_else(|| D::Error::custom("give a reason"))
}

/// Reads a time, with or without quotes. It needs an offset, or it would mean different things on different servers.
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
    /// The cluster that was restored.
    pub system_identifier: String,
    /// The timeline that it is now on.
    pub timeline: u32,
    /// Why, for whoever reads the file. Changing it makes the acceptance a new one.
    pub reason: String,
}

impl Acceptance {
    /// The form in which it travels in a verdict. Every server gives the same words the same id.
    pub fn accepted(&self) -> AcceptedTimeline {
        let digest = Sha256::digest(format!("{} {} {}", self.system_identifier, self.timeline, self.reason));
        AcceptedTimeline { id: hex::encode(&digest[..8]), timeline: self.timeline }
    }
}

impl Overrides {
    /// Reads the file's text, and refuses a waiver that `can_be_waived` says would have no effect.
    pub fn parse(text: &str, can_be_waived: impl Fn(&FindingName) -> bool) -> Result<Self, ParseError> {
        #[derive(Deserialize)]
        struct Located {
            #[serde(default)]
            waiver: Vec<LocatedWaiver>,
        }
        #[derive(Deserialize)]
        struct LocatedWaiver {
            finding: toml::Spanned<FindingName>,
        }
        limit_sections(text)?;
        let located = |error| ParseError::of(text, &error);
        let (overrides, names): (Self, Located) =
            (toml::from_str(text).map_err(located)?, toml::from_str(text).map_err(located)?);
        match names.waiver.iter().find(|waiver| !can_be_waived(waiver.finding.get_ref())) {
            Some(refused) => {
                let message = "not a finding that can be waived; `readygate explain` prints those that can";
                Err(ParseError::at(text, refused.finding.span().start, message))
            }
            None => Ok(overrides),
        }
    }
}
