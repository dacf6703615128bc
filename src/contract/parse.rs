//! Reads a contract's text.

use std::{collections::BTreeSet, str::FromStr};

use serde::Deserialize;

use super::{
    history::History,
    label::Label,
    model::{Contract, FORMAT, scope_of},
    profile::Profile,
};
use crate::model::Scope;

/// The largest contract that is read: room for some 40,000 ordinary tables.
pub const MAX_CONTRACT_BYTES: u64 = 64 << 20;

/// The TOML parser keeps some 50 bytes for each token, and a kilobyte for each inline table, before any of it can be
/// refused. The largest sections that a capture writes, a history of 100,000 migrations or the privileges on 40,000
/// tables, have half as many marks as this.
const MAX_MARKS_IN_SECTION: usize = 4_000_000;

/// Why a text is not a contract, or not an overrides file.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// The line of the fault, counted from 1.
    pub line: usize,
    /// What is wrong there. It does not quote the line, in case the file is some other, secret one.
    pub message: String,
}

impl ParseError {
    /// A fault at this byte of the text.
    pub fn at(text: &str, offset: usize, message: &str) -> Self {
        Self { line: 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count(), message: message.to_owned() }
    }

    /// A fault that the TOML parser found.
    pub fn of(text: &str, error: &toml::de::Error) -> Self {
        Self::at(text, error.span().map_or(0, |span| span.start), error.message())
    }
}

/// Refuses a text with a section that would exhaust memory, such as one huge array. Spaces and punctuation are counted,
/// since there are about as many of them as of tokens.
pub(super) fn limit_sections(text: &str) -> Result<(), ParseError> {
    if text.len() <= MAX_MARKS_IN_SECTION {
        return Ok(());
    }
    let is_header = |line: &str| line.starts_with('[') && line.trim_end().ends_with(']');
    let (mut start, mut marks) = (1, 0);
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        if is_header(line) {
            (start, marks) = (number, 0);
        }
        marks += line.bytes().filter(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && *byte != b'_').count();
        if marks > MAX_MARKS_IN_SECTION {
            let message =
                format!("this section is too large: it has over {MAX_MARKS_IN_SECTION} spaces and punctuation marks");
            return Err(ParseError { line: start, message });
        }
    }
    Ok(())
}

/// What must be read of a database for the contract in this text. That does not depend on its objects, which are nearly
/// all of a large contract, so their sections are passed over. Only parsing the whole can show that it is valid.
pub fn scope_in(text: &str) -> Option<Scope> {
    let mut is_in_objects = false;
    let is_kept = |line: &&str| {
        if line.starts_with('[') {
            is_in_objects = line.starts_with("[objects.");
        }
        !is_in_objects
    };
    let rest: Contract = text.split_inclusive('\n').filter(is_kept).collect::<String>().parse().ok()?;
    Some(scope_of([&rest]))
}

/// The last section of a format 2 file. A file that was cut off could otherwise be valid, and judge less than it should.
/// It only repeats what the rest says, so it is no part of the digest.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct End {
    profiles: BTreeSet<Label>,
}

impl Contract {
    /// What its last section shows to be wrong, in words.
    fn end_fault(&self, end: Option<End>) -> Option<String> {
        match end {
            None if self.has_dependencies() => Some("the file has been cut short: it has no `[end]`".to_owned()),
            None => None,
            Some(_) if !self.has_dependencies() => Some("`[end]` needs format 2".to_owned()),
            Some(End { profiles }) => {
                let present = self.profiles.keys().cloned().collect();
                let name = profiles.symmetric_difference(&present).next()?;
                Some(format!("the profile {name} must be both in `[profiles]` and in the list of `[end]`"))
            }
        }
    }

    /// What it has or lacks that its format forbids, in words.
    fn format_fault(&self) -> Option<String> {
        if self.has_dependencies() {
            let mut switches = self.profiles.values().flat_map(|profile| &profile.switches_to);
            return if self.exact.is_none() {
                Some("format 2 needs `exact`, the list of its exact checks, which may be empty".to_owned())
            } else {
                let is_nested = switches.any(|switch| !switch.switches_to.is_empty());
                is_nested.then(|| "a role in `switches_to` cannot have `switches_to` of its own".to_owned())
            };
        }
        let newer = [
            ("`exact`", self.exact.is_some()),
            ("`encoding`", self.encoding.is_some()),
            ("`closes`", !self.closes.is_empty()),
            ("`dependencies`", !self.dependencies.is_empty()),
            ("`extensions`", !self.extensions.is_empty()),
            ("`owners`", !self.owners.is_empty()),
            ("`partitions`", !self.partitions.is_empty()),
            ("`earlier`", self.history.as_ref().is_some_and(|history| history.earlier.is_some())),
            (
                "a profile with more than a role, exceptions and privileges",
                self.profiles.values().any(Profile::needs_format_2),
            ),
            ("`postgresql` with no `max`", self.postgresql.max.is_none()),
        ];
        let (what, _) = newer.into_iter().find(|(_, is_there)| *is_there)?;
        Some(format!("{what} needs format 2; capture over this file to upgrade it"))
    }
}

impl FromStr for Contract {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let fault = |offset: usize, message: &str| ParseError::at(text, offset, message);
        let located = |error: toml::de::Error| ParseError::of(text, &error);
        limit_sections(text)?;
        let mut document = toml::de::DeTable::parse(text).map_err(located)?;
        let place = |key: &str| document.get_ref().get(key).map_or(0, |value| value.span().start);
        let [format_at, schemas_at, majors_at, history_at] = ["format", "schemas", "postgresql", "history"].map(place);

        // The format comes first: a newer one would otherwise be reported as its first unknown key.
        let format = document.get_ref().get("format").and_then(|value| value.get_ref().as_integer());
        if let Some(format) = format.filter(|it| !it.as_str().parse().is_ok_and(|it| (1..=FORMAT).contains(&it))) {
            return Err(fault(
                format_at,
                &format!("this readygate reads formats 1 to {FORMAT}, not {format}; upgrade it"),
            ));
        }
        let end = document.get_mut().remove("end");
        let end_at = end.as_ref().map_or(text.trim_end().len(), |end| end.span().start);
        let end =
            end.map(|end| End::deserialize(toml::de::ValueDeserializer::from(end))).transpose().map_err(located)?;
        let mut contract = Self::deserialize(toml::de::Deserializer::from(document)).map_err(located)?;
        if contract.schemas.is_empty() {
            return Err(fault(schemas_at, "a contract needs at least one schema"));
        }
        if contract.postgresql.max.is_some_and(|max| contract.postgresql.min > max) {
            return Err(fault(majors_at, "`min` is greater than `max`"));
        }
        if let Some(message) = contract.history.as_ref().and_then(History::fault) {
            return Err(fault(history_at, &message));
        }
        if let Some(message) = contract.format_fault() {
            return Err(fault(format_at, &message));
        }
        if let Some(message) = contract.end_fault(end) {
            return Err(fault(end_at, &message));
        }
        contract.dependencies.retain(|_, named| !named.is_empty());
        contract.owners.retain(|_, named| !named.is_empty());
        contract.each_partition.retain(|_, required| !required.is_empty());
        contract.objects.retain(|_, named| !named.is_empty());
        Ok(contract)
    }
}
