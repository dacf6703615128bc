//! Decodes text that need not be UTF-8. A role's name is in the encoding of whichever database it was made from, and a
//! SQL_ASCII database holds any bytes at all. The driver's own decoders would fail the whole reading for one of them.

use std::{borrow::Cow, error::Error};

use serde::de::DeserializeOwned;
use tokio_postgres::{
    Row,
    types::{self, FromSql, Type},
};

/// A value of any of PostgreSQL's types for text.
pub(super) struct AnyText(pub(super) String);

/// A value of `json` or `jsonb`.
pub(super) struct Json<T>(pub(super) T);

pub(super) fn text(row: &Row, column: usize) -> Result<String, tokio_postgres::Error> {
    row.try_get(column).map(|AnyText(text)| text)
}

pub(super) fn optional_text(row: &Row, column: usize) -> Result<Option<String>, tokio_postgres::Error> {
    Ok(row.try_get::<_, Option<_>>(column)?.map(|AnyText(text)| text))
}

/// A stray byte becomes U+FFFD and its two hexadecimal digits, so that texts which differ in one stay different.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let escaped = || {
        let mut text = String::new();
        for chunk in bytes.utf8_chunks() {
            text += chunk.valid();
            text.extend(chunk.invalid().iter().map(|byte| format!("\u{FFFD}{byte:02X}")));
        }
        text.into()
    };
    str::from_utf8(bytes).map_or_else(|_| escaped(), Cow::Borrowed)
}

impl FromSql<'_> for AnyText {
    fn from_sql(_: &Type, raw: &[u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(decode(raw).into_owned()))
    }

    fn accepts(of: &Type) -> bool {
        String::accepts(of)
    }
}

impl<T: DeserializeOwned> FromSql<'_> for Json<T> {
    fn from_sql(of: &Type, raw: &[u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        types::Json::from_sql(of, decode(raw).as_bytes()).map(|types::Json(value)| Self(value))
    }

    fn accepts(of: &Type) -> bool {
        types::Json::<T>::accepts(of)
    }
}
