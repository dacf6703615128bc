//! Reads a contract's text.

use std::{borrow::Borrow, fmt, ops::Deref, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Contract, FORMAT, History};

/// The largest contract that is read: room for some 40,000 ordinary tables.
pub const MAX_CONTRACT_BYTES: u64 = 64 << 20;

/// Why a text is not a contract, or not an overrides file.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// Counted from 1.
    pub line: usize,
    /// What is wrong there. It does not quote the line, in case the file is some other, secret one.
    pub message: String,
}

impl ParseError {
    fn at(text: &str, offset: usize, message: &str) -> Self {
        Self { line: 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count(), message: message.to_owned() }
    }

    pub(super) fn of(text: &str, error: &toml::de::Error) -> Self {
        Self::at(text, error.span().map_or(0, |span| span.start), error.message())
    }
}

impl FromStr for Contract {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let fault = |offset: usize, message: &str| ParseError::at(text, offset, message);
        let located = |error: toml::de::Error| ParseError::of(text, &error);
        let document = toml::de::DeTable::parse(text).map_err(located)?;
        let place = |key: &str| document.get_ref().get(key).map_or(0, |value| value.span().start);
        let [format_at, schemas_at, majors_at, history_at] = ["format", "schemas", "postgresql", "history"].map(place);

        // The format comes first: a newer one would otherwise be reported as its first unknown key.
        let format = document.get_ref().get("format").and_then(|value| value.get_ref().as_integer());
        if let Some(format) = format.filter(|format| format.as_str().parse() != Ok(FORMAT)) {
            return Err(fault(format_at, &format!("this readygate reads format {FORMAT}, not {format}; upgrade it")));
        }
        let mut contract = Self::deserialize(toml::de::Deserializer::from(document)).map_err(located)?;
        if contract.schemas.is_empty() {
            return Err(fault(schemas_at, "a contract needs at least one schema"));
        }
        if contract.postgresql.min > contract.postgresql.max {
            return Err(fault(majors_at, "`min` is greater than `max`"));
        }
        if let Some(message) = contract.history.as_ref().and_then(History::fault) {
            return Err(fault(history_at, &message));
        }
        contract.each_partition.retain(|_, required| !required.is_empty());
        contract.objects.retain(|_, named| !named.is_empty());
        Ok(contract)
    }
}

/// A contract's name or version, or a profile's name: safe in a URL path and a health check name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Label(String);

impl FromStr for Label {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let allowed = |letter: char| letter.is_ascii_alphanumeric() || "._+-".contains(letter);
        let valid = (1..=64).contains(&text.len()) && text.chars().all(allowed);
        valid.then(|| Self(text.to_owned())).ok_or("expected 1 to 64 letters, digits or any of . _ + -")
    }
}

impl TryFrom<String> for Label {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Label {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}
