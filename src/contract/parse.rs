//! Reads a contract's text.

use std::str::FromStr;

use serde::Deserialize;

use super::{
    history::History,
    model::{Contract, FORMAT},
};

/// The largest contract that is read: room for some 40,000 ordinary tables.
pub const MAX_CONTRACT_BYTES: u64 = 64 << 20;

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
    pub(super) fn at(text: &str, offset: usize, message: &str) -> Self {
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
