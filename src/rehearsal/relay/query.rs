//! What the relay keeps of a query's text.

use super::script::{first_word, mentions, statements};

/// The most letters of a statement that a report shows.
const MOST_LETTERS: usize = 200;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Query {
    /// The beginning of each statement that may write, on one line.
    pub(super) excerpts: Vec<String>,
    /// Whether it has a word without which no DO block or CALL can commit, in any procedural language.
    pub(super) mentions_commit_or_call: bool,
    pub(super) mentions_concurrently: bool,
}

impl Query {
    pub(super) fn of(sql: &[u8]) -> Self {
        let all = statements(sql).into_iter().map(|place| &sql[place]);
        Self {
            excerpts: all.filter(|statement| !is_bookkeeping(&first_word(statement))).map(excerpt).collect(),
            mentions_commit_or_call: ["commit", "spi_commit", "call"].iter().any(|word| mentions(sql, word)),
            mentions_concurrently: mentions(sql, "concurrently"),
        }
    }
}

/// Whether a statement that starts with this word, or has it for its tag, writes nothing.
pub(super) fn is_bookkeeping(verb: &str) -> bool {
    let of_transactions = ["BEGIN", "START", "COMMIT", "END", "ROLLBACK", "SAVEPOINT", "RELEASE"];
    of_transactions.contains(&verb) || ["SET", "RESET", "SHOW", "DEALLOCATE", "UNLISTEN"].contains(&verb)
}

fn excerpt(statement: &[u8]) -> String {
    let text = String::from_utf8_lossy(before_any_password(statement));
    let words = text.lines().filter(|line| !line.trim_start().starts_with("--")).flat_map(str::split_whitespace);
    let mut letters = words.flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
    let beginning: String = letters.by_ref().take(MOST_LETTERS).collect();
    if letters.next().is_some() || text.len() < statement.len() { beginning + "..." } else { beginning }
}

/// A report goes to CI's log, so it must not have the string that follows the word "password", nor the rest of one that has it.
fn before_any_password(statement: &[u8]) -> &[u8] {
    const WORD: &[u8] = b"password";
    let end = statement.windows(WORD.len()).position(|it| it.eq_ignore_ascii_case(WORD)).map(|at| at + WORD.len());
    let is_followed_by_a_quote = |end: &usize| statement[*end..].iter().any(|byte| b"'$".contains(byte));
    &statement[..end.filter(is_followed_by_a_quote).unwrap_or(statement.len())]
}
