//! Finds the statements in a query that has several. It knows only SQL's quotes and comments.

use std::ops::Range;

/// Where each statement lies, from its first word up to its semicolon.
pub(super) fn statements(sql: &[u8]) -> Vec<Range<usize>> {
    let (mut all, mut start, mut at) = (Vec::new(), None, 0);
    while at < sql.len() {
        let rest = &sql[at..];
        if let Some(length) = blank(rest) {
            at += length;
        } else if rest[0] == b';' {
            all.extend(start.take().map(|start| start..at));
            at += 1;
        } else {
            start.get_or_insert(at);
            at += token(rest);
        }
    }
    all.extend(start.map(|start| start..sql.len()));
    all
}

/// Where the statement after the first COMMIT begins, if there is one.
pub(super) fn after_first_commit(sql: &[u8]) -> Option<usize> {
    // END is another word for COMMIT, but it also closes a function's BEGIN ATOMIC, which holds semicolons.
    let may_end_a_body = mentions(sql, "atomic");
    let commits = |statement: &[u8]| match first_word(statement).as_str() {
        "COMMIT" => true,
        "END" => !may_end_a_body,
        _ => false,
    };
    statements(sql).windows(2).find(|pair| commits(&sql[pair[0].clone()])).map(|pair| pair[1].start)
}

/// In capitals.
pub(super) fn first_word(statement: &[u8]) -> String {
    String::from_utf8_lossy(word(statement)).to_uppercase()
}

/// Whether the word is anywhere in the text, even inside a string, since a string can be code. One that is the whole of a
/// string or of a quoted name is not.
pub(super) fn mentions(sql: &[u8], wanted: &str) -> bool {
    let is_quote = |at: Option<usize>| at.and_then(|at| sql.get(at)).is_some_and(|byte| b"'\"".contains(byte));
    let mut start = 0;
    sql.split(|byte| !is_in_name(*byte) || *byte == b'$').any(|word| {
        let place = start..start + word.len();
        start = place.end + 1;
        word.eq_ignore_ascii_case(wanted.as_bytes())
            && !(is_quote(place.start.checked_sub(1)) && is_quote(Some(place.end)))
    })
}

/// The length of the space or the comment that the text starts with.
fn blank(text: &[u8]) -> Option<usize> {
    if text.starts_with(b"--") {
        return Some(text.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(text.len()));
    }
    if !text.starts_with(b"/*") {
        return text[0].is_ascii_whitespace().then_some(1);
    }
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < text.len() {
        (depth, at) = match &text[at..] {
            [b'/', b'*', ..] => (depth + 1, at + 2),
            [b'*', b'/', ..] => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

/// The length of the string, the name or the single mark that the text starts with.
fn token(text: &[u8]) -> usize {
    match text {
        [b'e' | b'E', b'\'', ..] => 1 + quoted(&text[1..], true),
        [b'\'' | b'"', ..] => quoted(text, false),
        [b'$', rest @ ..] => {
            let tag = rest.iter().take_while(|byte| is_in_name(**byte) && **byte != b'$').count();
            match text.get(..tag + 2).filter(|quote| quote.ends_with(b"$")) {
                Some(quote) => {
                    let body = text[quote.len()..].windows(quote.len()).position(|it| it == quote);
                    body.map_or(text.len(), |body| body + 2 * quote.len())
                }
                None => 1,
            }
        }
        _ => word(text).len().max(1),
    }
}

/// The length up to the closing quote, which is written twice to stand for itself.
fn quoted(text: &[u8], has_escapes: bool) -> usize {
    let (quote, mut at) = (text[0], 1);
    while at < text.len() {
        at += match &text[at..] {
            [b'\\', ..] if has_escapes => 2,
            [first, second, ..] if [*first, *second] == [quote; 2] => 2,
            [first, ..] if *first == quote => return at + 1,
            _ => 1,
        };
    }
    text.len()
}

fn word(text: &[u8]) -> &[u8] {
    &text[..text.iter().take_while(|byte| is_in_name(**byte)).count()]
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$".contains(&byte) || !byte.is_ascii()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_query_is_cut_only_after_a_real_commit_that_something_follows() {
        for (sql, rest) in [
            ("a; commit; b; COMMIT; c", Some("b; COMMIT; c")),
            ("-- it's\r/* /* ; */ ' */ End Work;; -- x\n b", Some("b")),
            (r"SELECT 'a\', $1, a$b$; COMMIT AND CHAIN; b", Some("b")),
            ("a; COMMIT; -- done", None),
            ("a; committed; b", None),
            (r#"SELECT ';COMMIT;''', E'''\';COMMIT;', ";COMMIT;"; b"#, None),
            ("DO $é$ $$; COMMIT; $é$; /* ; COMMIT; */ b", None),
            ("CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; END; b", None),
        ] {
            assert_eq!(after_first_commit(sql.as_bytes()).map(|at| &sql[at..]), rest, "{sql}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_statements_of_any_text_lie_within_it_and_in_order(sql in r#"[ae'"$;\\/*\- \n]{0,24}"#) {
            let bounds: Vec<usize> = statements(sql.as_bytes()).into_iter().flat_map(|it| [it.start, it.end]).collect();
            prop_assert!(bounds.is_sorted() && bounds.iter().all(|at| *at <= sql.len()));
        }
    }
}
