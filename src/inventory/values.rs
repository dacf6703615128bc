//! Values that are valid by construction. Arguments have these types, so a bad one cannot reach a query.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// The largest integer that JavaScript, which writes the inventory, holds exactly.
pub(super) const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// What a value should have been.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct Invalid(String);

/// Declares a string that has passed a test. The description is both its documentation and its error.
macro_rules! checked_text {
    ($($visibility:vis $name:ident: $expected:literal, $is_valid:expr;)*) => {$(
        #[doc = concat!("Text that is ", $expected, ".")]
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        $visibility struct $name(String);

        impl TryFrom<String> for $name {
            type Error = Invalid;

            fn try_from(text: String) -> Result<Self, Invalid> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(&text) { Ok(Self(text)) } else { Err(Invalid($expected.to_owned())) }
            }
        }

        impl FromStr for $name {
            type Err = Invalid;

            fn from_str(text: &str) -> Result<Self, Invalid> {
                text.to_owned().try_into()
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(out)
            }
        }
    )*};
}

checked_text! {
    pub Identifier: "1 to 128 letters, digits or any of `._:-`, starting with a letter or digit", is_identifier;
    pub PackageName: "1 to 63 lower-case letters, digits or hyphens, with no hyphen at either end", is_package_name;
    pub PackageVersion: "a semantic version of at most 128 bytes, with no build metadata", is_package_version;
    pub Digest: "64 lower-case hexadecimal digits", is_digest;
    pub(super) SubjectId: "1 to 255 bytes, with no ASCII control character", is_subject_id;
}

fn is_identifier(text: &str) -> bool {
    text.len() <= 128
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"._:-".contains(&letter))
}

fn is_package_name(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.trim_matches('-') == text
        && text.bytes().all(|letter| matches!(letter, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// Canonical as npm's `semver` has it, which drops build metadata.
fn is_package_version(text: &str) -> bool {
    text.len() <= 128
        && semver::Version::parse(text).is_ok_and(|version| {
            version.build.is_empty() && version.major.max(version.minor).max(version.patch) <= MAX_SAFE_INTEGER
        })
}

fn is_digest(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_subject_id(text: &str) -> bool {
    (1..=255).contains(&text.len()) && !text.bytes().any(|letter| letter.is_ascii_control())
}

/// An integer from `MIN` to `MAX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u64")]
pub struct Bounded<const MIN: u64, const MAX: u64>(u64);

/// Milliseconds since 1970.
pub type Millis = Bounded<0, MAX_SAFE_INTEGER>;

/// How many items a page may hold.
pub type PageSize = Bounded<1, 64>;

impl<const MIN: u64, const MAX: u64> Bounded<MIN, MAX> {
    /// The integer.
    pub fn get(self) -> u64 {
        self.0
    }

    fn invalid() -> Invalid {
        Invalid(format!("an integer from {MIN} to {MAX}"))
    }
}

impl<const MIN: u64, const MAX: u64> TryFrom<u64> for Bounded<MIN, MAX> {
    type Error = Invalid;

    fn try_from(number: u64) -> Result<Self, Invalid> {
        if (MIN..=MAX).contains(&number) { Ok(Self(number)) } else { Err(Self::invalid()) }
    }
}

impl<const MIN: u64, const MAX: u64> FromStr for Bounded<MIN, MAX> {
    type Err = Invalid;

    fn from_str(digits: &str) -> Result<Self, Invalid> {
        digits.parse::<u64>().map_err(|_| Self::invalid())?.try_into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_divides<T: FromStr>(valid: &[&str], invalid: &[&str]) {
        valid.iter().for_each(|text| assert!(text.parse::<T>().is_ok(), "{text:?} was refused"));
        invalid.iter().for_each(|text| assert!(text.parse::<T>().is_err(), "{text:?} was accepted"));
    }

    #[test]
    fn each_value_is_accepted_up_to_its_edges_and_no_further() {
        let long = |length| "a".repeat(length);
        assert_divides::<Identifier>(&["0", "A.b_c:d-", &long(128)], &["", "-a", "a b", "a\n", "é", &long(129)]);
        assert_divides::<PackageName>(&["a", "0--a", &long(63)], &["", "-", "-a", "a-", "A", "a_b", &long(64)]);
        assert_divides::<Digest>(&[&long(64)], &[&long(63), &long(65), &"A".repeat(64), &"g".repeat(64)]);
        assert_divides::<SubjectId>(&["张 \"三\"", &long(255)], &["", "a\tb", "\x7f", &"é".repeat(128)]);
        assert_divides::<PackageVersion>(
            &["0.0.0", "1.2.3-rc.1", &format!("1.0.0-{}", long(122))],
            &["1.2", "v1.2.3", " 1.2.3", "01.2.3", "1.2.3+7", "9007199254740992.0.0", &format!("1.0.0-{}", long(123))],
        );
        assert_divides::<PageSize>(&["1", "64"], &["", "0", "65", "-1", "1.5"]);
        assert_divides::<Millis>(&["0", "9007199254740991"], &["9007199254740992"]);
    }
}
