//! What can be said of a value without asking PostgreSQL.

/// What is known of a value.
#[derive(Debug, Clone, PartialEq)]
pub enum Known {
    /// It is null.
    Null,
    /// It is this truth value.
    Boolean(bool),
    /// It is this number.
    Number(f64),
    /// It is this text, or this label of an enum.
    Text(String),
    /// It is this `jsonb` value.
    Json(serde_json::Value),
    /// It is an array with no elements.
    EmptyArray,
    /// It is the present time.
    Now,
    /// It is a value that no other row has.
    Fresh,
    /// It is some value.
    NotNull,
    /// It may be anything, null included.
    Anything,
}

impl Known {
    /// Whether a CHECK with this result lets the row in.
    pub fn passes_a_check(&self) -> bool {
        matches!(self, Self::Null | Self::Boolean(true))
    }

    /// Whether it is sure not to be null.
    pub fn is_not_null(&self) -> bool {
        !matches!(self, Self::Null | Self::Anything)
    }

    /// The result of an operation on these that gives null only for a null.
    pub(super) fn derived_from<'a>(operands: impl IntoIterator<Item = &'a Self>) -> Self {
        if operands.into_iter().all(Self::is_not_null) { Self::NotNull } else { Self::Anything }
    }
}
