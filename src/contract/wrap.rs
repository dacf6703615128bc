//! Writes a long text over several lines, so that a change to it can be read in a review.

/// A text that is no longer than this stays on one line.
const LONGEST: usize = 120;

/// A line starts at each of these. Where a line ends then depends only on the words around it, so that a change to one
/// clause moves no other.
const CLAUSES: [&str; 22] = [
    "AND",
    "CROSS",
    "ELSE",
    "EXCEPT",
    "EXECUTE",
    "FOR",
    "FROM",
    "FULL",
    "GROUP",
    "HAVING",
    "INTERSECT",
    "JOIN",
    "LEFT",
    "LIMIT",
    "OR",
    "ORDER",
    "REFERENCES",
    "RIGHT",
    "UNION",
    "WHEN",
    "WHERE",
    "WINDOW",
];
/// These belong on the line of the word that follows them.
const JOIN_KINDS: [&str; 4] = ["CROSS", "FULL", "LEFT", "RIGHT"];

/// A multi-line TOML string, if the text is long enough for one. Each line ends in a backslash, which drops the line
/// end and the indent, so the value is the same whatever line ends the file is saved with.
pub(super) fn wrapped(text: &str) -> Option<String> {
    if text.len() <= LONGEST || text.starts_with(char::is_whitespace) {
        return None;
    }
    let mut lines = vec![String::new()];
    // For each open bracket, whether it holds a query, whose commas then part its columns.
    let mut in_query = vec![true];
    let mut previous = "";
    for word in text.split_inclusive(' ') {
        let is_clause = CLAUSES.contains(&word.trim_end()) && !JOIN_KINDS.contains(&previous);
        let is_column = previous.ends_with(',') && in_query.last() == Some(&true);
        if (is_clause || is_column) && !previous.is_empty() && !word.starts_with(char::is_whitespace) {
            lines.push(String::new());
        }
        for letter in word.chars() {
            match letter {
                '(' | '[' => in_query.push(word.trim_end().ends_with("SELECT")),
                ')' | ']' if in_query.len() > 1 => drop(in_query.pop()),
                _ => {}
            }
        }
        lines.last_mut()?.push_str(word);
        previous = word.trim_end();
    }
    let lines: String = lines.iter().map(|line| format!("    {}\\\n", escaped(line))).collect();
    Some(format!("\"\"\"\\\n{lines}    \"\"\""))
}

fn escaped(line: &str) -> String {
    let one = |letter: char| match letter {
        '\\' => "\\\\".to_owned(),
        _ if letter.is_control() => format!("\\u{:04X}", u32::from(letter)),
        _ => letter.to_string(),
    };
    // Only a run of three quotes would end the string.
    line.chars().map(one).collect::<String>().replace("\"\"", "\"\\\"")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_view_has_a_line_for_each_column_and_clause() {
        let view = r#"SELECT o.id, COALESCE (o."Note", 'none'::text) AS note FROM (shop.orders o LEFT JOIN shop.customers c ON ((c.id = o.customer_id))) WHERE (o.is_open AND c.is_active)"#;
        let expected = r#""""\
    SELECT o.id, \
    COALESCE (o."Note", 'none'::text) AS note \
    FROM (shop.orders o \
    LEFT JOIN shop.customers c ON ((c.id = o.customer_id))) \
    WHERE (o.is_open \
    AND c.is_active)\
    """"#;
        assert_eq!(wrapped(view).as_deref(), Some(expected));
        assert_eq!(wrapped("SELECT a, b FROM s.t"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_reads_back_the_same_with_either_line_end(text in r#"a(FROM |, | |"|\\|\n|\r|\t|\(|\)|é|\x7f){130,160}"#) {
            for line_end in ["\n", "\r\n"] {
                let file = format!("text = {}\n", wrapped(&text).unwrap()).replace('\n', line_end);
                let read: toml::Table = file.parse().unwrap();
                prop_assert_eq!(read["text"].as_str(), Some(text.as_str()));
            }
        }
    }
}
