//! The `options` of a database URL, which PostgreSQL reads as a command line at each login.

use crate::model::Setting;

/// The audit learns the server's value of these from readygate's own session. They make no difference to that
/// session, which only reads, and sets the last two itself.
const OBSERVED: [Setting; 5] = [
    Setting::DefaultTransactionReadOnly,
    Setting::SessionReplicationRole,
    Setting::SynchronousCommit,
    Setting::SearchPath,
    Setting::RowSecurity,
];

/// The same options, less any that would hide a setting of the server's.
pub(super) fn without_observed_settings(options: &str) -> String {
    let (mut words, mut kept) = (words(options).into_iter(), Vec::new());
    while let Some(word) = words.next() {
        let value = if word == "-c" { words.next() } else { None };
        let assignment = value.or(word.strip_prefix("--")).or(word.strip_prefix("-c"));
        if !assignment.is_some_and(is_observed) {
            kept.push(word);
            kept.extend(value);
        }
    }
    kept.join(" ")
}

/// Splits at white space that no backslash escapes, and leaves the backslashes in.
fn words(options: &str) -> Vec<&str> {
    let mut is_escaped = false;
    let is_separator = |letter: char| {
        let separates = !is_escaped && letter.is_ascii_whitespace();
        is_escaped = !is_escaped && letter == '\\';
        separates
    };
    options.split(is_separator).filter(|word| !word.is_empty()).collect()
}

/// PostgreSQL takes a name in any case, and with dashes for underscores.
fn is_observed(assignment: &str) -> bool {
    let name = assignment.split('=').next().unwrap_or_default().replace('\\', "").replace('-', "_");
    OBSERVED.iter().any(|setting| setting.to_string().eq_ignore_ascii_case(&name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_observed_setting_is_dropped_and_the_rest_is_kept() {
        for (given, kept) in [
            ("-c default_transaction_read_only=on", ""),
            ("-cDefault_Transaction_Read_Only=off -c work_mem=8MB", "-c work_mem=8MB"),
            ("--synchronous-commit=local\t --geqo=off", "--geqo=off"),
            (r"-c DateStyle=ISO,\ DMY  -c search_path=a,\ b -d 1", r"-c DateStyle=ISO,\ DMY -d 1"),
            (r"-c my.note=x\ -c\ synchronous_commit=off", r"-c my.note=x\ -c\ synchronous_commit=off"),
            (r"-c my.path=a\\ -c synchronous_commit=off", r"-c my.path=a\\"),
            ("endpoint=quiet-lake -c", "endpoint=quiet-lake -c"),
        ] {
            assert_eq!(without_observed_settings(given), kept, "{given}");
        }
    }
}
