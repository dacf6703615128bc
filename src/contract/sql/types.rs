//! Reads the name of a type: which values it takes, and whether another takes them all.

use super::{
    known::Known,
    syntax::{Node, has, parse, render, split},
};

/// PostgreSQL refuses an index entry of about this many bytes.
pub const MAX_INDEX_ENTRY: usize = 2700;

/// The built-in types whose values have one size, of at most [`FIXED_SIZE`].
const FIXED: [&str; 18] = [
    "smallint",
    "integer",
    "bigint",
    "real",
    "double precision",
    "boolean",
    "uuid",
    "date",
    "time without time zone",
    "time with time zone",
    "timestamp without time zone",
    "timestamp with time zone",
    "interval",
    "inet",
    "cidr",
    "macaddr",
    "money",
    "oid",
];
const FIXED_SIZE: usize = 24;

/// A type as `format_type` spells it, such as `numeric(8, 2)` or `shop.state[]`.
#[derive(Debug, PartialEq, Eq)]
pub struct TypeName {
    base: String,
    modifiers: Vec<i32>,
    pub(super) is_array: bool,
    is_built_in: bool,
}

impl TypeName {
    /// `None` if the text is not the name of a type.
    pub fn of(text: &str) -> Option<Self> {
        Self::of_nodes(&parse(text)?)
    }

    pub(super) fn of_nodes(nodes: &[Node]) -> Option<Self> {
        let (mut words, mut modifiers, mut is_array) = (Vec::new(), Vec::new(), false);
        for node in nodes {
            match node {
                Node::Round(inner) => {
                    modifiers =
                        split(inner, ",").map(|it| render(it).replace(' ', "").parse().ok()).collect::<Option<_>>()?;
                }
                Node::Square(_) => is_array = true,
                _ if node.is(".") || (node.name().is_some() && !node.is_keyword()) => words.push(node.clone()),
                _ => return None,
            }
        }
        Some(Self { base: render(&words), modifiers, is_array, is_built_in: !has(&words, ".") })
    }

    /// Its name, less any modifiers and brackets.
    pub fn base(&self) -> &str {
        &self.base
    }

    pub(super) fn is(&self, names: &[&str]) -> bool {
        !self.is_array && names.contains(&self.base.as_str())
    }

    pub(super) fn is_number(&self) -> bool {
        self.is(&["smallint", "integer", "bigint", "numeric", "double precision"]) && self.modifiers.is_empty()
    }

    /// Whether a constant of this type with this text equals another only if their texts do.
    pub(super) fn compares_as_written(&self, text: &str) -> bool {
        let is_text = self.is(&["text", "character varying"]) || (self.is(&["bpchar"]) && !text.ends_with(' '));
        // Only an enum is compared by a built-in operator without being built in itself.
        self.modifiers.is_empty() && (is_text || !(self.is_built_in || self.is_array))
    }

    /// Whether it takes every value of `old`, and gives each back as it was.
    pub fn is_wider_than(&self, old: &Self) -> bool {
        let is_text = |name: &Self| matches!(name.base.as_str(), "text" | "character varying");
        let is_wider = match (old.modifiers.as_slice(), self.modifiers.as_slice()) {
            (_, []) => is_text(old) && is_text(self),
            ([old_length], [length]) => is_text(old) && is_text(self) && length > old_length,
            ([old_digits, old_scale], [digits, scale]) => {
                old.base == "numeric" && self.base == "numeric" && scale == old_scale && digits > old_digits
            }
            _ => false,
        };
        // The operators on an array of varchar are not those on an array of text.
        is_wider && self.is_array == old.is_array && (!self.is_array || self.base == old.base)
    }

    /// The most bytes that a value can take, if the type has a limit.
    pub fn most_bytes(&self) -> Option<usize> {
        match self.modifiers.as_slice() {
            _ if self.is(&FIXED) => Some(FIXED_SIZE),
            [length] if self.is(&["character varying", "character"]) => Some(usize::try_from(*length).ok()? * 4 + 8),
            [digits, _] if self.is(&["numeric"]) => Some(usize::try_from(*digits).ok()? / 2 + FIXED_SIZE),
            _ => None,
        }
    }

    /// What a cast to it gives, or `None` if that may raise an error.
    pub(super) fn cast(&self, value: Known) -> Option<Known> {
        let is_text = self.is(&["text", "character varying"]) && self.modifiers.is_empty();
        match value {
            // A domain may refuse anything.
            _ if !self.is_built_in => None,
            Known::Null => Some(value),
            Known::Text(_) | Known::Fresh | Known::Anything if is_text => Some(value),
            _ if is_text => Some(Known::NotNull),
            Known::Number(_) if self.is_number() || self.is(&["numeric", "real"]) => self.store(value),
            Known::Now if self.is(&["date", "timestamp without time zone", "timestamp with time zone"]) => Some(value),
            _ => None,
        }
    }

    /// What a column of this type holds when it is given the value, or `None` if it may refuse it.
    pub fn store(&self, value: Known) -> Option<Known> {
        let number = |value: f64, limit: f64, scale: i32| {
            let is_exact = (value * 10_f64.powi(scale)).fract() == 0.0;
            (value.abs().ceil() < limit).then_some(if is_exact { Known::Number(value) } else { Known::NotNull })
        };
        match (&value, self.modifiers.as_slice()) {
            (Known::Null, _) => Some(value),
            (&Known::Number(value), []) if self.is(&["smallint"]) => number(value, 2_f64.powi(15), 0),
            (&Known::Number(value), []) if self.is(&["integer"]) => number(value, 2_f64.powi(31), 0),
            (&Known::Number(value), []) if self.is(&["bigint", "real", "double precision"]) => {
                number(value, f64::MAX, 0)
            }
            (&Known::Number(value), [digits, scale]) if self.is(&["numeric"]) => {
                number(value, 10_f64.powi(digits.checked_sub(*scale)?), *scale)
            }
            (Known::Number(_), []) if !self.is(&["numeric"]) => Some(Known::NotNull),
            (Known::Text(text), [length]) if self.is(&["character varying", "character"]) => {
                (text.chars().count() <= usize::try_from(*length).ok()?).then_some(value)
            }
            (Known::Anything | Known::NotNull, []) if self.is(&["smallint", "integer"]) => None,
            (_, []) => Some(value),
            // The modifier of a time is its precision, to which any value is rounded.
            _ => self.is(&FIXED).then_some(value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str) -> TypeName {
        TypeName::of(text).unwrap()
    }

    #[test]
    fn a_type_is_wider_only_if_every_value_comes_back_as_it_did() {
        for (old, new, is_wider) in [
            ("character varying(40)", "character varying(200)", true),
            ("character varying(40)", "text", true),
            ("character varying(40)[]", "character varying[]", true),
            ("numeric(8, 2)", "numeric(10, 2)", true),
            ("character varying(40)", "character varying(20)", false),
            ("text", "character varying(200)", false),
            ("character(4)", "text", false),
            ("character varying(40)[]", "text[]", false),
            ("numeric(8, 2)", "numeric(10, 3)", false),
            ("numeric(8, 2)", "numeric", false),
            ("integer", "bigint", false),
        ] {
            assert_eq!(name(new).is_wider_than(&name(old)), is_wider, "{old} to {new}");
        }
    }

    #[test]
    fn a_column_rounds_or_refuses_what_does_not_fit() {
        let text = |text: &str| Known::Text(text.to_owned());
        for (column, given, held) in [
            ("integer", Known::Number(7.0), Some(Known::Number(7.0))),
            ("integer", Known::Number(0.4), Some(Known::NotNull)),
            ("smallint", Known::Number(40_000.0), None),
            ("numeric(3, 2)", Known::Number(10.0), None),
            ("character varying(2)", text("ab"), Some(text("ab"))),
            ("character varying(2)", text("abc"), None),
            ("character varying(8)", Known::Fresh, None),
            ("timestamp(3) without time zone", Known::Now, Some(Known::Now)),
        ] {
            assert_eq!(name(column).store(given), held, "{column}");
        }
    }
}
