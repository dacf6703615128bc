//! SQL with choices in it. `{a|b}` stands for one of its alternatives, which may be empty or hold further choices.

use fastrand::Rng;

/// The templates in a file. Each starts a line, and goes on over the indented lines that follow.
pub fn templates(file: &str) -> Vec<String> {
    let unfolded = file.replace("\n    ", " ");
    unfolded.lines().filter(|line| !line.is_empty() && !line.starts_with("--")).map(str::to_owned).collect()
}

/// Makes every choice, from the innermost outwards.
pub fn expand(template: &str, random: &mut Rng) -> String {
    let mut sql = template.to_owned();
    while let Some(close) = sql.find('}') {
        let open = sql[..close].rfind('{').unwrap();
        let alternatives: Vec<&str> = sql[open + 1..close].split('|').collect();
        let chosen = random.choice(alternatives).unwrap().to_owned();
        sql.replace_range(open..=close, &chosen);
    }
    sql
}
