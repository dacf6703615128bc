//! `synchronous_standby_names`. PostgreSQL has already checked its syntax.

/// How many standbys a commit waits for, and which may count.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct StandbyNames {
    pub(super) required: usize,
    /// Whether any will do, and not just the first that are connected.
    pub(super) is_quorum: bool,
    names: Vec<String>,
}

impl StandbyNames {
    /// `None` if commits wait for no standby.
    pub(super) fn parse(setting: &str) -> Option<Self> {
        let (mut required, mut is_quorum) = (1, false);
        let mut names = Vec::new();
        let mut name = String::new();
        let mut letters = setting.chars().chain([',']).peekable();
        let mut quoted = false;
        while let Some(letter) = letters.next() {
            match letter {
                '"' if quoted && letters.next_if_eq(&'"').is_some() => name.push('"'),
                '"' => quoted = !quoted,
                _ if quoted => name.push(letter),
                '(' => {
                    is_quorum = name.starts_with(['a', 'A']);
                    required = std::mem::take(&mut name).trim_start_matches(char::is_alphabetic).parse().unwrap_or(1);
                }
                ',' | ')' if !name.is_empty() => names.push(std::mem::take(&mut name)),
                ',' | ')' => {}
                _ if letter.is_ascii_whitespace() => {}
                _ => name.push(letter),
            }
        }
        (!names.is_empty()).then_some(Self { required, is_quorum, names })
    }

    pub(super) fn accepts(&self, application_name: &str) -> bool {
        self.names.iter().any(|name| name == "*" || name.eq_ignore_ascii_case(application_name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_gives_its_count_and_names() {
        for (setting, required, names) in [
            ("a", 1, vec!["a"]),
            ("a, b", 1, vec!["a", "b"]),
            ("2 (a, b, c)", 2, vec!["a", "b", "c"]),
            ("FIRST 2 (a,b)", 2, vec!["a", "b"]),
            ("any 12(*)", 12, vec!["*"]),
            (r#"ANY 1 ("db-1 (east)", "say ""hi"", ok")"#, 1, vec!["db-1 (east)", r#"say "hi", ok"#]),
        ] {
            let names = names.into_iter().map(str::to_owned).collect();
            let is_quorum = setting.to_lowercase().starts_with("any");
            assert_eq!(StandbyNames::parse(setting), Some(StandbyNames { required, is_quorum, names }), "{setting}");
        }
        assert_eq!(StandbyNames::parse(" "), None);
    }

    #[test]
    fn names_match_in_any_case() {
        let names = StandbyNames::parse("\"East\"").unwrap();
        assert!(names.accepts("EAST") && !names.accepts("west"));
    }
}
